//! Changes to Pad.

use super::{Builder, Change, Draft, Operand, Outcome};
use crate::array::resolve_axes;
use crate::{Array, DataType, Op, Result, emit, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(11, &[Op::Pad]).up(attributes_to_inputs).down(inputs_to_attributes),
    Change::at(18, &[Op::Pad]).down(pad_every_axis),
    Change::at(19, &[Op::Pad]).down(wrap_by_gathering),
];

fn attributes_to_inputs(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if let Some(value) = draft.operation().optional_float("value") {
        let value = builder.constant_like(Array::scalar(value), draft.input(0)?)?;
        draft.attributes.remove("value");
        draft.set_input(2, value);
    }
    draft.move_to_inputs(builder, &["pads"])
}

fn inputs_to_attributes(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(2).is_ok() {
        draft.attributes.set("value", draft.float(2, "value")?);
        draft.inputs.truncate(2);
    }
    draft.move_to_attributes(&["pads"])
}

fn pad_every_axis(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.set_input(1, pads_of_every_axis(builder, draft)?);
    draft.inputs.truncate(3);
    Ok(Outcome::Kept)
}

/// `pads`, with zeros for the axes that `axes` leaves out.
fn pads_of_every_axis(builder: &mut Builder<'_>, draft: &Draft) -> Result<Operand> {
    let pads = draft.input(1)?;
    let Ok(axes) = draft.input(3) else { return Ok(pads.clone()) };
    let rank = draft.input(0)?.rank()?;
    let mut all = vec![0_i64; 2 * rank];
    if let (Some(pads), Some(axes)) = (pads.fact.ints(), axes.fact.ints()) {
        ensure!(pads.len() == 2 * axes.len(), "`pads` must hold two numbers for each axis");
        for (k, axis) in resolve_axes(&axes, rank)?.into_iter().enumerate() {
            (all[axis], all[axis + rank]) = (pads[k], pads[k + axes.len()]);
        }
        return builder.ints(&all);
    }
    let (axes, rank) = (builder.cast(axes, DataType::I64)?, rank as i64);
    let fronts = emit!(builder, Mod(axes, rank))?;
    emit!(builder, ScatterElements(all, Concat(fronts, Add(fronts, rank), axis = 0), pads))
}

/// Negative pads remove elements first, and the rest repeat.
fn wrap_by_gathering(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.operation().string("mode")? != "wrap" {
        return Ok(Outcome::Kept);
    }
    let mut data = draft.input(0)?.clone();
    let (rank, pads) = (data.rank()? as i64, pads_of_every_axis(builder, draft)?);
    let known = pads.fact.ints().unwrap_or_default();
    for axis in 0..rank {
        if [axis, axis + rank].iter().all(|&at| known.get(at as usize) == Some(&0)) {
            continue;
        }
        let size = emit!(builder, Gather(Shape(data), axis))?;
        let front = emit!(builder, Gather(pads, axis))?;
        let back = emit!(builder, Gather(pads, axis + rank))?;
        let first = emit!(builder, Max(Neg(front), 0_i64))?;
        let period = emit!(builder, Max(Sub(Add(size, Min(back, 0_i64)), first), 1_i64))?;
        let positions = emit!(builder, Range(Neg(front), Add(size, back), 1_i64))?;
        let indices = emit!(builder, Add(Mod(Sub(positions, first), period), first))?;
        data = emit!(builder, Gather(data, indices, axis = axis))?;
    }
    Ok(data.into())
}
