//! The DSL's own operations, written once in terms of ONNX operators.
//!
//! What these emit runs on onnxruntime's CPU kernels, and gives the same results there but for
//! the cases in `docs/runtimes.md`.

pub(crate) mod arithmetic;
pub(crate) mod diagonal;
pub(crate) mod elementary;
pub(crate) mod equality;
pub(crate) mod fourier;
pub(crate) mod generate;
pub(crate) mod order;
pub(crate) mod padding;
pub(crate) mod picking;
pub(crate) mod power;
pub(crate) mod products;
pub(crate) mod range;
pub(crate) mod rank;
pub(crate) mod reduce;
pub(crate) mod repeating;
pub(crate) mod resize;
pub(crate) mod sets;
pub(crate) mod sizes;
pub(crate) mod stacking;
pub(crate) mod statistics;
mod term;
pub(crate) mod trigonometry;

use onnxdsl_core::array::{distinct_axes, resolve_axes};
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Op, attributes};

pub(crate) use self::term::{Term, require, require_at_least, require_same_size, term};
use crate::Result;
use crate::trace::{Handle, apply, apply_one, is_unwatched};

pub(crate) fn binary(op: Op, a: Handle, b: Handle) -> Result<Handle> {
    if let (Some(a), Some(b)) = (a.constant(), b.constant())
        && is_unwatched()
        && let Some(result) = onnxdsl_eval::small_arithmetic(op, a, b)
    {
        return Ok(result.into());
    }
    apply_one(op, &mut [Some(a), Some(b)], Attributes::NONE)
}

fn given(inputs: Vec<Handle>) -> Vec<Option<Handle>> {
    inputs.into_iter().map(Some).collect()
}

/// Emits nothing if the type is already right.
pub(crate) fn cast(value: Handle, to: DataType) -> Result<Handle> {
    use DataType::{I2, I4, I32, U2, U4};
    match (value.dtype()?, to) {
        (from, _) if from == to => Ok(value),
        // onnxruntime rounds to these, where it drops the fraction for every other integer.
        (from, I2 | I4 | U2 | U4) if from.is_float() => cast(cast(value, I32)?, to),
        _ => apply!(Cast(value), to = to),
    }
}

/// Emits nothing for a single part.
pub(crate) fn concat(mut parts: Vec<Handle>, axis: i64) -> Result<Handle> {
    if parts.len() == 1 {
        return Ok(parts.swap_remove(0));
    }
    apply_one(Op::Concat, &mut given(parts), attributes![axis = axis])
}

/// Joins values of one shape along a new axis.
pub(crate) fn stack(items: Vec<Handle>, axis: i64) -> Result<Handle> {
    let raised = items.into_iter().map(|item| unsqueeze(item, vec![axis]));
    concat(raised.collect::<Result<_>>()?, axis)
}

/// The tensor that a host list stands for.
pub(crate) fn list(items: Vec<Handle>, dtype: DataType) -> Result<Handle> {
    if items.is_empty() { Ok(Array::zeros(dtype, &[0])?.into()) } else { stack(items, 0) }
}

pub(crate) fn sequence(items: Vec<Handle>) -> Result<Handle> {
    apply_one(Op::SequenceConstruct, &mut given(items), Attributes::NONE)
}

/// onnxruntime's Gather copies only the first string of each block, so strings get a GatherND.
pub(crate) fn gather(value: Handle, picks: Handle, axis: i64) -> Result<Handle> {
    if value.dtype()? != DataType::String {
        return apply!(Gather(value, picks), axis = axis);
    }
    let (rank, added) = (value.known_rank("a tensor of strings")?, picks.known_rank("the index")?);
    let axis = onnxdsl_core::array::resolve_axis(axis, rank)?;
    let leading = transpose(value, [axis].into_iter().chain(0..axis).chain(axis + 1..rank))?;
    let gathered = apply!(GatherND(leading, unsqueeze(cast(picks, DataType::I64)?, vec![-1])?))?;
    transpose(gathered, (added..added + axis).chain(0..added).chain(added + axis..added + rank - 1))
}

/// Emits nothing if the order is unchanged.
pub(crate) fn transpose(value: Handle, order: impl IntoIterator<Item = usize>) -> Result<Handle> {
    let order: Vec<i64> = order.into_iter().map(|axis| axis as i64).collect();
    if order.is_sorted() { Ok(value) } else { apply!(Transpose(value), perm = order) }
}

/// Emits nothing for no axes.
pub(crate) fn unsqueeze(value: Handle, axes: Vec<i64>) -> Result<Handle> {
    if axes.is_empty() { Ok(value) } else { apply!(Unsqueeze(value, axes)) }
}

/// Emits nothing for no axes, where Squeeze itself would drop every axis of size 1.
pub(crate) fn squeeze(value: Handle, axes: Vec<i64>) -> Result<Handle> {
    ensure_distinct(&value, &axes)?;
    if axes.is_empty() { Ok(value) } else { apply!(Squeeze(value, axes)) }
}

/// Operators count an axis that is named twice once, where NumPy reports a mistake.
fn ensure_distinct(value: &Handle, axes: &[i64]) -> Result<()> {
    let rank = (axes.len() > 1).then(|| value.shape().rank()).flatten();
    // An axis that is out of range is left to the operator.
    let rank = rank.filter(|&rank| distinct_axes(axes, rank).is_ok());
    rank.map_or(Ok(()), |rank| resolve_axes(axes, rank).map(drop))
}
