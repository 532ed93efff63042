//! Diagonals and triangles of the matrices that two axes span.

use onnxdsl_core::array::{resolve_axes, resolve_axis};
use onnxdsl_core::{Array, DataType};

use super::generate::{full, movable, ones, restore, zeros};
use super::sizes::{as_vector, reshape, size, sizes};
use super::{cast, concat, gather, transpose, unsqueeze};
use crate::Result;
use crate::trace::{Handle, apply};

pub(crate) const LAST_TWO: [i64; 2] = [-2, -1];

/// No axis is this long, and sums with an offset within it do not overflow.
const FAR: i64 = 1 << 60;

/// The axes of a tensor, ordered so that the columns' axis follows the rows'.
struct Matrices {
    order: Vec<usize>,
    /// Where the rows' axis comes in that order.
    position: usize,
}

impl Matrices {
    fn new(axes: [i64; 2], rank: usize) -> Result<Self> {
        resolve_axes(&axes, rank)?;
        let (rows, columns) = (resolve_axis(axes[0], rank)?, resolve_axis(axes[1], rank)?);
        let position = rows - usize::from(columns < rows);
        let mut order: Vec<usize> = (0..rank).filter(|&axis| axis != columns).collect();
        order.insert(position + 1, columns);
        Ok(Self { order, position })
    }
}

/// Undoes a transposition by `order`.
fn transpose_back(value: Handle, order: &[usize]) -> Result<Handle> {
    let mut inverse = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
    transpose(value, inverse)
}

/// The sizes of `value`, with `count` axes from `position` on replaced by one of `size`.
fn sizes_with(value: &Handle, position: usize, count: usize, size: Handle) -> Result<Handle> {
    let rank = value.known_rank("the tensor")?;
    let others = |axes: std::ops::Range<usize>| (!axes.is_empty()).then(|| sizes(value, axes));
    let parts =
        [others(0..position), Some(as_vector(size, "a size")), others(position + count..rank)];
    concat(parts.into_iter().flatten().collect::<Result<_>>()?, 0)
}

/// Emits nothing for zero.
fn plus(value: Handle, number: i64) -> Result<Handle> {
    if number == 0 { Ok(value) } else { apply!(Add(value, number)) }
}

pub(crate) fn diagonal(value: Handle, axes: [i64; 2], offset: i64) -> Result<Handle> {
    let (dtype, offset) = (value.dtype()?, offset.clamp(-FAR, FAR));
    let Matrices { order, position } = Matrices::new(axes, value.known_rank("the tensor")?)?;
    let value = transpose(cast(value, movable(dtype))?, order)?;
    let axis = position as i64;
    let (rows, columns) = (size(&value, axis)?, size(&value, axis + 1)?);

    // With each matrix flattened, neighbours on a diagonal are a row and one element apart.
    let count =
        apply!(Min(plus(rows.clone(), offset.min(0))?, plus(columns.clone(), -offset.max(0))?))?;
    let mut picks = apply!(Mul(apply!(Range(0, count, 1))?, plus(columns.clone(), 1)?))?;
    picks = match offset {
        0.. => plus(picks, offset)?,
        _ => apply!(Add(picks, apply!(Mul(&columns, -offset))?))?,
    };
    let flat_sizes = sizes_with(&value, position, 2, apply!(Mul(rows, columns))?)?;
    restore(gather(reshape(value, flat_sizes)?, picks, axis)?, dtype)
}

/// `axes` are those of the result.
pub(crate) fn to_diagonal(value: Handle, axes: [i64; 2], offset: i64) -> Result<Handle> {
    let (dtype, offset) = (value.dtype()?, offset.clamp(-FAR, FAR));
    let Matrices { order, position } = Matrices::new(axes, value.known_rank("the tensor")? + 1)?;
    let value = cast(value, movable(dtype))?;
    let axis = position as i64;

    // Each cell picks its element, or a zero put before them all. Unlike Where and Mul, Gather
    // takes every type and leaves negative zeros and NaNs alone.
    let (rows, columns) = coordinates(plus(size(&value, axis)?, offset.abs())?)?;
    let is_on_diagonal = apply!(Equal(plus(rows.clone(), offset)?, &columns))?;
    let element = plus(if offset < 0 { columns } else { rows }, 1)?;
    let picks = apply!(Where(is_on_diagonal, element, 0))?;
    let zero = zeros(value.dtype()?, sizes_with(&value, position, 1, 1.into())?)?;
    let matrices = gather(concat(vec![zero, value], axis)?, picks, axis)?;
    restore(transpose_back(matrices, &order)?, dtype)
}

/// The row and the column of each cell of a square, as tensors that broadcast to it.
fn coordinates(side: Handle) -> Result<(Handle, Handle)> {
    let columns = apply!(Range(0, side, 1))?;
    Ok((unsqueeze(columns.clone(), vec![1])?, columns))
}

pub(crate) fn eye(dtype: DataType, side: Handle) -> Result<Handle> {
    let side = as_vector(side, "the size")?;
    if dtype == DataType::String || dtype.is_complex() {
        return to_diagonal(ones(dtype, side)?, LAST_TWO, 0);
    }
    let square = zeros(DataType::F32, concat(vec![side.clone(), side], 0)?)?;
    cast(apply!(EyeLike(square))?, dtype)
}

pub(crate) fn triangle(value: Handle, axes: [i64; 2], offset: i64, upper: bool) -> Result<Handle> {
    if axes == LAST_TWO {
        return last_triangle(value, offset, upper);
    }
    let rank = value.known_rank("the tensor")?;
    let axes = resolve_axes(&axes, rank)?;
    let order: Vec<usize> =
        (0..rank).filter(|axis| !axes.contains(axis)).chain(axes.clone()).collect();
    transpose_back(last_triangle(transpose(value, order.clone())?, offset, upper)?, &order)
}

fn last_triangle(value: Handle, offset: i64, upper: bool) -> Result<Handle> {
    use DataType::{Bool, F16, F32, F64, I32, I64, U32, U64};
    let (dtype, offset) = (value.dtype()?, offset.clamp(-FAR, FAR));
    let trilu = |value: Handle| apply!(Trilu(value, offset), upper = upper);
    let carrier = match dtype {
        DataType::String => {
            let is_kept = trilu(full(Array::scalar(true), apply!(Shape(&value))?)?)?;
            return apply!(Where(is_kept, value, Array::zeros(dtype, &[])?));
        }
        Bool | F16 | F64 | I64 => dtype,
        U32 | U64 => I64,
        _ if dtype.is_complex() => dtype,
        _ if dtype.is_float() => F32,
        _ => I32,
    };
    restore(trilu(cast(value, carrier)?)?, dtype)
}
