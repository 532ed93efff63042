//! Reductions and extremes with NumPy's defaults, in types that onnxruntime has kernels for.

use onnxdsl_core::{DataType, Op, attributes, bail};

use super::{binary, cast, ensure_distinct};
use crate::trace::{Handle, apply, apply_one};
use crate::{Axes, Result};

/// With no axes nothing is reduced, where ONNX would reduce all.
pub(crate) fn reduce(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    let listed = axes.listed();
    ensure_distinct(&value, listed.as_deref().unwrap_or_default())?;
    match listed {
        Some(listed) if listed.is_empty() => Ok(value),
        listed => apply_one(
            op,
            &mut [Some(value), listed.map(Handle::from)],
            attributes![keepdims = axes.are_kept()],
        ),
    }
}

/// Over no axes, each element is a vector of its own.
pub(crate) fn euclidean(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    if axes.listed().is_some_and(|listed| listed.is_empty()) {
        apply!(Abs(value))
    } else {
        reduce(op, value, axes)
    }
}

/// Integers go through `i64`, so that they wrap: onnxruntime's `i32` sum saturates.
pub(crate) fn accumulate(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    let dtype = value.dtype()?;
    let wide = if dtype.is_integer() { DataType::I64 } else { dtype };
    cast(reduce(op, cast(value, wide)?, axes)?, dtype)
}

pub(crate) fn extreme(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    let dtype = value.dtype()?;
    unordered(reduce(op, ordered(value)?, axes)?, dtype)
}

pub(crate) fn position_of_extreme(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    let (value, axis) = match (axes.listed().as_deref(), axes.are_kept()) {
        (Some(&[axis]), _) => (value, axis),
        (None, false) => (apply!(Reshape(value, vec![-1]))?, 0),
        _ => bail!("a position is along one axis, or with `..` among all elements"),
    };
    apply_one(
        op,
        &mut [Some(ordered(value)?)],
        attributes![axis = axis, keepdims = axes.are_kept()],
    )
}

/// The same order, in a type that can be reduced.
pub(super) fn ordered(value: Handle) -> Result<Handle> {
    match value.dtype()? {
        DataType::I16 | DataType::U16 => cast(value, DataType::I32),
        DataType::U32 => cast(value, DataType::I64),
        DataType::U64 => apply!(Add(cast(value, DataType::I64)?, i64::MIN)),
        _ => Ok(value),
    }
}

/// Undoes [`ordered`].
pub(super) fn unordered(value: Handle, dtype: DataType) -> Result<Handle> {
    match dtype {
        DataType::U64 => cast(apply!(Add(value, i64::MIN))?, dtype),
        _ => cast(value, dtype),
    }
}

/// Through bytes, as onnxruntime fails on an empty `bool` reduction.
pub(crate) fn logical(op: Op, value: Handle, axes: &dyn Axes) -> Result<Handle> {
    cast(reduce(op, cast(value, DataType::U8)?, axes)?, DataType::Bool)
}

/// Min or Max of two operands.
pub(crate) fn pairwise(op: Op, a: Handle, b: Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    let wide = if matches!(dtype, DataType::I16 | DataType::U16) { DataType::I32 } else { dtype };
    cast(binary(op, cast(a, wide)?, cast(b, wide)?)?, dtype)
}
