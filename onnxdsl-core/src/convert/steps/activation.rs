//! Changes to activations and elementary functions, most of which only gained element types.

use super::{Builder, Change, Draft, Outcome, expand};
use crate::DataType::{BF16, F16, F32, F64};
use crate::{Op, Result};

pub(super) const CHANGES: &[Change] = &[
    Change::at(13, &[Op::Erf]).up(integers_through_f64),
    Change::at(14, &[Op::Relu]).down(integer_relu),
    Change::at(16, &[Op::LeakyRelu, Op::PRelu]).down(widen_bf16::<0>),
    Change::at(20, &[Op::IsInf, Op::IsNaN]).down(test_in_f32),
    Change::at(22, GAINED_BF16_AT_22).down(widen_bf16::<0>),
    Change::at(28, &[Op::Celu]).down(celu_beyond_f32),
];

#[rustfmt::skip]
const GAINED_BF16_AT_22: &[Op] = &[
    Op::Acos, Op::Acosh, Op::Asin, Op::Asinh, Op::Atan, Op::Atanh, Op::Cos, Op::Cosh, Op::Elu,
    Op::HardSigmoid, Op::HardSwish, Op::Mish, Op::Round, Op::Selu, Op::Sin, Op::Sinh, Op::Softplus,
    Op::Softsign, Op::Tan, Op::ThresholdedRelu,
];

pub(super) fn widen_bf16<const INPUT: usize>(
    builder: &mut Builder<'_>,
    draft: &mut Draft,
) -> Result<Outcome> {
    match draft.dtype(INPUT) {
        Some(BF16) => draft.widened(builder, INPUT, F32),
        _ => Ok(Outcome::Kept),
    }
}

/// For an operator that lost its integer types. The result is truncated.
pub(super) fn integers_through_f64(
    builder: &mut Builder<'_>,
    draft: &mut Draft,
) -> Result<Outcome> {
    match draft.dtype(0) {
        Some(dtype) if dtype.is_integer() => draft.widened(builder, 0, F64),
        _ => Ok(Outcome::Kept),
    }
}

fn integer_relu(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0) {
        Some(dtype) if dtype.is_integer() => expand(builder, draft),
        _ => Ok(Outcome::Kept),
    }
}

fn test_in_f32(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match (draft.op, draft.dtype(0)) {
        (_, None | Some(F32 | F64)) | (Op::IsNaN, Some(F16 | BF16)) => Ok(Outcome::Kept),
        _ => draft.widened(builder, 0, F32),
    }
}

fn celu_beyond_f32(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0) {
        Some(F16 | BF16) => draft.widened(builder, 0, F32),
        Some(F64) => expand(builder, draft),
        _ => Ok(Outcome::Kept),
    }
}
