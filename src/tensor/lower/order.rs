//! Sorting and searching. NaN comes after every number.

use onnxdsl_core::DataType::I64;
use onnxdsl_core::{Dim, Op, attributes, ensure};

use super::reduce::{ordered, unordered};
use super::{Term, require_same_size, term};
use crate::{Axes, Result};

/// Up to this many on either side, comparing all pairs is faster than sorting.
const FEW: i64 = 32;

/// The `count` greatest or least elements and their positions. Of equal ones, the first comes first.
pub(crate) fn top(x: Term, count: Term, axis: i64, largest: bool) -> [Term; 2] {
    // ONNX's shape inference refuses a constant count of zero.
    if count.value() == Dim::Fixed(0) {
        let none = x.before(axis, count);
        return [none.clone(), none.shape().zeros(I64).stated(&none.known_shape())];
    }
    let attributes = attributes![axis = axis, largest = largest];
    let [values, positions] = Term::outputs(Op::TopK, [x.then(ordered), count], attributes);
    [values.then(|values| unordered(values, x.dtype())), positions]
}

/// The sorted elements, and where each came from.
pub(crate) fn sorted(x: Term, axes: &dyn Axes, descending: bool) -> Result<[Term; 2]> {
    let (x, axis) = x.along(axes)?;
    let both = top(x.clone(), x.length(axis), axis, descending);
    Ok(both.map(|result| result.stated(&x.known_shape())))
}

pub(super) fn has_few_elements(x: &Term) -> bool {
    x.known_shape().element_count().fixed().is_some_and(|count| count <= FEW)
}

pub(super) fn ensure_vector(what: &str, x: &Term) -> Result<()> {
    let shape = x.handle()?.shape();
    ensure!(x.rank()? == 1, "{what} must be a vector, but has the shape {shape}");
    Ok(())
}

/// Which of several equal entries of a table a value goes beside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Left,
    Right,
}

/// For each value, the number of the table's entries that come before it.
pub(crate) fn search(table: Term, values: Term, side: Side) -> Result<Term> {
    ensure_vector("the sorted tensor", &table)?;
    if has_few_elements(&table) || has_few_elements(&values) {
        let is_before = comes_before(&table, &values.unsqueeze([-1]), side);
        return Ok(is_before.cast(I64).reduce(Op::ReduceSum, &-1));
    }
    // A stable sort of both puts each value in its place, where it counts the entries so far.
    let flat = values.flat();
    let (first, second) = if side == Side::Left { (&flat, &table) } else { (&table, &flat) };
    let [_, order] = sorted(Term::concat([first.clone(), second.clone()], 0), &0, false)?;
    let border = first.length(0);
    let is_entry = if side == Side::Left { order.at_least(&border) } else { order.less(&border) };
    let counts = term!(CumSum(is_entry.cast(I64), 0));
    let counts = term!(ScatterElements(&counts, order, &counts));
    let own = if side == Side::Left { counts.before(0, border) } else { counts.onwards(0, border) };
    let own =
        if values.known_shape().rank() == Some(1) { own } else { own.reshape(values.shape()) };
    Ok(own.stated(&values.known_shape()))
}

fn comes_before(entry: &Term, value: &Term, side: Side) -> Term {
    match (side, entry.dtype().is_float()) {
        (Side::Left, false) => entry.less(value),
        (Side::Right, false) => entry.at_most(value),
        (Side::Left, true) => !(entry.at_least(value) | entry.is_nan()),
        (Side::Right, true) => entry.at_most(value) | value.is_nan(),
    }
}

pub(crate) fn interpolate(x: Term, xs: Term, ys: Term) -> Result<Term> {
    ensure_vector("the list of points", &xs)?;
    ensure_vector("the list of their values", &ys)?;
    require_same_size("`interp` needs a value for each point", (&xs, 0), (&ys, 0))?;
    ensure!(xs.dim(0) != Dim::Fixed(0), "`interp` needs at least one point");
    // Outside the points, both neighbours are the nearest one.
    let before = search(xs.clone(), x.clone(), Side::Right)?;
    let (left, right) = ((&before - 1).max(0), before.min(xs.size(0) - 1));
    let (x0, x1) = (xs.gather(&left, 0), xs.gather(&right, 0));
    let (y0, y1) = (ys.gather(left, 0), ys.gather(right, 0));
    let x = x.max(&x0).min(&x1);
    let share = (&x - &x0) / (x1 - &x0);
    // Unlike `y0 + (y1 - y0) * share`, this is right beside an infinite value.
    let between = &y0 * (share.like(1.0) - &share) + &y1 * share;
    Ok((x.equal(x0) | y0.equal(y1) & !x.is_nan()).select(y0, between))
}
