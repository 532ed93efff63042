//! Whole tensors compared in a graph. Each answer is a scalar.

use onnxdsl_core::Op;

use super::{reduce, sizes};
use crate::Result;
use crate::trace::{Handle, emit};

/// Whether every element is true.
pub(crate) fn all(truths: Handle) -> Result<Handle> {
    match truths.rank() {
        Some(0) => Ok(truths),
        _ => reduce::logical(Op::ReduceMin, truths, &..),
    }
}

/// Whether the shapes are equal, and whether the elements are. Neither fails if the shapes differ.
pub(crate) fn same_shape_then_values(a: Handle, b: Handle) -> Result<Vec<Handle>> {
    let (own, other) = (a.shape(), b.shape());
    let are_proven = own.dims().zip(other.dims()).is_some_and(|(own, other)| {
        own.len() == other.len() && own.iter().zip(other).all(|(own, other)| own.is(other))
    });
    if are_proven {
        return Ok(vec![all(emit!(Equal(a, b))?)?]);
    }
    let flat = |value| emit!(Reshape(value, vec![-1]));
    let shapes = same_vectors(sizes::shape(&a)?, sizes::shape(&b)?)?;
    Ok(vec![shapes, same_vectors(flat(a)?, flat(b)?)?])
}

/// Whether the shapes differ, or any element does.
pub(crate) fn differ(a: Handle, b: Handle) -> Result<Handle> {
    let mut answers = same_shape_then_values(a, b)?.into_iter();
    let first = answers.next().expect("there is one for the values");
    emit!(Not(answers.try_fold(first, |both, next| emit!(And(both, next)))?))
}

fn same_vectors(a: Handle, b: Handle) -> Result<Handle> {
    let (own, other) = (emit!(Shape(&a))?, emit!(Shape(&b))?);
    let shared = emit!(Min(&own, &other))?;
    let start = |vector| emit!(Slice(vector, vec![0], &shared));
    emit!(And(all(emit!(Equal(own, other))?)?, all(emit!(Equal(start(a)?, start(b)?))?)?))
}
