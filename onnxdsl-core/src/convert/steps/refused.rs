//! Changes that have no conversion. A node could fit both schemas and mean two things.

use super::{Builder, Change, Draft, Outcome};
use crate::{Op, Result, bail};

pub(super) const CHANGES: &[Change] = &[
    Change::at(14, &[Op::BatchNormalization]).up(refuse).down(refuse),
    Change::at(21, &[Op::GroupNormalization]).up(refuse).down(refuse),
];

fn refuse(_: &mut dyn Builder, _: &mut Draft) -> Result<Outcome> {
    bail!("its meaning differs there, and no conversion is implemented")
}
