//! Weights of a few bits, with a scale for each block. They stay packed in the file.

use crate::DataType::{F16, F32, I4, I8, I32, I64, U4, U8};
use crate::array::resolve_axis;
use crate::expand::precision::{rounded_once, widened};
use crate::expand::sizes::{positions, regroup, scalar_size};
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::infer::numbers_per_byte;
use crate::{Array, Op, Result, emit};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::MsGatherBlockQuantized, gather),
    (Op::MsMatMulNBits, |builder, node| rounded_once(builder, node, matmul)),
];

/// The numbers in these bytes as floats, the lowest bits first. The last axis grows to hold them.
fn unpacked(builder: &mut Builder<'_>, bytes: &Operand, per_byte: i64) -> Result<Operand> {
    if per_byte == 1 {
        return builder.cast(bytes, F32);
    }
    let bits = 8 / per_byte;
    let numbers = |byte: u8| (0..per_byte).map(move |k| (byte >> (k * bits)) % (1 << bits));
    let table =
        Array::from_vec(&[256, per_byte as usize], (0..=u8::MAX).flat_map(numbers).collect())?;
    let apart = emit!(builder, Gather(Cast(table, to = F32), Cast(bytes, to = I32)))?;
    regroup(builder, &apart, bytes.rank()? - 1, &[-1])
}

/// What a packed number is offset by, if no zero point is given.
fn midpoint(per_byte: i64) -> f64 {
    f64::from(1 << (8 / per_byte - 1))
}

/// The first `count` columns of a matrix.
fn first_columns(builder: &mut Builder<'_>, x: Operand, count: i64) -> Result<Operand> {
    match x.fact.shape().dim(1).fixed() == Some(count) {
        true => Ok(x),
        false => emit!(builder, Slice(x, [0], [count], [1])),
    }
}

fn matmul(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (inner, columns, block) = (node.int("K")?, node.int("N")?, node.int("block_size")?);
    let (per_byte, blocks) = (numbers_per_byte(node)?, (inner + block - 1) / block);
    let bytes = emit!(builder, Reshape(node.input(1)?, [columns, blocks, block / per_byte]))?;
    let mut numbers = unpacked(builder, &bytes, per_byte)?;
    let scales = emit!(builder, Reshape(node.input(2)?, [columns, blocks]))?;
    let zeros = match node.optional_input(3) {
        None => None,
        Some(given) => {
            let rows = emit!(builder, Reshape(given, [columns, -1]))?;
            let rows =
                if given.dtype()? == U8 { unpacked(builder, &rows, per_byte)? } else { rows };
            Some(first_columns(builder, rows, blocks)?)
        }
    };
    let rows = |builder: &mut Builder<'_>, x: &Operand| {
        let rows = emit!(builder, Reshape(x, [columns, blocks * block]))?;
        first_columns(builder, rows, inner)
    };
    // `g_idx` names the block of each row, where they are not in order.
    let groups = node
        .optional_input(4)
        .map(|groups| emit!(builder, Slice(groups, [0], [inner])))
        .transpose()?;
    let spread = |builder: &mut Builder<'_>, x: &Operand| match &groups {
        Some(groups) => emit!(builder, Gather(x, groups, axis = 1)),
        None => emit!(builder, Unsqueeze(x, [2])),
    };
    if groups.is_some() {
        numbers = rows(builder, &numbers)?;
    }
    let centered = match zeros.map(|zeros| spread(builder, &zeros)).transpose()? {
        Some(zeros) => emit!(builder, Sub(numbers, zeros))?,
        None => emit!(builder, Sub(numbers, (midpoint(per_byte))))?,
    };
    let scales = spread(builder, &scales)?;
    let mut weights = emit!(builder, Mul(centered, scales))?;
    if groups.is_none() {
        weights = rows(builder, &weights)?;
    }
    let product = emit!(builder, MatMul(node.input(0)?, Transpose(weights)))?;
    Ok(vec![builder.plus(&product, node.optional_input(5))?])
}

/// Runtimes measure and gather only the types that fill whole bytes.
fn in_whole_bytes(builder: &mut Builder<'_>, table: &Operand) -> Result<Operand> {
    match table.dtype()? {
        I4 => builder.cast(table, I8),
        U4 => builder.cast(table, U8),
        U8 => Ok(table.clone()),
        _ => builder.cast(table, F16),
    }
}

/// Gathers first, so that only the chosen rows are widened. An index out of range gives zeros.
fn gather(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (data, scales) = (node.input(0)?, node.input(2)?);
    let (rank, dtype) = (data.rank()?, data.dtype()?);
    let axis = resolve_axis(node.int("gather_axis")?, rank)? as i64;
    let along = resolve_axis(node.int("quantize_axis")?, rank)? as i64;
    let per_byte = if dtype == U8 { numbers_per_byte(node)? } else { 1 };
    let block = Some(node.int("block_size")?).filter(|&size| size > 0).unwrap_or(i64::MAX);

    let data = &in_whole_bytes(builder, data)?;
    let (given, size) = (builder.cast(node.input(1)?, I64)?, scalar_size(builder, data, axis)?);
    let is_inside = emit!(builder, And(Less(given, size), Not(Less(given, Neg(size)))))?;
    let indices = emit!(builder, Mod(given, size))?;
    let numbers = emit!(builder, Gather(data, indices, axis = axis))?;
    let numbers = unpacked(builder, &numbers, per_byte)?;

    // Counted from the end, the axes after the gathered one keep their numbers.
    let along_result = if along > axis { along - rank as i64 } else { along };
    let rows = match along == axis {
        true => emit!(builder, Div(indices, block))?,
        false => indices,
    };
    let spread = |builder: &mut Builder<'_>, x: Operand| {
        if along == axis {
            return Ok(x);
        }
        let places = positions(builder, &numbers, along_result)?;
        emit!(builder, Gather(x, Div(places, block), axis = along_result))
    };
    let centered = match node.optional_input(3) {
        Some(zeros) => {
            let zeros = in_whole_bytes(builder, zeros)?;
            let zeros = emit!(builder, Gather(zeros, rows, axis = axis))?;
            let zeros = unpacked(builder, &zeros, per_byte)?;
            let zeros = spread(builder, zeros)?;
            emit!(builder, Sub(numbers, zeros))?
        }
        None if dtype == U8 => emit!(builder, Sub(numbers, (midpoint(per_byte))))?,
        None => numbers.clone(),
    };
    // All rows may share their scales.
    let row_count = scalar_size(builder, scales, axis)?;
    let factors = emit!(builder, Gather(scales, Mod(rows, row_count), axis = axis))?;
    let factors = widened(builder, &factors)?;
    let factors = spread(builder, factors)?;
    let later_axes = Vec::from_iter(axis + 1 - rank as i64..0);
    let is_inside = if later_axes.is_empty() {
        is_inside
    } else {
        emit!(builder, Unsqueeze(is_inside, later_axes))?
    };
    let y = emit!(builder, Where(is_inside, Mul(centered, factors), 0.0))?;
    Ok(vec![builder.cast_like(&y, scales)?])
}
