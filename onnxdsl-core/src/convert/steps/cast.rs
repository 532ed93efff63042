//! Changes to Cast and CastLike.

use super::{Builder, Change, Draft, Outcome};
use crate::{DataType, Op, Result};

pub(super) const CHANGES: &[Change] = &[
    Change::at(15, &[Op::CastLike]).down(cast_to_known_type),
    Change::at(19, &[Op::Cast, Op::CastLike]).down(drop_idle_attributes),
    Change::at(24, &[Op::Cast, Op::CastLike]).down(drop_idle_attributes),
];

fn cast_to_known_type(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.attributes.set("to", draft.input(1)?.dtype()?);
    Ok(builder.apply_with(Op::Cast, &[draft.input(0)?], &draft.attributes)?.into())
}

/// `round_mode` and `saturate` only bear on casts to the narrowest floats.
fn drop_idle_attributes(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let to = match draft.op {
        Op::Cast => Some(draft.operation().dtype("to")?),
        _ => draft.dtype(1),
    };
    if to.is_some_and(|to| to != DataType::F8E8M0) {
        draft.attributes.remove("round_mode");
    }
    if to.is_some_and(|to| !to.is_float() || to.bits() > Some(8)) {
        draft.attributes.remove("saturate");
    }
    Ok(Outcome::Kept)
}
