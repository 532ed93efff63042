//! Operators that divide matrices along a diagonal.

use super::arithmetic::same_shape;
use super::expected::expect_scalars;
use crate::infer::{Rule, Site};
use crate::{Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::EyeLike, eye_like), (Op::Trilu, trilu)];

fn eye_like(site: &mut Site<'_>) -> Result<()> {
    let shape = site.shape(0);
    ensure!(shape.rank().is_none_or(|rank| rank == 2), "it needs a matrix, not the shape {shape}");
    if let Some(dtype) = site.optional_dtype("dtype")?.or(site.input(0).dtype()) {
        site.set_tensor(0, dtype, shape.unify(&Shape::of_rank(2))?);
    }
    Ok(())
}

fn trilu(site: &mut Site<'_>) -> Result<()> {
    let shape = site.shape(0);
    ensure!(shape.rank().is_none_or(|rank| rank >= 2), "it needs two axes, not the shape {shape}");
    expect_scalars(site, &[1])?;
    same_shape(site)
}
