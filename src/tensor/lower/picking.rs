//! Positions: elements read and written at them, and tensors that mark or count them.

use onnxdsl_core::DataType::{self, Bool, F32, I32, I64, U8};
use onnxdsl_core::{Array, Dim, Op, ensure};

use super::order::ensure_vector;
use super::{Term, require, require_at_least, require_same_size, term};
use crate::index::to_i64;
use crate::{KeepDims, Result};

/// `x`, broadcast against `other` on every axis but `axis`.
fn beside(x: &Term, other: &Term, axis: i64) -> Result<Term> {
    let (rank, skipped) = (x.rank()?, x.axis(axis)? as i64);
    ensure!(
        other.rank()? == rank,
        "the positions need the rank of the tensor, but the shapes are {} and {}",
        x.known_shape(),
        other.known_shape()
    );
    let fits = |at: i64| other.dim(at) == Dim::Fixed(1) || x.dim(at).is(&other.dim(at));
    match (0..rank as i64).all(|at| at == skipped || fits(at)) {
        true => Ok(x.clone()),
        false => Ok(x.expand(other.shape_with(axis, 1)?)),
    }
}

pub(crate) fn take_along_axis(x: Term, positions: Term, axis: i64) -> Result<Term> {
    let (wide, positions) = (beside(&x, &positions, axis)?, beside(&positions, &x, axis)?);
    Ok(term!(GatherElements(wide, positions.then(to_i64)), axis = axis))
}

pub(crate) fn put_along_axis(x: Term, positions: Term, values: Term, axis: i64) -> Result<Term> {
    let positions = beside(&positions, &x, axis)?.then(to_i64);
    let values = values.expand(positions.shape());
    Ok(term!(ScatterElements(x, positions, values), axis = axis))
}

/// Whether each element is not zero.
pub(crate) fn truth(x: &Term) -> Result<Term> {
    ensure!(
        x.dtype() != DataType::String,
        "a string is neither zero nor nonzero; compare it first"
    );
    Ok(x.cast(Bool))
}

pub(crate) fn nonzero(x: Term) -> Result<Term> {
    ensure!(x.known_shape().rank() != Some(0), "a scalar has no positions; `unsqueeze` it first");
    Ok(term!(NonZero(if matches!(x.dtype(), F32 | I32 | I64 | U8) { x } else { truth(&x)? })))
}

pub(crate) fn one_hot(classes: Term, count: Term, dtype: DataType) -> Result<Term> {
    if classes.known_shape().rank() == Some(0) {
        return Ok(one_hot(classes.unsqueeze([0]), count, dtype)?.squeeze([0]));
    }
    let off_and_on = Array::vector([0_i64, 1]).cast(if dtype == F32 { F32 } else { I64 })?;
    Ok(term!(OneHot(classes.then(to_i64), count, off_and_on)))
}

/// Without `weights`, each element counts as one.
pub(crate) fn bincount(x: Term, weights: Option<Term>, least: Term) -> Result<Term> {
    ensure_vector("what `bincount` counts", &x)?;
    let bins = x.then(to_i64);
    require_at_least("the least length of a `bincount` cannot be negative", &least, 0)?;
    if !x.dtype().is_unsigned() {
        require("`bincount` cannot count a negative number", || bins.at_least(0))?;
    }
    let weights = match weights {
        Some(weights) => {
            ensure_vector("the list of weights", &weights)?;
            require_same_size(
                "`bincount` needs a weight for each element",
                (&x, 0),
                (&weights, 0),
            )?;
            weights.widened()
        }
        None => Term::from(1).expand(x.shape()),
    };
    let length = (bins.reduce(Op::ReduceMax, &KeepDims(0)) + 1).max(least);
    Ok(term!(ScatterElements(length.zeros(weights.dtype()), bins, weights), reduction = "add"))
}
