//! Data movement as padding, masking and scattering.

use super::sizes::positions;
use super::{Expansion, Original};
use crate::array::resolve_axis;
use crate::graph::{Builder, Operand};
use crate::{Array, DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::CenterCropPad, center_crop_pad),
    (Op::Scatter, scatter),
    (Op::TensorScatter, tensor_scatter),
    (Op::Trilu, trilu),
];

/// Negative pads crop, and truncating the half puts the odd element at the end in both directions.
fn center_crop_pad(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, axes) = (node.input(0)?, node.optional_ints("axes"));
    let wanted = builder.cast(node.input(1)?, DataType::I64)?;
    let mut sizes = emit!(builder, Shape(x))?;
    if let Some(axes) = axes {
        sizes = emit!(builder, Gather(sizes, axes))?;
    }
    let growth = emit!(builder, Sub(wanted, sizes))?;
    let front = emit!(builder, Div(growth, 2_i64))?;
    Ok(vec![emit!(builder, Pad(x, Concat(front, Sub(growth, front), axis = 0), _, axes))?])
}

fn scatter(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let inputs = [node.input(0)?, node.input(1)?, node.input(2)?];
    Ok(vec![builder.apply_with(Op::ScatterElements, &inputs, node.attributes)?])
}

fn tensor_scatter(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (cache, update) = (node.input(0)?, node.input(1)?);
    let rank = cache.rank()?;
    let (axis, rank) = (resolve_axis(node.int("axis")?, rank)? as i64, rank as i64);
    let along = |axis| Vec::from_iter((0..rank).map(|at| if at == axis { -1_i64 } else { 1 }));
    let (along_batch, along_axis) = (along(0), along(axis));
    let positions = positions(builder, update, axis)?;
    let mut indices = emit!(builder, Reshape(positions, along_axis))?;
    if let Some(firsts) = node.optional_input(2) {
        indices = emit!(builder, Add(indices, Reshape(firsts, along_batch)))?;
    }
    if node.string("mode")? == "circular" {
        let capacity = builder.size(cache, axis)?;
        indices = emit!(builder, Mod(indices, capacity))?;
    }
    let indices = emit!(builder, Expand(indices, Shape(update)))?;
    Ok(vec![emit!(builder, ScatterElements(cache, indices, update, axis = axis))?])
}

fn trilu(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let x = node.input(0)?;
    let (rows, columns) = (positions(builder, x, -2)?, positions(builder, x, -1)?);
    let diagonals = emit!(builder, Sub(columns, Unsqueeze(rows, [1_i64])))?;
    let k = node.optional_input(1).cloned();
    let k = k.map_or_else(|| builder.constant(Array::scalar(0_i64)), Ok)?;
    let comparison = if node.flag("upper") { Op::GreaterOrEqual } else { Op::LessOrEqual };
    let kept = builder.apply(comparison, &[&diagonals, &k])?;
    Ok(vec![match x.dtype()? {
        // onnxruntime has no Where on `bool`.
        DataType::Bool => emit!(builder, And(kept, x))?,
        dtype => emit!(builder, Where(kept, x, Array::zeros(dtype, &[])?))?,
    }])
}
