//! Spread, quantiles and running totals.

use onnxdsl_core::DataType::{F64, I32, I64};
use onnxdsl_core::array::resolve_axes;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Op, ensure};

use super::elementary::Limits;
use super::order::sorted;
use super::repeating::each_axis;
use super::{Term, require, term};
use crate::{Axes, Result};

/// The same axes, kept with size 1.
struct Kept<'a>(&'a dyn Axes);

impl Axes for Kept<'_> {
    fn listed(&self) -> Option<Vec<i64>> {
        self.0.listed()
    }

    fn are_kept(&self) -> bool {
        true
    }
}

/// Narrow and unsigned integers go through `i64`, and wrap on the way back.
pub(crate) fn cumulative(op: Op, x: Term, axes: &dyn Axes) -> Result<Term> {
    let (x, axis) = x.along(axes)?;
    let x = if x.dtype().is_integer() && x.dtype() != I32 { x.cast(I64) } else { x.widened() };
    Ok(Term::of(op, [x, axis.into()], Attributes::NONE))
}

/// NaN where one is among the reduced elements, and else zero. onnxruntime's extremes pass over NaN.
pub(super) fn nan_if_any(x: &Term, axes: &dyn Axes) -> Term {
    x.is_nan().select(x, 0.0).reduce(Op::ReduceSum, axes)
}

pub(crate) fn differences(x: Term, axis: i64) -> Term {
    x.onwards(axis, vec![1]) - x.before(axis, vec![-1])
}

/// The number of elements that a reduction makes one of.
fn count(x: &Term, axes: &dyn Axes) -> Term {
    let Some(listed) = axes.listed() else { return term!(Size(x)) };
    listed.into_iter().map(|axis| x.size(axis)).reduce(|a, b| a * b).unwrap_or(1.into())
}

/// A sum and a division, since onnxruntime's mean of nothing is 0.
pub(crate) fn variance(x: Term, correction: f64, axes: &dyn Axes) -> Term {
    let deviations = &x - x.reduce(Op::ReduceMean, &Kept(axes));
    let mut divisor = count(&x, axes).cast(x.dtype());
    if correction != 0.0 {
        divisor = (divisor - correction).max(0.0);
    }
    deviations.reduce(Op::ReduceSumSquare, axes) / divisor
}

/// onnxruntime's ReduceLogSumExp underflows in a row that starts with minus infinity.
pub(crate) fn logsumexp(x: Term, axes: &dyn Axes) -> Term {
    let limit = Limits::of(x.dtype()).greatest;
    let peak = term!(Clip(x.reduce(Op::ReduceMax, &Kept(axes)), x.like(-limit), x.like(limit)));
    let kept = (x - &peak).exp().reduce(Op::ReduceSum, &Kept(axes)).log() + peak;
    match axes.listed() {
        _ if axes.are_kept() => kept,
        Some(listed) => kept.squeeze(listed),
        None => kept.reshape(Vec::new()),
    }
}

/// The elements that a reduction makes one of, sorted along one axis.
struct Ranked {
    sorted: Term,
    axis: i64,
    count: Term,
    /// Where the reduced axes return, counted from the end.
    kept: Vec<i64>,
}

impl Ranked {
    /// With `leads`, the axis is the first.
    fn of(x: Term, axes: &dyn Axes, leads: bool) -> Result<Self> {
        let (lanes, axis) = match axes.listed().as_deref() {
            None => (x.flat(), 0),
            Some(&[axis]) if leads => (x.move_axis(axis, 0)?, 0),
            Some(&[axis]) => (x.clone(), x.axis(axis)? as i64),
            Some(several) => {
                let (rank, reduced) = (x.rank()?, resolve_axes(several, x.rank()?)?);
                let others = (0..rank).filter(|axis| !reduced.contains(axis));
                let sizes = [count(&x, axes).listed("a size")];
                let sizes = sizes.into_iter().chain(others.clone().map(|it| x.length(it as i64)));
                let sizes = Term::concat(sizes, 0);
                (x.transpose(reduced.iter().copied().chain(others)).reshape(sizes), 0)
            }
        };
        let [mut sorted, _] = sorted(lanes.clone(), &axis, false)?;
        if !lanes.dim(axis).is_at_least(1) {
            // No elements give NaN. Positions count from the end, so it is in nobody else's way.
            let spare = x.like(f64::NAN).expand(lanes.shape_with(axis, 1)?);
            let longer = lanes.known_shape_with(axis, lanes.dim(axis) + 1);
            sorted = Term::concat([spare, sorted], axis).stated(&longer);
        }
        let mut kept = Vec::new();
        if axes.are_kept() {
            let rank = x.rank()? as i64;
            kept.extend(each_axis(&x, axes)?.into_iter().map(|axis| axis.rem_euclid(rank) - rank));
        }
        Ok(Self { sorted, axis, count: lanes.size(axis), kept })
    }

    fn at(&self, position: Term) -> Term {
        self.sorted.gather(position - &self.count, self.axis)
    }

    /// NaN is sorted to the end, and makes the result NaN.
    fn finish(self, result: Term) -> Term {
        let last = self.sorted.gather(-1, self.axis);
        last.is_nan().select(&last, result).unsqueeze(self.kept)
    }
}

pub(crate) fn median(x: Term, axes: &dyn Axes) -> Result<Term> {
    let ranked = Ranked::of(x, axes, false)?;
    let upper = ranked.at(&ranked.count / 2);
    let middle = match ranked.count.value().fixed() {
        Some(count) if count % 2 == 1 => upper,
        _ => ranked.at((&ranked.count - 1) / 2) * 0.5 + upper * 0.5,
    };
    Ok(ranked.finish(middle))
}

pub(crate) fn quantile(x: Term, shares: Term, axes: &dyn Axes) -> Result<Term> {
    let is_list = shares.handle()?.known_rank("the quantile")? > 0;
    ensure!(
        shares.rank()? <= 1,
        "a quantile is a scalar or a vector, not {}",
        shares.known_shape()
    );
    require("a quantile must lie between 0 and 1", || shares.at_least(0.0) & shares.at_most(1.0))?;
    let ranked = Ranked::of(x.clone(), axes, is_list)?;
    let last = &ranked.count - 1;
    let position = shares.cast(F64) * last.cast(F64);
    let below = term!(Floor(&position)).cast(I64);
    let above = (&below + 1).min(last);
    // As NumPy does, this starts from the nearer neighbour, so that both ends are exact.
    let is_nearer_above = (&position - below.cast(F64)).at_least(0.5);
    let nearer = is_nearer_above.select(&above, &below);
    let mut offset = (position - nearer.cast(F64)).cast(x.dtype());
    if is_list {
        offset = offset.unsqueeze(1..ranked.sorted.rank()? as i64);
    }
    let result = ranked.at(nearer) + (ranked.at(above) - ranked.at(below)) * offset;
    Ok(ranked.finish(result))
}
