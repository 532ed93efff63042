//! Changes to Attention. Going down, what does not fit is expanded.

use super::{Builder, Change, Draft, Outcome};
use crate::expand::attention::{key_count, padded_mask};
use crate::{Op, Result, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(24, &[Op::Attention]).up(broadcast_mask).down(pad_mask),
    Change::at(25, &[Op::Attention]).up(without_needless_head_counts),
];

/// A mask of one key used to stand for all keys. Now it is a short mask, which hides the others.
fn broadcast_mask(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let node = draft.original();
    if let Some(mask) = node.optional_input(3)
        && mask.fact.shape().dim(-1).fixed().is_none_or(|length| length == 1)
        && let Some(count) = key_count(builder, &node)?
    {
        draft.set_input(3, emit!(builder, Expand(mask, count))?);
    }
    Ok(Outcome::Kept)
}

fn pad_mask(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if let Some(mask) = padded_mask(builder, &draft.original())? {
        draft.set_input(3, mask);
    }
    Ok(Outcome::Kept)
}

fn without_needless_head_counts(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(0)?.fact.rank() == Some(4) {
        draft.attributes.remove("q_num_heads");
        draft.attributes.remove("kv_num_heads");
    }
    Ok(Outcome::Kept)
}
