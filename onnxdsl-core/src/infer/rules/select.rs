//! Operators that choose elements by a condition.

use super::arithmetic::broadcast;
use super::expected::expect_vector;
use crate::array::{resolve_axis, resolve_index};
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Dim, Op, Result, Shape};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::Compress, compress), (Op::NonZero, non_zero), (Op::Where, choose)];

fn choose(site: &mut Site<'_>) -> Result<()> {
    broadcast(site)?;
    site.track(|site, dims| {
        let (yes, no) = (site.input(1).tracked_as(dims)?, site.input(2).tracked_as(dims)?);
        let pairs = yes.into_iter().zip(no);
        let Some(condition) = site.constant(0) else {
            return Some(pairs.map(|(yes, no)| yes.join(&no)).collect());
        };
        let flags = condition.broadcast_to(dims).ok()?.into_vec::<bool>().ok()?;
        Some(pairs.zip(flags).map(|((yes, no), flag)| if flag { yes } else { no }).collect())
    });
    Ok(())
}

fn non_zero(site: &mut Site<'_>) -> Result<()> {
    let rank = site.shape(0).rank().map_or(Dim::Unknown, |rank| Dim::Fixed(rank as i64));
    site.set_shape(0, [rank, Dim::Unknown]);
    Ok(())
}

fn compress(site: &mut Site<'_>) -> Result<()> {
    let data = site.shape(0);
    expect_vector(site.shape(1), "condition")?;
    let (mut dims, axis) = match (site.optional_int("axis"), data.dims()) {
        (None, _) => (Sizes::from_elem(data.element_count(), 1), 0),
        (Some(axis), Some(dims)) => (Sizes::from(dims), resolve_axis(axis, dims.len())?),
        (Some(_), None) => return Ok(()),
    };
    let size = std::mem::take(&mut dims[axis]);
    if let Some(condition) = site.constant(1) {
        let flags = condition.values::<bool>()?;
        if let (Some(last), Some(size)) = (flags.iter().rposition(|&flag| flag), size.fixed()) {
            resolve_index(last as i64, axis, size as usize)?;
        }
        dims[axis] = Dim::Fixed(flags.iter().filter(|&&flag| flag).count() as i64);
    }
    site.set_shape(0, Shape::from(dims));
    Ok(())
}
