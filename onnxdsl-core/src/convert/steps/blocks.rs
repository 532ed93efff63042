//! Changes to SpaceToDepth.

use super::{Builder, Change, Draft, Outcome};
use crate::{Op, Result, emit};

pub(super) const CHANGES: &[Change] = &[Change::at(28, &[Op::SpaceToDepth]).down(without_mode)];

/// The two modes differ only in the order of the channels.
fn without_mode(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.operation().string("mode")? != "CRD" {
        return Ok(Outcome::Kept);
    }
    let (x, side) = (draft.input(0)?, draft.operation().int("blocksize")?);
    let blocks = emit!(builder, SpaceToDepth(x, blocksize = side))?;
    let channels = emit!(builder, Range(0_i64, Gather(Shape(blocks), 1_i64), 1_i64))?;
    let rows = vec![side.saturating_mul(side), -1];
    let order = emit!(builder, Reshape(Transpose(Reshape(channels, rows)), [-1]))?;
    Ok(emit!(builder, Gather(blocks, order, axis = 1_i64))?.into())
}
