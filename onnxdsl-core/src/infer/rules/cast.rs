//! Conversions between element types.

use crate::infer::{Rule, Site};
use crate::{DataType, Op, Result, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::BitCast, bit_cast),
    (Op::Cast, |site| cast(site, Some(site.dtype("to")?))),
    (Op::CastLike, |site| cast(site, site.input(1).dtype())),
];

fn cast(site: &mut Site<'_>, to: Option<DataType>) -> Result<()> {
    site.choice("round_mode", &[("up", ()), ("down", ()), ("nearest", ())])?;
    if let Some(to) = to {
        site.set_tensor(0, to, site.shape(0));
        site.track_unchanged();
    }
    Ok(())
}

fn bit_cast(site: &mut Site<'_>) -> Result<()> {
    let to = site.dtype("to")?;
    if let Some(from) = site.input(0).dtype() {
        ensure!(from.bits() == to.bits(), "{from} and {to} differ in width");
    }
    site.set_tensor(0, to, site.shape(0));
    Ok(())
}
