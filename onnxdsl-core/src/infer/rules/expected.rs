//! The checks of inputs and attributes that several families make.

use crate::infer::Site;
use crate::{Dim, Result, Shape, ensure, error};

/// What the schema calls an input.
pub(super) fn name(site: &Site<'_>, position: usize) -> &'static str {
    site.op.newest().input(position).map_or("", |parameter| parameter.name)
}

/// Whether two inputs are given, of which neither may be without the other.
pub(super) fn expect_together(site: &Site<'_>, positions: [usize; 2]) -> Result<bool> {
    let [has_first, has_second] = positions.map(|at| site.optional_input(at).is_some());
    let [first, second] = positions.map(|at| name(site, at));
    ensure!(has_first == has_second, "`{first}` and `{second}` must be given together");
    Ok(has_first)
}

/// The sizes of an input that must have the shape `expected`, as far as either knows them.
pub(super) fn expect_shape<const N: usize>(
    site: &Site<'_>,
    position: usize,
    expected: [&Dim; N],
) -> Result<[Dim; N]> {
    let (found, expected) = (site.shape(position), expected.map(Dim::clone).into());
    let both = found.unify(&expected).map_err(|_| {
        error!("`{}` must have the shape {expected}, but has {found}", name(site, position))
    })?;
    Ok(std::array::from_fn(|axis| both.dim(axis as i64)))
}

/// The sizes of an input that must have `N` axes.
pub(super) fn expect_rank<const N: usize>(site: &Site<'_>, position: usize) -> Result<[Dim; N]> {
    expect_shape(site, position, [&Dim::Unknown; N])
}

/// Checks that an input can be repeated to fill `target`.
pub(super) fn expect_broadcast(site: &Site<'_>, position: usize, target: &Shape) -> Result<()> {
    let found = site.shape(position);
    let (Some(from), Some(to)) = (found.dims(), target.dims()) else { return Ok(()) };
    let fits = |(size, to): (&Dim, &Dim)| *size == Dim::Fixed(1) || size.unify(to).is_ok();
    ensure!(
        from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(fits),
        "`{}` has the shape {found}, which does not broadcast to {target}",
        name(site, position)
    );
    Ok(())
}

/// Checks that these inputs hold one element. Runtimes accept `[1]` where a scalar is specified.
pub(super) fn expect_scalars(site: &Site<'_>, positions: &[usize]) -> Result<()> {
    for &position in positions {
        let (name, shape) = (name(site, position), site.shape(position));
        ensure!(may_be_all_ones(shape), "`{name}` must be a scalar, but has the shape {shape}");
    }
    Ok(())
}

pub(super) fn may_be_all_ones(shape: &Shape) -> bool {
    shape.dims().unwrap_or_default().iter().all(|size| size.fixed().is_none_or(|size| size == 1))
}

/// Looser than [`may_be_all_ones`]: it takes `[n, 2]`, whose count is not fixed.
pub(super) fn may_be_single(shape: &Shape) -> bool {
    shape.element_count().fixed().is_none_or(|count| count == 1)
}

pub(super) fn expect_vector(shape: &Shape, name: &str) -> Result<()> {
    let fits = shape.rank().is_none_or(|rank| rank == 1);
    ensure!(fits, "`{name}` must be a vector, but has the shape {shape}");
    Ok(())
}

pub(super) fn expect_channels(site: &Site<'_>) -> Result<Dim> {
    let shape = site.shape(0);
    ensure!(
        shape.rank().is_none_or(|rank| rank >= 2),
        "`{}` needs a batch axis and a channel axis, but has the shape {shape}",
        name(site, 0)
    );
    Ok(shape.dim(1))
}

/// An integer attribute that counts something.
pub(super) fn positive(site: &Site<'_>, name: &str) -> Result<i64> {
    let value = site.int(name)?;
    ensure!(value > 0, "attribute `{name}` must be positive, but is {value}");
    Ok(value)
}

/// The size of each of `count` equal parts of `size`.
pub(super) fn share(size: &Dim, count: i64, parts: &str) -> Result<Dim> {
    let divides = size.fixed().is_none_or(|size| size % count == 0);
    ensure!(divides, "the size {size} cannot be split into {count} {parts}");
    Ok(size.exact_div(&count.into()))
}
