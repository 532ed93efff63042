//! Softmax and its kin.

use super::arithmetic::same_shape;
use crate::array::resolve_axis;
use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::Hardmax, along_axis), (Op::LogSoftmax, along_axis), (Op::Softmax, along_axis)];

/// The shape is kept, and the attribute `axis` is one of its axes.
pub(super) fn along_axis(site: &mut Site<'_>) -> Result<()> {
    if let Some(rank) = site.input(0).rank() {
        resolve_axis(site.int("axis")?, rank)?;
    }
    same_shape(site)
}
