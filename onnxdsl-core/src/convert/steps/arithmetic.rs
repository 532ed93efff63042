//! Changes to elementwise operators.

use super::activation::widen_bf16;
use super::{Builder, Change, Draft, Outcome};
use crate::DataType::{BF16, F16, F32, I8, I16, I64, U8, U16, U32, U64};
use crate::ir::AttributeValue;
use crate::{Array, DataType, Op, Result, attributes, bail, emit, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(8, &[Op::Max, Op::Mean, Op::Min, Op::Sum]).down(broadcast_explicitly),
    Change::at(11, &[Op::Clip]).up(clip_bounds_to_inputs).down(clip_bounds_to_attributes),
    Change::at(12, &[Op::Clip]).down(clip_integers),
    Change::at(12, &[Op::Pow]).down(exponent_like_base),
    Change::at(14, &[Op::Add, Op::Sub, Op::Mul, Op::Div]).down(widen_small_integers),
    Change::at(15, &[Op::Pow]).down(widen_bf16_exponent),
    Change::at(16, &[Op::GreaterOrEqual, Op::LessOrEqual, Op::Where]).down(widen_bf16::<1>),
    Change::at(18, &[Op::BitwiseNot]).down(bitwise_not_by_subtraction),
    Change::at(27, &[Op::Range]).down(widen_half_range),
    Change::at(28, &[Op::Mod]).down(floored_float_mod),
    Change::at(28, &[Op::BitShift]).down(signed_shift),
];

fn broadcast_explicitly(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let first = draft.input(0)?.clone();
    let others = Vec::from_iter(draft.inputs.iter().skip(1).flatten());
    if others.iter().all(|other| other.fact.shape().is(first.fact.shape())) {
        return Ok(Outcome::Kept);
    }
    let sum = others.into_iter().try_fold(first, |sum, other| emit!(builder, Add(sum, other)))?;
    match draft.op {
        Op::Sum => return Ok(sum.into()),
        Op::Mean => return Ok(emit!(builder, Div(sum, draft.inputs.len() as f64))?.into()),
        _ => {}
    }
    let shape = emit!(builder, Shape(sum))?;
    for input in draft.inputs.iter_mut().flatten() {
        *input = emit!(builder, Expand(*input, shape))?;
    }
    Ok(Outcome::Kept)
}

/// As an attribute, a missing bound is the largest finite `float`.
fn clip_bounds_to_attributes(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let bound = |position, name, default| match draft.input(position) {
        Ok(_) => draft.float(position, name),
        Err(_) => Ok(default),
    };
    let (Ok(min), Ok(max)) = (bound(1, "min", f32::NEG_INFINITY), bound(2, "max", f32::INFINITY))
    else {
        return clip_by_extremes(builder, draft);
    };
    draft.attributes = attributes!(min = min, max = max);
    draft.inputs.truncate(1);
    Ok(Outcome::Kept)
}

fn clip_integers(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0).is_some_and(DataType::is_integer) {
        true => clip_by_extremes(builder, draft),
        false => Ok(Outcome::Kept),
    }
}

fn clip_by_extremes(builder: &mut Builder<'_>, draft: &Draft) -> Result<Outcome> {
    let mut x = draft.input(0)?.clone();
    for (position, op) in [(1, Op::Max), (2, Op::Min)] {
        if let Ok(bound) = draft.input(position) {
            x = builder.apply(op, &[&x, bound])?;
        }
    }
    Ok(x.into())
}

/// A double holds any exponent whose power is finite.
fn exponent_like_base(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (base, exponent) = (draft.input(0)?, draft.input(1)?);
    match draft.dtype(0).zip(draft.dtype(1)) {
        Some((dtype, other)) if dtype.is_float() && dtype != other => {
            let (base, exponent) =
                (builder.cast(base, DataType::F64)?, builder.cast(exponent, DataType::F64)?);
            let power = emit!(builder, Pow(base, exponent))?;
            Ok(builder.cast(&power, dtype)?.into())
        }
        _ => Ok(Outcome::Kept),
    }
}

