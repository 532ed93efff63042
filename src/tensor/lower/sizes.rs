//! Sizes as tensors. Those that are fixed come out as constants.

use std::ops::Range;

use onnxdsl_core::{DataType, Dim, ensure};

use crate::Result;
use crate::trace::{Handle, apply};

/// Every size, as a vector.
pub(crate) fn shape(value: &Handle) -> Result<Handle> {
    // onnxruntime has no Shape for the types that share a byte, and drops a Cast that comes
    // right before one.
    let is_packed = matches!(value.dtype()?.bits(), Some(..8));
    if is_packed && value.constant().is_none() {
        return apply!(Shape(apply!(Neg(super::cast(value.clone(), DataType::I8)?))?));
    }
    apply!(Shape(value))
}

/// The size of one axis, as a scalar.
pub(crate) fn size(value: &Handle, axis: i64) -> Result<Handle> {
    if let Some(rank) = value.rank() {
        onnxdsl_core::array::resolve_axis(axis, rank)?;
    }
    apply!(Gather(shape(value)?, axis))
}

/// The sizes of some neighbouring axes, as a vector. The range may reach past the rank.
pub(crate) fn sizes(value: &Handle, axes: Range<usize>) -> Result<Handle> {
    let to_the_end = axes.end >= value.rank().unwrap_or(usize::MAX);
    match (axes.start as i64, to_the_end) {
        (0, true) => apply!(Shape(value)),
        (0, false) => apply!(Shape(value), end = axes.end as i64),
        (start, true) => apply!(Shape(value), start = start),
        (start, false) => apply!(Shape(value), start = start, end = axes.end as i64),
    }
}

/// Reshapes so that a zero is a size, not ONNX's "copy this size from the input".
pub(crate) fn reshape(value: Handle, sizes: Handle) -> Result<Handle> {
    let never_zero = |size: &Dim| size.is_at_least(1) || *size == Dim::Fixed(-1);
    if sizes.fact().sizes().is_some_and(|sizes| sizes.iter().all(never_zero)) {
        apply!(Reshape(value, sizes))
    } else {
        apply!(Reshape(value, sizes), allowzero = true)
    }
}

/// Emits nothing if the value is proven to have these sizes.
pub(crate) fn expand(value: Handle, sizes: &Handle) -> Result<Handle> {
    let (shape, wanted) = (value.shape(), sizes.fact().sizes());
    let matches = shape.dims().zip(wanted).is_some_and(|(dims, wanted)| {
        dims.len() == wanted.len() && dims.iter().zip(&wanted).all(|(dim, wanted)| dim.is(wanted))
    });
    if matches {
        return Ok(value);
    }
    let expanded = apply!(Expand(&value, sizes))?;
    // onnxruntime's optimiser takes an Expand from 1 to a constant 0 for one that does nothing.
    match expanded.shape().to_fixed().filter(|dims| dims.contains(&0)) {
        Some(dims) => Ok(onnxdsl_core::Array::zeros(value.dtype()?, &dims)?.into()),
        None => Ok(expanded),
    }
}

/// A scalar as a vector of one element.
pub(crate) fn as_vector(scalar: Handle, what: &str) -> Result<Handle> {
    let Some(rank) = scalar.rank() else {
        return apply!(Reshape(scalar, vec![1]));
    };
    ensure!(rank == 0, "{what} must be a scalar, but has the shape {}", scalar.shape());
    apply!(Unsqueeze(scalar, vec![0]))
}
