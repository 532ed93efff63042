//! Changes to normalisation. Going down, what does not fit is expanded.

use super::{Builder, Change, Draft, Outcome, expand};
use crate::expand::sizes::reshape_like;
use crate::ir::AttributeValue;
use crate::{Op, Result, attributes, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::BatchNormalization]).up(without_spatial),
    Change::at(9, &[Op::MeanVarianceNormalization]).up(name_the_axes),
    Change::at(14, &[Op::BatchNormalization]).up(training_mode_from_outputs),
    Change::at(21, &[Op::GroupNormalization]).up(per_group_to_per_channel),
    // Before, the variance was a difference of two means, which rounding can make negative.
    Change::at(29, &[Op::MeanVarianceNormalization]).down(expand),
];

/// With `spatial = 0`, each position of each channel has its own statistics, as a channel does.
fn without_spatial(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.attributes.remove("spatial") != Some(AttributeValue::Int(0)) {
        return Ok(Outcome::Kept);
    }
    let (x, mean) = (draft.input(0)?.clone(), draft.input(3)?.clone());
    draft.set_input(0, emit!(builder, Flatten(x))?);
    for position in 1..5 {
        draft.set_input(position, emit!(builder, Reshape(draft.input(position)?, [-1]))?);
    }
    let outputs = match training_mode_from_outputs(builder, draft)? {
        Outcome::Replaced(outputs) => outputs,
        Outcome::Kept => {
            let inputs: Vec<_> = draft.inputs.iter().map(Option::as_ref).collect();
            builder.emit(draft.operation(), &inputs)?.into_vec()
        }
    };
    let likes = [&x].into_iter().chain(std::iter::repeat(&mean));
    let outputs =
        outputs.iter().zip(likes).map(|(output, like)| reshape_like(builder, output, like));
    outputs.collect::<Result<_>>().map(Outcome::Replaced)
}

/// onnxruntime's own version is for images, and need not divide.
fn name_the_axes(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let operation = draft.operation();
    let axes = if operation.flag("across_channels") { vec![0, 1, 2, 3] } else { vec![0, 2, 3] };
    if operation.optional_int("normalize_variance") == Some(0) {
        let x = draft.input(0)?;
        return Ok(emit!(builder, Sub(x, ReduceMean(x, axes)))?.into());
    }
    draft.attributes = attributes!(axes = axes);
    Ok(Outcome::Kept)
}

/// Asking for statistics used to mean training. Now training has exactly three outputs.
fn training_mode_from_outputs(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.output_count <= 1 {
        return Ok(Outcome::Kept);
    }
    draft.attributes.set("training_mode", true);
    if draft.output_count == 3 { Ok(Outcome::Kept) } else { expand(builder, draft) }
}

fn per_group_to_per_channel(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (channels, groups) =
        (builder.size(draft.input(0)?, 1)?, draft.operation().int("num_groups")?);
    let group_size = emit!(builder, Div(channels, groups))?;
    for position in [1, 2] {
        let given = draft.input(position)?;
        let repeated = emit!(builder, Reshape(Expand(Unsqueeze(given, [1]), group_size), [-1]))?;
        draft.set_input(position, repeated);
    }
    Ok(Outcome::Kept)
}
