//! Elementwise arithmetic on broadcast operands.

use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Add, broadcast)];

pub(super) fn broadcast(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, site.shape(0).broadcast(site.shape(1))?);
    Ok(())
}
