//! Reductions along axes.

use super::arithmetic::ordered;
use crate::array::distinct_axes;
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{Arrange, Dim, Dims, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::ArgMax, position),
    (Op::ArgMin, position),
    (Op::ReduceL1, plain),
    (Op::ReduceL2, plain),
    (Op::ReduceLogSum, plain),
    (Op::ReduceLogSumExp, plain),
    (Op::ReduceMax, |site| on_sizes(site, |a, b| ordered(a, b).1)),
    (Op::ReduceMean, plain),
    (Op::ReduceMin, |site| on_sizes(site, |a, b| ordered(a, b).0)),
    (Op::ReduceProd, |site| on_sizes(site, |a, b| a * b)),
    (Op::ReduceSum, |site| on_sizes(site, |a, b| a + b)),
    (Op::ReduceSumSquare, plain),
];

/// The axes that a reduction removes, given its input `axes`. An omitted list is an empty one.
pub fn reduced_axes(operation: &Operation<'_>, axes: &[i64], rank: usize) -> Result<Dims> {
    if axes.is_empty() && !operation.flag("noop_with_empty_axes") {
        return Ok((0..rank).collect());
    }
    distinct_axes(axes, rank)
}

fn plain(site: &mut Site<'_>) -> Result<()> {
    reduce(site).map(drop)
}

/// Sets the shape, and gives the reduced axes if they are known.
fn reduce(site: &mut Site<'_>) -> Result<Option<Dims>> {
    let (shape, list) = (site.shape(0), site.shape(1));
    ensure!(
        list.rank().is_none_or(|rank| rank <= 1),
        "`axes` must be a list, but has the shape {list}"
    );
    let count = site.optional_input(1).map_or(Some(0), |_| list.element_count().fixed());
    let keeps = site.flag("keepdims");
    let Some(rank) = shape.rank() else {
        if count == Some(0) && !keeps && !site.flag("noop_with_empty_axes") {
            site.set_shape(0, Shape::scalar());
        }
        return Ok(None);
    };
    let given = if count == Some(0) { Some(Vec::new()) } else { site.input(1).ints() };
    let axes = match (given, count) {
        (Some(given), _) => reduced_axes(site, &given, rank)?,
        (None, Some(count)) if count >= rank as i64 => {
            ensure!(count == rank as i64, "{count} axes are too many for the shape {shape}");
            (0..rank).collect()
        }
        (None, count) => {
            if keeps {
                site.set_shape(0, shape.map(|size| size.join(&Dim::Fixed(1))));
            } else if let Some(count) = count.and_then(|count| usize::try_from(count).ok()) {
                site.set_shape(0, Shape::of_rank(rank - count));
            }
            return Ok(None);
        }
    };
    remove_axes(site, &axes);
    Ok(Some(axes))
}

fn remove_axes(site: &mut Site<'_>, axes: &[usize]) {
    let remnant = site.flag("keepdims").then_some(Dim::Fixed(1));
    let sizes = site.shape(0).dims().unwrap_or_default().iter().enumerate();
    let remaining = |(axis, size): (_, &Dim)| {
        if axes.contains(&axis) { remnant.clone() } else { Some(size.clone()) }
    };
    site.set_shape(0, sizes.filter_map(remaining).collect::<Shape>());
}

/// [`reduce`], where `f` says what the operator makes of two sizes.
fn on_sizes(site: &mut Site<'_>, f: fn(&Dim, &Dim) -> Dim) -> Result<()> {
    let Some(axes) = reduce(site)? else { return Ok(()) };
    site.track(|site, dims| {
        let mut order: Dims = (0..site.input(0).rank()?).collect();
        order.arrange_by_key(|axis| axes.contains(axis));
        let sizes = site.input(0).tracked_through(|view| view.permuted(&order).ok())?;
        let len = sizes.len().checked_div(dims.iter().product()).filter(|&len| len > 0)?;
        sizes.chunks(len).map(|row| row.iter().cloned().reduce(|a, b| f(&a, &b))).collect()
    });
    Ok(())
}

fn position(site: &mut Site<'_>) -> Result<()> {
    let shape = site.shape(0);
    let Some(dims) = shape.dims() else { return Ok(()) };
    let axis = site.axis(dims.len())?;
    ensure!(dims[axis].fixed() != Some(0), "axis {axis} of {shape} has no elements to choose from");
    remove_axes(site, &[axis]);
    Ok(())
}
