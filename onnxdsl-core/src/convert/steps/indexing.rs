//! Changes to slicing, gathering and scattering.

use super::{Builder, Change, Draft, Outcome};
use crate::{DataType, Op, Result, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(10, &[Op::Slice]).up(slice_bounds_to_inputs).down(slice_bounds_to_attributes),
    Change::at(16, &[Op::ScatterND, Op::ScatterElements]).down(check_reduction),
    Change::at(18, &[Op::ScatterND, Op::ScatterElements]).down(check_reduction),
    Change::at(29, &[Op::GatherND]).down(widen_indices),
    Change::at(29, &[Op::ScatterND, Op::ScatterElements]).down(check_reduction),
];

fn slice_bounds_to_inputs(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.move_to_inputs(builder, &["starts", "ends", "axes"])
}

fn slice_bounds_to_attributes(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(4).is_ok() {
        let steps = draft.constant(4, "steps")?.to_i64s()?;
        ensure!(steps.iter().all(|&step| step == 1), "it has no steps there");
        draft.inputs.truncate(4);
    }
    draft.move_to_attributes(&["starts", "ends", "axes"])
}

fn widen_indices(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.set_input(1, builder.cast(draft.input(1)?, DataType::I64)?);
    Ok(Outcome::Kept)
}

/// Schemas do not list the choices of a string attribute, so they cannot refuse a newer one.
fn check_reduction(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    const SINCE: &[(&str, i64)] =
        &[("none", 1), ("add", 16), ("mul", 16), ("max", 18), ("min", 18), ("mean", 29)];
    let operation = draft.operation();
    let (reduction, since) =
        (operation.string("reduction")?, operation.choice("reduction", SINCE)?);
    ensure!(since <= draft.target, "it has no reduction {reduction:?} there");
    Ok(Outcome::Kept)
}
