//! Changes to the operators that work along axes: reductions, running totals and Softmax.

use super::activation::integers_through_f64;
use super::shape::axes_to_input;
use super::{Builder, Change, Draft, Outcome};
use crate::DataType::{BF16, Bool, F16, F32, I8, I32, U8};
use crate::array::resolve_axis;
use crate::{Op, Result, attributes, emit, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(12, &[Op::ReduceMax, Op::ReduceMin]).down(bytes_through_i32),
    Change::at(13, &[Op::ReduceSum]).up(axes_to_input).down(axes_to_attribute),
    Change::at(13, &[Op::Hardmax, Op::LogSoftmax, Op::Softmax])
        .up(flatten_explicitly)
        .down(along_the_last_axis),
    Change::at(14, &[Op::CumSum]).down(halves_through_f32),
    Change::at(18, ALL_BUT_SUM).up(axes_to_input).down(axes_to_attribute),
    Change::at(20, &[Op::ReduceMax, Op::ReduceMin]).down(bool_through_u8),
    Change::at(28, &[Op::ReduceLogSum, Op::ReduceLogSumExp]).up(integers_through_f64),
];

const ALL_BUT_SUM: &[Op] = &[
    Op::ReduceL1,
    Op::ReduceL2,
    Op::ReduceLogSum,
    Op::ReduceLogSumExp,
    Op::ReduceMax,
    Op::ReduceMean,
    Op::ReduceMin,
    Op::ReduceProd,
    Op::ReduceSumSquare,
];

fn axes_to_attribute(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let axes = match draft.inputs.get_mut(1).and_then(Option::take) {
        Some(axes) if axes.fact.shape().element_count().fixed() != Some(0) => {
            axes.fact.ints().ok_or_else(|| error!("`axes` must be a constant there"))?
        }
        _ => Vec::new(),
    };
    let empty_means_none = draft.operation().flag("noop_with_empty_axes");
    draft.attributes.remove("noop_with_empty_axes");
    if !axes.is_empty() {
        draft.attributes.set("axes", axes);
    } else if empty_means_none {
        // Each element is then reduced on its own.
        let x = draft.input(0)?;
        return Ok(Outcome::from(match draft.op {
            Op::ReduceL1 | Op::ReduceL2 => emit!(builder, Abs(x))?,
            Op::ReduceLogSum => emit!(builder, Log(x))?,
            Op::ReduceSumSquare => emit!(builder, Mul(x, x))?,
            _ => x.clone(),
        }));
    }
    Ok(Outcome::Kept)
}

/// The type is unsigned so that the maximum of no elements is false.
fn bool_through_u8(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0) {
        Some(Bool) => draft.widened(builder, 0, U8),
        _ => Ok(Outcome::Kept),
    }
}

/// The extreme of no elements is the type's own, which another type would not give.
fn bytes_through_i32(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (x, Some(dtype @ (I8 | U8))) = (draft.input(0)?, draft.dtype(0)) else {
        return Ok(Outcome::Kept);
    };
    let axes = draft.operation().optional_ints("axes");
    let (wide, keeps) =
        (builder.cast(x, I32)?, attributes!(keepdims = draft.operation().flag("keepdims")));
    let axes = axes.map(|axes| builder.ints(axes)).transpose()?;
    let extreme =
        builder.apply_with(draft.op, &Vec::from_iter([&wide].into_iter().chain(&axes)), &keeps)?;
    let [low, high] = if dtype == I8 { [-128.0, 127.0] } else { [0.0, 255.0] };
    Ok(emit!(builder, Cast(Min(Max(extreme, low), high), to = dtype))?.into())
}

fn halves_through_f32(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0) {
        Some(F16 | BF16) => draft.widened(builder, 0, F32),
        _ => Ok(Outcome::Kept),
    }
}

/// The old versions treat all axes from `axis` on as one, and `axis` defaults to 1.
fn flatten_explicitly(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.attributes.get("axis").is_none() {
        draft.attributes.set("axis", 1_i64);
    }
    let (x, axis) = (draft.input(0)?, draft.operation().int("axis")?);
    let is_one_axis = match x.fact.shape().dims() {
        Some(dims) => {
            dims[resolve_axis(axis, dims.len())? + 1..].iter().all(|size| size.fixed() == Some(1))
        }
        None => axis == -1,
    };
    if is_one_axis {
        return Ok(Outcome::Kept);
    }
    let rows = emit!(builder, Flatten(x, axis = axis))?;
    let results = builder.apply_with(draft.op, &[&rows], &attributes!(axis = -1_i64))?;
    Ok(emit!(builder, Reshape(results, Shape(x), allowzero = true))?.into())
}

fn along_the_last_axis(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (x, axis) = (draft.input(0)?, draft.operation().int("axis")?);
    if axis == -1 || axis + 1 == x.rank()? as i64 {
        draft.attributes.set("axis", axis);
        return Ok(Outcome::Kept);
    }
    let mut order = Vec::from_iter(0..x.rank()? as i64);
    order.swap(resolve_axis(axis, x.rank()?)?, x.rank()? - 1);
    let turned = emit!(builder, Transpose(x, perm = &order[..]))?;
    let results = builder.apply(draft.op, &[&turned])?;
    Ok(emit!(builder, Transpose(results, perm = order))?.into())
}
