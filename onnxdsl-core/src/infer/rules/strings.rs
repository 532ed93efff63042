//! Operators on text.

use super::arithmetic::{broadcast, same_shape};
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::RegexFullMatch, regex_full_match),
    (Op::StringConcat, broadcast),
    (Op::StringNormalizer, normalize),
    (Op::StringSplit, split),
];

fn regex_full_match(site: &mut Site<'_>) -> Result<()> {
    site.string("pattern")?;
    same_shape(site)
}

fn normalize(site: &mut Site<'_>) -> Result<()> {
    site.choice("case_change_action", &[("NONE", ()), ("LOWER", ()), ("UPPER", ())])?;
    let input = site.shape(0);
    let Some(dims) = input.dims() else { return Ok(()) };
    let is_row = dims.len() == 2 && dims[0].unify(&Dim::Fixed(1)).is_ok();
    ensure!(dims.len() == 1 || is_row, "it needs a vector or one row, not the shape {input}");
    let keeps_all = site.optional_strings("stopwords").is_none_or(|words| words.is_empty());
    // An empty result becomes one empty string.
    let count = Some(input.dim(-1)).filter(|count| keeps_all && count.is_at_least(1));
    let dims = is_row.then_some(Dim::Fixed(1)).into_iter().chain([count.unwrap_or_default()]);
    site.set_shape(0, dims.collect::<Shape>());
    Ok(())
}

fn split(site: &mut Site<'_>) -> Result<()> {
    if let Some(dims) = site.shape(0).dims() {
        site.set_shape(0, [dims, &[Dim::Unknown]].concat());
        site.set_shape(1, dims);
    }
    Ok(())
}
