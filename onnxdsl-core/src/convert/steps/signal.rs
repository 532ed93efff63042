//! Changes to Fourier transforms and their windows.

use super::{Builder, Change, Draft, Outcome};
use crate::{Array, Op, Result, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(20, &[Op::DFT]).up(axis_to_input).down(axis_to_attribute),
    Change::at(29, &[Op::HammingWindow]).up(state_old_weights).down(imply_old_weights),
];

/// The weights of HammingWindow before they were attributes, whose defaults are others.
const OLD_WEIGHTS: [(&str, f32); 2] = [("alpha", 25.0 / 46.0), ("beta", 21.0 / 46.0)];

fn axis_to_input(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let axis = draft.operation().optional_int("axis").unwrap_or(1);
    draft.attributes.remove("axis");
    draft.set_input(2, builder.constant(Array::scalar(axis))?);
    Ok(Outcome::Kept)
}

fn axis_to_attribute(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let axis = draft.input(2).map_or(Some(-2), |axis| axis.fact.only_size().fixed());
    draft.attributes.set("axis", axis.ok_or_else(|| error!("`axis` must be a constant there"))?);
    draft.inputs.truncate(2);
    Ok(Outcome::Kept)
}

fn state_old_weights(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    for (name, weight) in OLD_WEIGHTS {
        draft.attributes.set(name, weight);
    }
    Ok(Outcome::Kept)
}

fn imply_old_weights(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if OLD_WEIGHTS.iter().any(|&(name, weight)| draft.operation().float(name) != Ok(weight)) {
        return super::expand(builder, draft);
    }
    for (name, _) in OLD_WEIGHTS {
        draft.attributes.remove(name);
    }
    Ok(Outcome::Kept)
}
