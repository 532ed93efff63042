//! What Resize and GridSample have in common: filters, and elements of any type as `f64`.

use onnxdsl_core::{Array, DataType, Result, ensure, error};

/// The weight of an element at this distance in a linear interpolation.
pub(super) fn triangle(distance: f64) -> f64 {
    (1.0 - distance.abs()).max(0.0)
}

/// The weight of an element at this distance in Keys' cubic convolution.
pub(super) fn cubic(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        d @ ..=1.0 => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
        d @ ..2.0 => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        _ => 0.0,
    }
}

/// How many real numbers make one element.
pub(super) fn lanes(dtype: DataType) -> usize {
    if dtype.is_complex() { 2 } else { 1 }
}

fn lane_type(dtype: DataType) -> DataType {
    match dtype {
        DataType::Complex64 => DataType::F32,
        DataType::Complex128 => DataType::F64,
        real => real,
    }
}

/// The same bytes as another type.
fn retyped(array: &Array, dtype: DataType, dims: &[usize]) -> Result<Array> {
    let dense = array.to_dense();
    Array::from_bytes(dtype, dims, dense.dense_bytes().ok_or_else(|| error!("expected numbers"))?)
}

/// The [`lanes`] of each element, in row-major order.
pub(super) fn to_lanes(array: &Array) -> Result<Vec<f64>> {
    ensure!(array.dtype() != DataType::String, "strings can only be sampled in the mode nearest");
    if array.dtype().is_complex() {
        return retyped(array, lane_type(array.dtype()), &[array.len(), 2])?.to_f64s();
    }
    array.to_f64s()
}

/// Undoes [`to_lanes`]. Integers are made whole by `round`, and saturate.
pub(super) fn from_lanes(
    dtype: DataType,
    dims: &[usize],
    mut values: Vec<f64>,
    round: fn(f64) -> f64,
) -> Result<Array> {
    if dtype.is_complex() {
        return retyped(
            &Array::from_f64s(lane_type(dtype), &[values.len()], &values)?,
            dtype,
            dims,
        );
    }
    if let Some(bits) = dtype.bits().filter(|_| dtype.is_integer()) {
        let count = (1_u128 << bits) as f64;
        let (lowest, end) =
            if dtype.is_unsigned() { (0.0, count) } else { (-count / 2.0, count / 2.0) };
        values.iter_mut().for_each(|value| *value = round(*value).clamp(lowest, end.next_down()));
    }
    Array::from_f64s(dtype, dims, &values)
}
