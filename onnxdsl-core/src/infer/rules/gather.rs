//! Reads through tensors of indices.

use crate::array::resolve_index;
use crate::infer::{Fact, Rule, Site};
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::Gather, gather), (Op::GatherElements, gather_elements), (Op::GatherND, gather_nd)];

/// Checks constant indices, which address in turn the axes from `first_axis` on, of these `sizes`.
pub(super) fn check_indices(indices: &Fact, first_axis: usize, sizes: &[Dim]) -> Result<()> {
    let axes = (first_axis..).zip(sizes).cycle();
    for (index, (axis, size)) in indices.ints().unwrap_or_default().into_iter().zip(axes) {
        if let Some(size) = size.fixed() {
            resolve_index(index, axis, size as usize)?;
        }
    }
    Ok(())
}

/// Checks the data and indices of GatherElements and ScatterElements.
pub(super) fn check_element_indices(site: &Site<'_>) -> Result<()> {
    let (data, indices) = (site.shape(0), site.shape(1));
    let Some(dims) = data.dims() else {
        return Ok(());
    };
    let axis = site.axis(dims.len())?;
    ensure!(
        indices.rank().is_none_or(|rank| rank == dims.len()),
        "the data {data} and the indices {indices} must have one rank"
    );
    for (other, size) in dims.iter().enumerate().filter(|(other, _)| *other != axis) {
        ensure!(
            !(indices.dim(other as i64) - size).is_at_least(1),
            "the indices {indices} are larger than the data {data} along axis {other}"
        );
    }
    check_indices(site.input(1), axis, &dims[axis..=axis])
}

/// Checks the data and indices of GatherND and ScatterND, and gives the shape that they address.
pub(super) fn addressed_shape(site: &Site<'_>, batch_rank: usize) -> Result<Shape> {
    let (data, indices) = (site.shape(0), site.shape(1));
    ensure!(indices.rank() != Some(0), "the indices cannot be a scalar");
    let (Some(dims), Some([outer @ .., depth])) = (data.dims(), indices.dims()) else {
        return Ok(Shape::UNKNOWN);
    };
    ensure!(
        batch_rank <= outer.len().min(dims.len())
            && dims[..batch_rank].iter().zip(outer).all(|(a, b)| a.unify(b).is_ok()),
        "the data {data} and the indices {indices} do not share {batch_rank} batch axes"
    );
    let Some(depth) = depth.fixed() else {
        return Ok(Shape::UNKNOWN);
    };
    let dims = &dims[batch_rank..];
    let available = dims.len();
    ensure!(
        depth <= available as i64,
        "each index has {depth} coordinates, but only {available} axes can be indexed"
    );
    let (indexed, inner) = dims.split_at(depth as usize);
    check_indices(site.input(1), batch_rank, indexed)?;
    Ok(outer.iter().chain(inner).cloned().collect())
}

fn gather(site: &mut Site<'_>) -> Result<()> {
    let Some(dims) = site.shape(0).dims() else {
        return Ok(());
    };
    let axis = site.axis(dims.len())?;
    check_indices(site.input(1), axis, &dims[axis..=axis])?;
    if let Some(indices) = site.shape(1).dims() {
        let parts = [&dims[..axis], indices, &dims[axis + 1..]];
        site.set_shape(0, parts.into_iter().flatten().cloned().collect::<Shape>());
    }
    site.track(|site, _| {
        let sizes = site.input(0).tracked().filter(|_| dims.len() == 1)?;
        let pick = |index| Some(sizes[resolve_index(index, 0, sizes.len()).ok()?].clone());
        site.input(1).ints()?.into_iter().map(pick).collect()
    });
    Ok(())
}

fn gather_elements(site: &mut Site<'_>) -> Result<()> {
    check_element_indices(site)?;
    site.set_shape(0, site.shape(1));
    Ok(())
}

fn gather_nd(site: &mut Site<'_>) -> Result<()> {
    let batch_rank = site.int("batch_dims")?;
    ensure!(batch_rank >= 0, "attribute `batch_dims` is {batch_rank}, which is negative");
    site.set_shape(0, addressed_shape(site, batch_rank as usize)?);
    Ok(())
}
