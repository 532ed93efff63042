//! Conversions between element types.

use crate::infer::{Rule, Site};
use crate::{DataType, Op, Result};

pub(super) const RULES: &[(Op, Rule)] = &[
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
