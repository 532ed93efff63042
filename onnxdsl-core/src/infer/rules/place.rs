//! Operators that are told where along one axis their elements go.

use super::arithmetic::same_shape;
use super::expected::expect_scalars;
use super::layout::with_new_axis;
use super::spatial::expect_shape;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Dim, Op, Result, Shape, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::OneHot, one_hot),
    (Op::ReverseSequence, reverse_sequence),
    (Op::TensorScatter, tensor_scatter),
];

fn one_hot(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1])?;
    let values = site.shape(2);
    ensure!(
        values.unify(&Shape::fixed(&[2])).is_ok(),
        "`values` must hold the off and the on value, but has the shape {values}"
    );
    let depth = match site.constant(1) {
        Some(depth) if depth.dtype().is_float() => Dim::Fixed(depth.to_f64s()?[0] as i64),
        _ => site.input(1).only_size(),
    };
    ensure!(!matches!(depth, Dim::Fixed(..0)), "`depth` is {depth}, which is negative");
    site.set_shape(0, with_new_axis(site.shape(0), site.int("axis")?, depth)?);
    Ok(())
}

fn reverse_sequence(site: &mut Site<'_>) -> Result<()> {
    let (input, axes) = (site.shape(0), [site.int("batch_axis")?, site.int("time_axis")?]);
    ensure!(
        matches!(axes, [0, 1] | [1, 0]),
        "`batch_axis` and `time_axis` are {axes:?}, but one must be 0 and the other 1"
    );
    ensure!(input.rank().is_none_or(|rank| rank >= 2), "it needs two axes, not the shape {input}");
    expect_shape("`sequence_lens`", site.shape(1), [input.dim(axes[0])])?;
    same_shape(site)
}

fn tensor_scatter(site: &mut Site<'_>) -> Result<()> {
    site.choice("mode", &[("linear", ()), ("circular", ())])?;
    let (cache, update) = (site.shape(0), site.shape(1));
    let Some(mut dims) = cache.dims().map(Sizes::from) else { return Ok(()) };
    let axis = site.axis(dims.len())?;
    ensure!(axis > 0, "`axis` cannot be the first, which is the batch");
    let mismatch = || error!("the update {update} does not fit the cache {cache} on axis {axis}");
    if (update.dim(axis as i64) - std::mem::take(&mut dims[axis])).is_at_least(1) {
        return Err(mismatch());
    }
    let common = Shape::from(dims).unify(update).map_err(|_| mismatch())?;
    expect_shape("`write_indices`", site.shape(2), [common.dim(0)])?;
    same_shape(site)
}
