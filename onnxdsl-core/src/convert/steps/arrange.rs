//! Changes to the operators that order, place or pick elements.

use super::activation::widen_bf16;
use super::{Builder, Change, Draft, Outcome};
use crate::{DataType, Op, Result, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(10, &[Op::TopK]).up(k_to_input),
    Change::at(11, &[Op::OneHot]).up(keep_negative_indices_off),
    Change::at(11, &[Op::Scatter]).up(super::expand),
    Change::at(24, &[Op::TopK]).down(widen_bf16::<0>),
    Change::at(28, &[Op::Compress, Op::ReverseSequence, Op::Unique]).down(widen_bf16::<0>),
    Change::at(28, &[Op::OneHot]).down(widen_bf16::<2>),
];

fn k_to_input(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let k = builder.ints(&[draft.operation().int("k")?])?;
    draft.attributes.remove("k");
    draft.set_input(1, k);
    Ok(Outcome::Kept)
}

/// A negative index was out of range before it came to count from the end.
fn keep_negative_indices_off(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let indices = builder.cast(draft.input(0)?, DataType::I64)?;
    draft.set_input(0, emit!(builder, Where(Less(indices, 0_i64), i64::MAX, indices))?);
    Ok(Outcome::Kept)
}
