//! The same elements in another order, or several times.

use onnxdsl_core::array::resolve_axes;
use onnxdsl_core::{Dim, Op, ensure, error};

use super::order::{Side, search};
use super::{Term, require, require_at_least, term};
use crate::{Axes, Result};

/// Each of `axes`, where `..` is each axis of `x`.
pub(super) fn each_axis(x: &Term, axes: &dyn Axes) -> Result<Vec<i64>> {
    axes.listed().map_or_else(|| Ok((0..x.rank()? as i64).collect()), Ok)
}

pub(crate) fn flip(x: Term, axes: &dyn Axes) -> Result<Term> {
    let axes = each_axis(&x, axes)?;
    x.known_shape().rank().map(|rank| resolve_axes(&axes, rank)).transpose()?;
    let each = |number: i64| vec![number; axes.len()];
    Ok(match axes.is_empty() {
        true => x,
        false => term!(Slice(&x, each(-1), each(i64::MIN), axes.clone(), each(-1)))
            .stated(&x.known_shape()),
    })
}

pub(crate) fn roll(x: Term, shifts: Term, axes: &dyn Axes) -> Result<Term> {
    let Some(axes) = axes.listed() else {
        return Ok(roll(x.flat(), shifts, &0)?.reshape(x.shape()).stated(&x.known_shape()));
    };
    let shape = shifts.handle()?.shape();
    let is_list = shape.rank().is_some_and(|rank| rank > 0);
    ensure!(
        !is_list || shape.dims() == Some(&[Dim::Fixed(axes.len() as i64)]),
        "`roll` takes one shift, or a list with one for each of its {} axes, not the shape {shape}",
        axes.len()
    );
    let shift = |at: i64| if is_list { shifts.gather(at, 0) } else { shifts.clone() };
    Ok((0..).zip(axes).fold(x, |x, (at, axis)| roll_along(x, shift(at), axis)))
}

pub(super) fn roll_along(x: Term, shift: Term, axis: i64) -> Term {
    // A slice stops at the end of the axis, so a shift that goes round must be reduced first.
    let stays_within = |shift: &i64| {
        shift.checked_abs().is_some_and(|far| far <= 1 || x.dim(axis).is_at_least(far))
    };
    let cut = match shift.value().fixed().filter(stays_within) {
        Some(shift) => Term::from(vec![-shift]),
        None => {
            let length = x.length(axis);
            &length - shift.listed("a shift") % length.max(1)
        }
    };
    Term::concat([x.onwards(axis, &cut), x.before(axis, cut)], axis).stated(&x.known_shape())
}

/// As in NumPy, the shorter of the shape and the counts gets leading ones.
pub(crate) fn tile(x: Term, counts: Term) -> Result<Term> {
    let given = counts.dim(0).fixed().ok_or_else(|| error!("the number of counts is unknown"))?;
    require_at_least("a tensor cannot be repeated a negative number of times", &counts, 0)?;
    let rank = x.rank()? as i64;
    let ones = (rank > given).then(|| Term::from(vec![1; (rank - given) as usize]));
    let counts = Term::concat(ones.into_iter().chain([counts]), 0);
    Ok(if rank.max(given) == 0 { x } else { term!(Tile(x.unsqueeze(0..given - rank), counts)) })
}

pub(crate) fn repeat(x: Term, counts: Term, axes: &dyn Axes) -> Result<Term> {
    let (x, axis) = x.along(axes)?;
    let (rank, position) = (x.rank()?, x.axis(axis)?);
    require_at_least("an element cannot be repeated a negative number of times", &counts, 0)?;
    if counts.handle()?.known_rank("the counts")? == 0 {
        let factors = |before: usize| {
            let ones = |count| (count > 0).then(|| Term::from(vec![1; count]));
            let parts = [ones(before), Some(counts.listed("a count")), ones(rank - position - 1)];
            Term::concat(parts.into_iter().flatten(), 0)
        };
        let copies = term!(Tile(x.unsqueeze([position as i64 + 1]), factors(position + 1)));
        return Ok(copies.reshape(x.shape() * factors(position)));
    }
    ensure!(
        counts.rank()? == 1,
        "the counts are a scalar or a vector, not {}",
        counts.known_shape()
    );
    let (own, length) = (counts.dim(0), x.length(axis));
    if own != Dim::Fixed(1) && !own.is(&x.dim(axis)) {
        let fit = || counts.length(0).equal(&length) | counts.length(0).equal(1);
        require("`repeat` needs one count, or one for each element along the axis", fit)?;
    }
    let counts = counts.expand(length);
    let total = counts.reduce(Op::ReduceSum, &..);
    Ok(x.gather(search(term!(CumSum(counts, 0)), total.count_up(), Side::Right)?, axis))
}

/// Unlike Expand, this lets only the tensor grow.
pub(crate) fn broadcast_to(x: Term, sizes: Term) -> Result<Term> {
    let (wanted, shape) = (sizes.dim(0).fixed(), x.handle()?.shape());
    ensure!(
        wanted.zip(shape.rank()).is_none_or(|(wanted, rank)| rank as i64 <= wanted),
        "the shape {shape} cannot be broadcast to fewer axes"
    );
    let expanded = x.expand(&sizes);
    let (got, wanted) = (expanded.known_shape(), sizes.handle()?.fact().sizes());
    let may_be_one = |size: &Dim| !size.is_at_least(2);
    let has_grown = |(axis, size): (i64, &Dim)| {
        may_be_one(size) && !got.dim(axis).is(size) && shape.dim(axis) != Dim::Fixed(1)
    };
    let axes = (1..).map(|from_end: i64| -from_end);
    if wanted.is_none_or(|wanted| axes.zip(wanted.iter().rev()).any(has_grown)) {
        let message = format_args!("the shape {shape} cannot be broadcast to these sizes");
        require(message, || expanded.shape().equal(&sizes))?;
    }
    Ok(expanded)
}

/// Each of `parts`, flattened, along the axis that `axes` gives for it.
pub(crate) fn grid(parts: Vec<Term>, axes: Vec<i64>) -> Vec<Term> {
    let parts: Vec<_> = parts.iter().map(Term::flat).collect();
    // Swapping two axes is its own inverse.
    let sizes = Term::concat(axes.iter().map(|&axis| parts[axis as usize].shape()), 0);
    let others = |axis| (0..axes.len() as i64).filter(move |&other| other != axis);
    parts
        .iter()
        .zip(&axes)
        .map(|(part, &axis)| part.unsqueeze(others(axis)).expand(&sizes))
        .collect()
}

/// Window `k` takes the place of position `k * step`, and its elements go on a new last axis.
pub(crate) fn sliding_windows(x: Term, size: Term, step: Term, axis: i64) -> Result<Term> {
    require_at_least("a window cannot have a negative size", &size, 0)?;
    require_at_least("the step between windows must be positive", &step, 1)?;
    let starts = x.size(axis) - (&size - 1);
    require_at_least("the window is larger than the axis that it slides along", &starts, 1)?;
    let picks = term!(Range(0, starts, step)).unsqueeze([1]) + size.count_up();
    match axis {
        -1 => Ok(x.gather(picks, axis)),
        _ => x.gather(picks, axis).move_axis(x.axis(axis)? as i64 + 1, -1),
    }
}

pub(crate) fn unstack(x: Term, count: usize, axis: i64) -> Result<Vec<Term>> {
    let message =
        format_args!("`unstack` is asked for {count} parts, which is not the axis's size");
    require(message, || x.size(axis).equal(count as i64))?;
    Ok((0..count as i64).map(|position| x.gather(position, axis)).collect())
}
