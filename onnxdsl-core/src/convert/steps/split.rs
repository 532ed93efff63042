//! Changes to Split.

use super::{Builder, Change, Draft, Outcome};
use crate::{Dim, Op, Result, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(13, &[Op::Split])
        .up(|builder, draft| draft.move_to_inputs(builder, &["split"]))
        .down(|_, draft| draft.move_to_attributes(&["split"])),
    Change::at(18, &[Op::Split]).up(count_outputs).down(list_uneven_parts),
];

fn count_outputs(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(1).is_err() {
        draft.attributes.set("num_outputs", draft.output_count as i64);
    }
    Ok(Outcome::Kept)
}

/// Before `num_outputs`, the sizes could only be left out if all were equal.
fn list_uneven_parts(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.attributes.remove("num_outputs").is_none() {
        return Ok(Outcome::Kept);
    }
    let (input, axis) = (draft.input(0)?, draft.operation().int("axis")?);
    let (whole, count) = (input.fact.shape().dim(axis), draft.output_count as i64);
    if count <= 1 || whole.exact_div(&Dim::Fixed(count)) != Dim::Unknown {
        return Ok(Outcome::Kept);
    }
    let others = count - 1;
    let sizes = match (&whole + others).floor_div(count).fixed().zip(whole.fixed()) {
        Some((part, whole)) => {
            let mut sizes = vec![part; others as usize];
            sizes.push(whole - part * others);
            builder.ints(&sizes)?
        }
        None => {
            let whole = builder.size(input, axis)?;
            let part = emit!(builder, Div(Add(whole, others), count))?;
            emit!(builder, Concat(Expand(part, [others]), Sub(whole, Mul(part, others)), axis = 0))?
        }
    };
    draft.set_input(1, sizes);
    Ok(Outcome::Kept)
}
