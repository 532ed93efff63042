//! Changes to the operators that order, place or pick elements.

use super::activation::widen_bf16;
use super::{Builder, Change, Draft, Outcome};
use crate::{Op, Result};

pub(super) const CHANGES: &[Change] = &[
    Change::at(10, &[Op::TopK]).up(k_to_input).down(k_to_attribute),
    Change::at(11, &[Op::Scatter]).up(super::expand),
    Change::at(11, &[Op::ScatterElements]).down(to_scatter),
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

fn k_to_attribute(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.attributes.set("k", draft.constant(1, "k")?.item::<i64>()?);
    draft.inputs.truncate(1);
    Ok(Outcome::Kept)
}

fn to_scatter(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    // A later step has refused any other.
    draft.attributes.remove("reduction");
    draft.op = Op::Scatter;
    Ok(Outcome::Kept)
}
