//! Tensors that are described by a few numbers, and stay that small in a file.

use onnxdsl_core::element::{Complex32, Complex64, Encoding};
use onnxdsl_core::{Array, DataType};

use super::cast;
use crate::Result;
use crate::trace::{Handle, apply};

pub(crate) fn zeros(dtype: DataType, sizes: Handle) -> Result<Handle> {
    full(Array::zeros(dtype, &[])?, sizes)
}

pub(crate) fn ones(dtype: DataType, sizes: Handle) -> Result<Handle> {
    let one = match dtype {
        DataType::Complex64 => Array::scalar(Complex32::ONE),
        DataType::Complex128 => Array::scalar(Complex64::ONE),
        _ => Array::scalar(true).cast(dtype)?,
    };
    full(one, sizes)
}

/// Repeats a scalar.
pub(crate) fn full(value: Array, sizes: Handle) -> Result<Handle> {
    let dtype = value.dtype();
    if dtype == DataType::String || dtype.is_complex() {
        return apply!(Expand(value, sizes));
    }
    // ConstantOfShape takes bf16 only from opset 20.
    let carrier = if dtype == DataType::BF16 { DataType::F32 } else { movable(dtype) };
    let value = value.cast(carrier)?.reshaped(&[1])?;
    restore(apply!(ConstantOfShape(sizes), value = value)?, dtype)
}

/// A type that holds every value of `dtype`, and that onnxruntime can gather and concatenate.
pub(super) fn movable(dtype: DataType) -> DataType {
    match Encoding::of(dtype) {
        Some(_) if dtype.is_float() => DataType::F32,
        Some(_) => DataType::I8,
        None => dtype,
    }
}

/// Casts back from a wider type, and keeps infinities.
pub(super) fn restore(value: Handle, dtype: DataType) -> Result<Handle> {
    match dtype {
        DataType::F8E5M2 => apply!(Cast(value), to = dtype, saturate = false),
        _ => cast(value, dtype),
    }
}
