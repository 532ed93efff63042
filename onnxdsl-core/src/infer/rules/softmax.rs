//! Softmax and its kin.

use super::arithmetic::same_shape;
use crate::array::resolve_axes;
use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::Hardmax, along_axis), (Op::LogSoftmax, along_axis), (Op::Softmax, along_axis)];

/// The shape is kept, and the attribute `axis` is one of its axes.
pub(super) fn along_axis(site: &mut Site<'_>) -> Result<()> {
    along_axes(site, &[site.int("axis")?])
}

/// The shape is kept, and has these axes.
pub(super) fn along_axes(site: &mut Site<'_>, axes: &[i64]) -> Result<()> {
    if let Some(rank) = site.shape(0).rank() {
        resolve_axes(axes, rank)?;
    }
    same_shape(site)
}
