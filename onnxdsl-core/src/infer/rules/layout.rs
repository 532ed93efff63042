//! Operators that keep every element and change how the elements are arranged.

use super::expected::expect_vector;
use crate::array::{MAX_RANK, distinct_axes, resolve_axes, resolve_axis};
use crate::infer::{Fact, Rule, Site};
use crate::ir::Operation;
use crate::types::Sizes;
use crate::{Arrange, Dim, Dims, Op, Result, Shape, bail, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Concat, concat),
    (Op::Expand, expand),
    (Op::Flatten, flatten),
    (Op::Identity, identity),
    (Op::Reshape, reshape),
    (Op::Squeeze, squeeze),
    (Op::Transpose, transpose),
    (Op::Unsqueeze, unsqueeze),
];

/// The elements of an input that lists sizes or axes, if their number is known.
pub(super) fn list(input: &Fact, name: &str) -> Result<Option<Sizes>> {
    let shape = input.shape();
    expect_vector(shape, name)?;
    let too_long = shape.dim(0).is_at_least(MAX_RANK as i64 + 1);
    ensure!(!too_long, LimitExceeded, "`{name}` is longer than the highest rank, {MAX_RANK}");
    Ok(input.sizes())
}

/// The shape that an input's elements spell out.
pub(super) fn requested_shape(input: &Fact) -> Result<Shape> {
    let shape = list(input, "shape")?.map_or(Shape::UNKNOWN, Shape::from);
    let negative =
        shape.dims().unwrap_or_default().iter().any(|dim| matches!(dim, Dim::Fixed(..0)));
    ensure!(!negative, "the shape {shape} has a negative size");
    Ok(shape)
}

pub(super) fn all_fixed(sizes: &[Dim]) -> Option<smallvec::SmallVec<[i64; 4]>> {
    sizes.iter().map(Dim::fixed).collect()
}

/// `shape` with another size on `axis`.
pub(super) fn with_size(shape: &Shape, axis: i64, size: Dim) -> Result<Shape> {
    let Some(mut dims) = shape.dims().map(Sizes::from) else { return Ok(Shape::UNKNOWN) };
    let axis = resolve_axis(axis, dims.len())?;
    dims[axis] = size;
    Ok(dims.into())
}

/// `shape` with one more axis, which is `axis` of the result.
pub(super) fn with_new_axis(shape: &Shape, axis: i64, size: Dim) -> Result<Shape> {
    let Some(mut dims) = shape.dims().map(Sizes::from) else { return Ok(Shape::UNKNOWN) };
    dims.insert(resolve_axis(axis, dims.len() + 1)?, size);
    Ok(dims.into())
}

fn rearranged(site: &mut Site<'_>, shape: impl Into<Shape>) -> Result<()> {
    site.set_shape(0, shape);
    site.track_unchanged();
    Ok(())
}

fn identity(site: &mut Site<'_>) -> Result<()> {
    site.set(0, site.input(0).clone());
    Ok(())
}

fn reshape(site: &mut Site<'_>) -> Result<()> {
    let Some(requested) = list(site.input(1), "shape")? else {
        return Ok(());
    };
    let (input, allow_zero) = (site.shape(0), site.flag("allowzero"));
    let mismatch = || error!("the shape {input} cannot become {}", Shape::from(&requested[..]));
    let wildcards = requested.iter().filter(|size| **size == Dim::Fixed(-1)).count();
    ensure!(wildcards <= 1, "{}: only one size may be -1", mismatch());
    let mut dims = Sizes::new();
    for (axis, size) in requested.iter().enumerate() {
        dims.push(reshaped_size(size, input, axis, allow_zero).ok_or_else(mismatch)?);
    }

    let count = input.element_count();
    let open: Dims = (0..dims.len()).filter(|&axis| dims[axis] == Dim::Unknown).collect();
    let rest: Dim = dims.iter().filter(|dim| **dim != Dim::Unknown).product();
    let possible = match (&open[..], &count, &rest) {
        ([], Dim::Fixed(_), _) if all_fixed(&dims).is_some() => count == rest,
        ([], ..) => !(&count - &rest).is_at_least(1) && !(&rest - &count).is_at_least(1),
        (_, _, Dim::Fixed(0)) => wildcards == 0,
        (_, Dim::Fixed(count), Dim::Fixed(rest)) => count % rest == 0,
        _ => true,
    };
    if !possible {
        return Err(mismatch());
    }
    // Beside a -1 the other sizes cannot be zero, so the division is sound.
    if let [axis] = open[..]
        && (wildcards == 1 || rest.is_at_least(1))
    {
        dims[axis] = count.exact_div(&rest);
    }
    rearranged(site, dims)
}

/// What one requested size says by itself, or `None` if it is invalid.
fn reshaped_size(size: &Dim, input: &Shape, axis: usize, allow_zero: bool) -> Option<Dim> {
    let beyond_rank = input.rank().is_some_and(|rank| axis >= rank);
    let copied = input.dim(axis as i64);
    // Where a named size is zero, the input's size takes its place.
    let zero_stays = || allow_zero || beyond_rank || copied.exact_div(size) != Dim::Unknown;
    match size {
        Dim::Fixed(..=-2) => None,
        Dim::Fixed(0) if !allow_zero => (!beyond_rank).then_some(copied),
        _ if size.is_at_least(1) || size.is(&copied) || size.is_at_least(0) && zero_stays() => {
            Some(size.clone())
        }
        _ => Some(Dim::Unknown),
    }
}

