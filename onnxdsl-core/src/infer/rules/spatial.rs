//! What the rules for batches of images have in common.

use super::expected::{may_be_single, name};
use crate::infer::{Site, Slide};
use crate::types::Sizes;
use crate::{Dim, Result, Shape, ensure, error};

/// The sizes of an input that must have this rank.
pub(super) fn of_rank(name: &str, shape: &Shape, rank: usize) -> Result<Sizes> {
    ensure!(
        shape.rank().is_none_or(|found| found == rank),
        "{name} must have rank {rank}, not the shape {shape}"
    );
    Ok((0..rank as i64).map(|axis| shape.dim(axis)).collect())
}

/// Fails unless `shape` can be `expected`.
pub(super) fn expect_shape(name: &str, shape: &Shape, expected: impl Into<Shape>) -> Result<Shape> {
    let expected = expected.into();
    (shape.unify(&expected))
        .map_err(|_| error!("{name} must have the shape {expected}, not {shape}"))
}

/// Fails unless an input can hold just one element.
pub(super) fn expect_single(site: &Site<'_>, position: usize) -> Result<()> {
    let (name, shape) = (name(site, position), site.shape(position));
    ensure!(may_be_single(shape), "`{name}` must be one number, not of the shape {shape}");
    Ok(())
}

/// The shape of a batch whose spatial sizes are `resize` of `sizes`, axis by axis.
pub(super) fn slid(
    leading: [Dim; 2],
    slides: &[Slide],
    sizes: &[Dim],
    resize: fn(&Slide, &Dim) -> Result<Dim>,
) -> Result<Shape> {
    let spatial = slides.iter().zip(sizes).map(|(slide, size)| resize(slide, size));
    leading.into_iter().map(Ok).chain(spatial).collect()
}
