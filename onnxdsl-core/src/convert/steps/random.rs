//! Changes to the operators that draw random numbers.

use super::{Builder, Change, Draft, Outcome, expand};
use crate::ir::{Attributes, Operation};
use crate::{Op, Result, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(10, &[Op::Dropout]).up(cast_mask),
    Change::at(12, &[Op::Dropout]).up(drop_ratio).down(without_training),
    // onnxruntime runs the older version as the standard's function, which gives 0 with the
    // probability that its text gives to 1.
    Change::at(22, &[Op::Bernoulli]).down(expand),
];

/// The mask had the type of the data.
fn cast_mask(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.output_count < 2 {
        return Ok(Outcome::Kept);
    }
    let data = draft.input(0)?;
    let dropout = Operation { op: Op::Dropout, attributes: &Attributes::NONE, output_count: 2 };
    let mut outputs = builder.emit(dropout, &[Some(data)])?.into_vec();
    outputs[1] = builder.cast_like(&outputs[1], data)?;
    Ok(Outcome::Replaced(outputs))
}

/// There was no way to ask for training, and otherwise the ratio has no effect.
fn drop_ratio(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.attributes.remove("ratio");
    Ok(Outcome::Kept)
}

fn without_training(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let trains = draft.input(2).is_ok() && draft.constant(2, "training_mode")?.item()?;
    ensure!(!trains, "it cannot train there");
    ensure!(draft.output_count < 2, "runtimes disagree about its mask there");
    draft.attributes.remove("seed");
    draft.inputs.truncate(1);
    Ok(Outcome::Kept)
}
