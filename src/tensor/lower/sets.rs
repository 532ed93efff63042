//! Distinct elements. onnxruntime's Unique drops NaN, so floats are sorted instead.

use onnxdsl_core::DataType::{self, Bool, I8, I64, U64};
use onnxdsl_core::{Array, Op, attributes};

use super::order::{has_few_elements, sorted};
use super::reduce::{logical, ordered, unordered};
use super::{Term, term};
use crate::Result;

/// Vectors that describe the distinct elements of a flattened tensor, in rising order.
pub(crate) struct Distinct {
    pub(crate) values: Term,
    pub(crate) first_positions: Term,
    /// For each element, which of the values it is.
    pub(crate) inverse: Term,
    pub(crate) counts: Term,
}

/// Each NaN is a value of its own.
pub(crate) fn distinct(x: Term) -> Result<Distinct> {
    let (flat, dtype) = (x.flat(), x.dtype());
    if !dtype.is_float() {
        let keys = match dtype {
            DataType::String | I8 => flat,
            U64 => flat.then(ordered),
            _ => flat.cast(I64),
        };
        let [values, first_positions, inverse, counts] =
            Term::outputs(Op::Unique, [keys], attributes![]);
        let values = values.then(|values| unordered(values, dtype));
        return Ok(Distinct { values, first_positions, inverse, counts });
    }
    let [elements, order] = sorted(flat.widened(), &0, false)?;
    let is_new = !elements.equal(shifted(&elements, elements.like(f64::NAN)));
    let starts = term!(NonZero(&is_new)).squeeze([0]);
    let ends = Term::concat([starts.clone(), elements.shape()], 0).onwards(0, vec![1]);
    let numbers = term!(CumSum(is_new.cast(I64), 0)) - 1;
    Ok(Distinct {
        values: elements.gather(&starts, 0),
        first_positions: order.gather(&starts, 0),
        inverse: term!(ScatterElements(&numbers, order, &numbers)),
        counts: ends - starts,
    })
}

/// The distinct elements, with at most one NaN.
pub(crate) fn unique(x: Term) -> Result<Term> {
    if !x.dtype().is_float() {
        return Ok(distinct(x)?.values);
    }
    let [elements, _] = sorted(x.widened(), &.., false)?;
    let is_repeated = elements.equal(shifted(&elements, elements.like(f64::NAN)));
    let follows_nan = shifted(&elements.is_nan(), Array::scalar(false).into());
    Ok(term!(Compress(elements, !(is_repeated | follows_nan)), axis = 0_i64))
}

/// What stands before each element of a vector.
fn shifted(vector: &Term, first: Term) -> Term {
    let longer = Term::concat([first.unsqueeze([0]), vector.clone()], 0);
    longer.before(0, vec![-1]).stated(&vector.known_shape())
}

pub(crate) fn is_in(x: Term, candidates: Term) -> Result<Term> {
    let candidates = candidates.flat();
    if has_few_elements(&x) || has_few_elements(&candidates) {
        let matches = x.unsqueeze([-1]).equal(candidates);
        return Ok(matches.then(|matches| logical(Op::ReduceMax, matches, &-1)));
    }
    let (border, both) = (candidates.shape(), Term::concat([candidates, x.flat()], 0));
    let numbers = distinct(both.clone())?.inverse;
    let (listed, asked) = (numbers.before(0, &border), numbers.onwards(0, &border));
    let yes = Term::from(Array::scalar(true)).expand(border);
    let is_listed = term!(ScatterElements(both.shape().zeros(Bool), listed, yes));
    Ok(is_listed.gather(asked.reshape(x.shape()), 0).stated(&x.known_shape()))
}
