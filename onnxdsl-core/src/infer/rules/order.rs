//! Operators that put elements in order.

use super::expected::expect_scalars;
use super::layout::with_size;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Dim, Op, Result, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::TopK, top_k), (Op::Unique, unique)];

fn top_k(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1])?;
    let shape = site.shape(1);
    ensure!(shape.rank() <= Some(1), "`K` must be a list of one, but has the shape {shape}");
    let k = site.input(1).only_size();
    ensure!(!matches!(k, Dim::Fixed(..0)), "`K` is {k}, which is negative");
    let Some(mut dims) = site.shape(0).dims().map(Sizes::from) else { return Ok(()) };
    let axis = site.axis(dims.len())?;
    let size = &dims[axis];
    ensure!(!(&k - size).is_at_least(1), "`K` is {k}, but axis {axis} has the size {size}");
    dims[axis] = k;
    site.set_shape(0, dims.clone());
    site.set_shape(1, dims);
    Ok(())
}

fn unique(site: &mut Site<'_>) -> Result<()> {
    let input = site.shape(0);
    let candidates = match site.optional_int("axis") {
        None => {
            site.set_shape(0, [Dim::Unknown]);
            input.element_count()
        }
        Some(axis) => {
            site.set_shape(0, with_size(input, axis, Dim::Unknown)?);
            input.dim(axis)
        }
    };
    site.set_shape(1, [Dim::Unknown]);
    site.set_shape(2, [candidates]);
    site.set_shape(3, [Dim::Unknown]);
    Ok(())
}
