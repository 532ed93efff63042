//! Running totals along an axis.

use super::expected::expect_scalars;
use super::softmax::{along_axes, along_axis};
use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::CumProd, cumulative), (Op::CumSum, cumulative), (Op::LogCumSumExp, along_axis)];

fn cumulative(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1])?;
    along_axes(site, &site.input(1).ints().unwrap_or_default())
}
