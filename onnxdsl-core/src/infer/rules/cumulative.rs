//! Running totals along an axis.

use super::arithmetic::same_shape;
use super::expected::expect_scalars;
use super::softmax::along_axis;
use crate::array::resolve_axis;
use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::CumProd, cumulative), (Op::CumSum, cumulative), (Op::LogCumSumExp, along_axis)];

fn cumulative(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1])?;
    if let (Some(&[axis]), Some(rank)) = (site.input(1).ints().as_deref(), site.input(0).rank()) {
        resolve_axis(axis, rank)?;
    }
    same_shape(site)
}