fn flatten(site: &mut Site<'_>) -> Result<()> {
    let axis = site.int("axis")?;
    let Some(dims) = site.shape(0).dims() else {
        return rearranged(site, Shape::of_rank(2));
    };
    let split =
        if axis == dims.len() as i64 { dims.len() } else { resolve_axis(axis, dims.len())? };
    rearranged(site, [dims[..split].iter().product(), dims[split..].iter().product()])
}

/// The `axes` of Squeeze and Unsqueeze, where runtimes also accept a scalar.
fn axes_list(input: &Fact) -> Result<Option<Sizes>> {
    if input.rank() == Some(0) { Ok(input.sizes()) } else { list(input, "axes") }
}

fn squeeze(site: &mut Site<'_>) -> Result<()> {
    let Some(dims) = site.shape(0).dims() else {
        return Ok(());
    };
    let Some(axes) = site.optional_input(1) else {
        if dims.iter().all(|dim| dim.fixed().is_some() || dim.is_at_least(2)) {
            let kept = dims.iter().filter(|dim| **dim != Dim::Fixed(1));
            return rearranged(site, kept.cloned().collect::<Shape>());
        }
        return Ok(());
    };
    let Some(axes) = axes_list(axes)? else {
        return Ok(());
    };
    let Some(axes) = all_fixed(&axes) else {
        let Some(rank) = dims.len().checked_sub(axes.len()) else {
            bail!("{} axes are too many for rank {}", axes.len(), dims.len());
        };
        return rearranged(site, Shape::of_rank(rank));
    };
    let axes = distinct_axes(&axes, dims.len())?;
    for &axis in &axes {
        let size = &dims[axis];
        ensure!(size.unify(&Dim::Fixed(1)).is_ok(), "axis {axis} has size {size}, not 1");
    }
    let kept = (0..dims.len()).filter(|axis| !axes.contains(axis));
    rearranged(site, kept.map(|axis| dims[axis].clone()).collect::<Shape>())
}

fn unsqueeze(site: &mut Site<'_>) -> Result<()> {
    let (Some(dims), Some(axes)) = (site.shape(0).dims(), axes_list(site.input(1))?) else {
        return Ok(());
    };
    let rank = dims.len() + axes.len();
    let Some(axes) = all_fixed(&axes) else {
        return rearranged(site, Shape::of_rank(rank));
    };
    let mut axes = resolve_axes(&axes, rank)?;
    axes.arrange();
    let mut dims = Sizes::from(dims);
    axes.into_iter().for_each(|axis| dims.insert(axis, Dim::Fixed(1)));
    rearranged(site, dims)
}

fn transpose(site: &mut Site<'_>) -> Result<()> {
    let input = site.shape(0);
    if let Some(rank) = input.rank().or(site.optional_ints("perm").map(<[i64]>::len)) {
        let order = transpose_order(site, rank)?;
        site.set_shape(0, order.iter().map(|&axis| input.dim(axis as i64)).collect::<Shape>());
        site.track(|site, _| site.input(0).tracked_through(|view| view.permuted(&order).ok()));
    }
    Ok(())
}

/// For each axis of Transpose's output, the axis of its input.
pub fn transpose_order(operation: &Operation<'_>, rank: usize) -> Result<Dims> {
    let Some(perm) = operation.optional_ints("perm") else {
        return Ok((0..rank).rev().collect());
    };
    ensure!(
        perm.len() == rank && rank <= MAX_RANK && (0..rank as i64).all(|axis| perm.contains(&axis)),
        "`perm` is {perm:?}, which is not an order of {rank} axes"
    );
    Ok(perm.iter().map(|&axis| axis as usize).collect())
}

fn expand(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, site.shape(0).broadcast(&requested_shape(site.input(1))?)?);
    site.track(|site, dims| site.input(0).tracked_as(dims));
    Ok(())
}

fn concat(site: &mut Site<'_>) -> Result<()> {
    let Some(first) = site.inputs().find_map(|input| input.shape().dims()) else {
        return Ok(());
    };
    let axis = site.axis(first.len())?;
    let mut dims = Sizes::from(first);
    dims[axis] = Dim::Fixed(0);
    for shape in site.inputs().map(Fact::shape) {
        let mismatch = || {
            error!(
                "the shapes {} and {shape} cannot be joined along axis {axis}",
                Shape::from(first)
            )
        };
        ensure!(shape.rank().is_none_or(|rank| rank == first.len()), "{}", mismatch());
        for (position, dim) in dims.iter_mut().enumerate() {
            let size = shape.dim(position as i64);
            *dim = if position == axis {
                size + &*dim
            } else {
                dim.unify(&size).map_err(|_| mismatch())?
            };
        }
    }
    site.set_shape(0, dims);
    site.track(|site, dims| {
        let parts: Vec<Sizes> = site.inputs().map(Fact::tracked).collect::<Option<_>>()?;
        dims[..axis].iter().all(|&size| size == 1).then(|| parts.into_iter().flatten().collect())
    });
    Ok(())
}
