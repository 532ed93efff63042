//! Operators that draw random numbers.

use super::expected::expect_scalars;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Bernoulli, like_input),
    (Op::Dropout, dropout),
    (Op::Multinomial, multinomial),
    (Op::RandomNormal, of_shape),
    (Op::RandomNormalLike, like_input),
    (Op::RandomUniform, of_shape),
    (Op::RandomUniformLike, like_input),
];

fn of_shape(site: &mut Site<'_>) -> Result<()> {
    let shape: Shape = site.ints("shape")?.iter().copied().map(Dim::Fixed).collect();
    site.set_tensor(0, site.dtype("dtype")?, shape);
    Ok(())
}

fn like_input(site: &mut Site<'_>) -> Result<()> {
    if let Some(dtype) = site.optional_dtype("dtype")?.or(site.input(0).dtype()) {
        site.set_tensor(0, dtype, site.shape(0));
    }
    Ok(())
}

fn multinomial(site: &mut Site<'_>) -> Result<()> {
    let input = site.shape(0);
    ensure!(input.rank().is_none_or(|rank| rank == 2), "it needs a matrix, not the shape {input}");
    site.set_tensor(0, site.dtype("dtype")?, [input.dim(0), site.int("sample_size")?.into()]);
    Ok(())
}

fn dropout(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1, 2])?;
    site.set_shape(0, site.shape(0));
    site.set_shape(1, site.shape(0));
    Ok(())
}
