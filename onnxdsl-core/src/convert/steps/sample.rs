//! Changes to the operators that sample an image between its pixels.

use super::{Builder, Change, Draft, Outcome};
use crate::{Op, Result, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(16, &[Op::RoiAlign]).up(name_the_old_coordinates).down(require_the_old_coordinates),
    Change::at(20, &[Op::GridSample]).up(to_any_rank).down(to_two_axes),
];

const COORDINATES: &str = "coordinate_transformation_mode";

fn name_the_old_coordinates(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.attributes.set(COORDINATES, "output_half_pixel");
    Ok(Outcome::Kept)
}

/// Shifting the regions would not do: the old version also widens each to at least one pixel.
fn require_the_old_coordinates(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let is_old = draft.operation().string(COORDINATES)? == "output_half_pixel";
    ensure!(is_old, "its `{COORDINATES}` is always output_half_pixel there");
    draft.attributes.remove(COORDINATES);
    Ok(Outcome::Kept)
}

fn to_any_rank(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    rename_mode(draft, [("bilinear", "linear"), ("bicubic", "cubic")])
}

fn to_two_axes(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let rank = draft.input(0)?.fact.rank().or(draft.input(1)?.fact.rank());
    ensure!(rank == Some(4), "its input must be known to have rank 4 there");
    rename_mode(draft, [("linear", "bilinear"), ("cubic", "bicubic")])
}

fn rename_mode(draft: &mut Draft, names: [(&str, &str); 2]) -> Result<Outcome> {
    let mode = draft.operation().string("mode")?;
    if let Some((_, new)) = names.into_iter().find(|&(old, _)| old == mode) {
        draft.attributes.set("mode", new);
    }
    Ok(Outcome::Kept)
}
