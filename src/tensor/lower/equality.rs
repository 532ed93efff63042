//! Whole tensors compared in a graph. Each answer is a scalar.

use onnxdsl_core::Op;

use super::{reduce, sizes};
use crate::Result;
use crate::trace::{Handle, apply};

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
        return Ok(vec![all(apply!(Equal(a, b))?)?]);
    }
    let flat = |value| apply!(Reshape(value, vec![-1]));
    let shapes = same_vectors(sizes::shape(&a)?, sizes::shape(&b)?)?;
    Ok(vec![shapes, same_vectors(flat(a)?, flat(b)?)?])
}

/// Whether the shapes differ, or any element does.
pub(crate) fn differ(a: Handle, b: Handle) -> Result<Handle> {
    let mut answers = same_shape_then_values(a, b)?.into_iter();
    let first = answers.next().expect("there is one for the values");
    apply!(Not(answers.try_fold(first, |both, next| apply!(And(both, next)))?))
}

fn same_vectors(a: Handle, b: Handle) -> Result<Handle> {
    let (own, other) = (apply!(Shape(&a))?, apply!(Shape(&b))?);
    let shared = apply!(Min(&own, &other))?;
    let start = |vector| apply!(Slice(vector, vec![0], &shared));
    apply!(And(all(apply!(Equal(own, other))?)?, all(apply!(Equal(start(a)?, start(b)?))?)?))
}
