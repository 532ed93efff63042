//! Changes to the recurrent layers.

use super::{Builder, Change, Draft, Outcome};
use crate::{Op, Result, emit};

pub(super) const CHANGES: &[Change] =
    &[Change::at(14, &[Op::GRU, Op::LSTM, Op::RNN]).down(without_layout)];

/// Puts time before the batch on the way in, and back on the way out.
fn without_layout(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if !draft.operation().flag("layout") {
        return Ok(Outcome::Kept);
    }
    draft.attributes.remove("layout");
    for position in [0, 5, 6] {
        if let Some(Some(input)) = draft.inputs.get_mut(position) {
            *input = emit!(builder, Transpose(*input, perm = vec![1, 0, 2]))?;
        }
    }
    let inputs: Vec<_> = draft.inputs.iter().map(Option::as_ref).collect();
    let mut outputs = builder.emit(draft.operation(), &inputs)?.into_vec();
    for (position, output) in outputs.iter_mut().enumerate() {
        let order = if position == 0 { vec![2, 0, 1, 3] } else { vec![1, 0, 2] };
        *output = emit!(builder, Transpose(*output, perm = order))?;
    }
    Ok(Outcome::Replaced(outputs))
}