fn clip_bounds_to_inputs(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    for (position, name, default) in [(1, "min", f32::MIN), (2, "max", f32::MAX)] {
        let bound = match draft.attributes.remove(name) {
            Some(AttributeValue::Float(bound)) => bound,
            Some(other) => bail!("attribute `{name}` takes Float, not {:?}", other.kind()),
            None => default,
        };
        let bound = builder.constant_like(Array::scalar(bound), draft.input(0)?)?;
        draft.set_input(position, bound);
    }
    Ok(Outcome::Kept)
}

/// The cast back discards the high bits, which is how the narrow operation wraps.
fn widen_small_integers(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match (0..2).find(|&position| matches!(draft.dtype(position), Some(I8 | I16 | U8 | U16))) {
        Some(position) => draft.widened(builder, position, I64),
        None => Ok(Outcome::Kept),
    }
}

fn widen_bf16_exponent(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.dtype(1) == Some(BF16) {
        draft.set_input(1, builder.cast(draft.input(1)?, F32)?);
    }
    Ok(Outcome::Kept)
}

fn widen_half_range(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let stash = draft.operation().dtype("stash_type");
    draft.attributes.remove("stash_type");
    let Some(F16 | BF16) = draft.dtype(0) else {
        return Ok(Outcome::Kept);
    };
    let wide = stash?;
    ensure!(matches!(wide, F32 | DataType::F64), "it cannot count in {wide} there");
    draft.widened(builder, 0, wide)
}

/// Subtracting from a word of ones never borrows, so it flips each bit.
fn bitwise_not_by_subtraction(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let x = draft.input(0)?;
    let ones = builder.constant_like(Array::scalar(-1_i64), x)?;
    Ok(emit!(builder, Sub(ones, x))?.into())
}

/// Corrects the truncated remainder, which is exact where `a - floor(a / b) * b` is not.
fn floored_float_mod(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let is_float = draft.dtype(0).or(draft.dtype(1)).is_some_and(DataType::is_float);
    if draft.operation().flag("fmod") || !is_float {
        return Ok(Outcome::Kept);
    }
    let (a, b) = (draft.input(0)?, draft.input(1)?);
    let remainder = emit!(builder, Mod(a, b, fmod = true))?;
    let sign = emit!(builder, Sign(b))?;
    let zero = builder.constant_like(Array::scalar(0_f32), a)?;
    let is_opposed = emit!(builder, Less(Mul(remainder, sign), zero))?;
    let floored = emit!(builder, Where(is_opposed, Add(remainder, b), remainder))?;
    // A zero takes the divisor's sign too.
    Ok(emit!(builder, Mul(Abs(floored), sign))?.into())
}

/// Shifts the same bits as an unsigned number. A negative amount becomes an oversized one.
///
/// Older opsets leave an oversized shift open. onnxruntime gives 0, as the newest one demands.
fn signed_shift(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let Some(signed) = draft.dtype(0).filter(|dtype| dtype.is_integer() && !dtype.is_unsigned())
    else {
        return Ok(Outcome::Kept);
    };
    let unsigned = if signed == I64 { U64 } else { U32 };
    if draft.operation().choice("direction", &[("LEFT", true), ("RIGHT", false)])? {
        return draft.widened(builder, 0, unsigned);
    }
    // Ones must come in from the left of a negative number, so it is complemented before and
    // after: `!x` is `(x + 1) * -1`.
    let x = draft.input(0)?;
    let zero = builder.constant_like(Array::scalar(0_i64), x)?;
    let one = builder.constant_like(Array::scalar(1_i64), x)?;
    let offset = emit!(builder, Cast(Less(x, zero), to = signed))?;
    let sign = emit!(builder, Sub(one, Add(offset, offset)))?;

    let complement = emit!(builder, Mul(Add(x, offset), sign))?;
    let bits = builder.cast(&complement, unsigned)?;
    let amount = builder.cast(draft.input(1)?, unsigned)?;
    let shifted = builder.apply_with(Op::BitShift, &[&bits, &amount], &draft.attributes)?;
    let shifted = builder.cast(&shifted, signed)?;
    Ok(emit!(builder, Sub(Mul(shifted, sign), offset))?.into())
}
