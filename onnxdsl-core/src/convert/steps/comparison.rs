//! Changes to comparisons, and to the operators that pick by one.

use super::{Builder, Change, Draft, Outcome};
use crate::DataType::{self, Bool, F32, I32, I64, U32, U64};
use crate::{Op, Result, emit, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::Greater, Op::Less]).down(integers_as_floats),
    Change::at(11, &[Op::Equal]).down(equal_by_order),
    Change::at(12, &[Op::GreaterOrEqual, Op::LessOrEqual]).down(ordered_or_equal),
    Change::at(12, &[Op::Max, Op::Min]).down(integer_extreme),
];

/// Rounding keeps the order of two integers, or else makes them equal. They are then so close that
/// their difference cannot overflow.
fn integers_as_floats(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let Some(dtype) = draft.dtype(0).filter(|dtype| dtype.is_integer()) else {
        return Ok(Outcome::Kept);
    };
    ensure!(dtype != U64, "it cannot compare {dtype} there");
    let [low, high] = if draft.op == Op::Less { [0, 1] } else { [1, 0] };
    let (low, high) =
        (builder.cast(draft.input(low)?, I64)?, builder.cast(draft.input(high)?, I64)?);
    let (a, b) = (builder.cast(&low, F32)?, builder.cast(&high, F32)?);
    let is_just_below =
        emit!(builder, And(Not(Greater(a, b)), Less(Cast(Sub(low, high), to = F32), 0.0)))?;
    Ok(emit!(builder, Or(Less(a, b), is_just_below))?.into())
}

fn equal_by_order(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0) {
        None | Some(Bool | I32 | I64) => Ok(Outcome::Kept),
        Some(dtype) if dtype.is_integer() => draft.widened(builder, 0, I64),
        Some(_) => {
            let (a, b) = (draft.input(0)?, draft.input(1)?);
            let is_unordered = emit!(builder, Or(IsNaN(a), IsNaN(b)))?;
            Ok(emit!(builder, Not(Or(Or(Less(a, b), Greater(a, b)), is_unordered)))?.into())
        }
    }
}

fn ordered_or_equal(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (a, b) = (draft.input(0)?, draft.input(1)?);
    let (low, high) = if draft.op == Op::LessOrEqual { (a, b) } else { (b, a) };
    Ok(Outcome::from(match draft.dtype(0).is_some_and(DataType::is_integer) {
        true => emit!(builder, Not(Less(high, low)))?,
        false => emit!(builder, Or(Less(low, high), Equal(low, high)))?,
    }))
}

/// Picks by arithmetic, which wraps, since the oldest opsets have no Where.
fn integer_extreme(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.dtype(0).filter(|dtype| dtype.is_integer()) {
        None => Ok(Outcome::Kept),
        Some(dtype @ (I32 | I64 | U32 | U64)) => {
            let mut best = draft.input(0)?.clone();
            let is_better = if draft.op == Op::Max { Op::Greater } else { Op::Less };
            for other in draft.inputs.iter().skip(1).flatten() {
                let wins = builder.apply(is_better, &[other, &best])?;
                best = emit!(builder, Add(best, Mul(Sub(other, best), Cast(wins, to = dtype))))?;
            }
            Ok(best.into())
        }
        Some(_) => draft.widened(builder, 0, I64),
    }
}
