//! Evenly spaced parts of a tensor.

use onnxdsl_core::infer::sliced;
use onnxdsl_core::{Op, Result};

use crate::call::{Call, Kernel, Outputs, one};

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Slice, slice)];

fn slice(call: &mut Call<'_>) -> Result<Outputs> {
    let data = call.take(0)?;
    let (starts, ends) = (call.input_ints(1)?, call.input_ints(2)?);
    let (axes, steps) = (call.optional_input_ints(3)?, call.optional_input_ints(4)?);
    one(sliced(data, &starts, &ends, axes.as_deref(), steps.as_deref())?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn bounds_are_clamped() {
        check(&[
            "Slice(int8[3] {1, 2, 3}, int32[1] {-2}, int32[1] {9}) = int8[2] {2, 3}",
            "Slice(int8[3] {1, 2, 3}, int64[1] {2}, int64[1] {1}) = int8[0] {}",
            "Slice(int8[3] {1, 2, 3}, int64[1] {MAX}, int64[1] {MIN}, _, int64[1] {-2}) = int8[2] {3, 1}",
            "Slice(int8[2] {1, 2}, int64[1] {-9}, int64[1] {MIN}, _, int64[1] {MIN}) = int8[1] {1}",
            "Slice(int8[0] {}, int64[1] {-1}, int64[1] {MIN}, _, int64[1] {-1}) = int8[0] {}",
            "Slice(int8[2, 2] {1, 2, 3, 4}, int64[1] {1}, int64[1] {2}, int64[1] {-1}) = int8[2, 1] {2, 4}",
        ]);
    }

    #[test]
    fn only_proven_sizes_are_stated() {
        check(&[
            "Slice(float[n, m], int64[1] {0}, int64[1] {MAX}) = float[n, m]",
            "Slice(float[n, m], int64[1] {1}, int64[1] {MAX}) = float[?, m]",
            "Slice(float[n], int64[1] {-1}, int64[1] {MIN}, _, int64[1] {-1}) = float[n]",
            "Slice(float[2*n], int64[1] {0}, int64[1] {n}) = float[n]",
            "Slice(float[512], int64[1] {0}, int64[1] {n}) = float[?]",
            "Slice(float[2, 3], int64[1], int64[1], int64[1]) = float[?, ?]",
            "Slice(int64[3] {a, b, 4}, int64[1] {1}, int64[1] {MAX}) = int64[2] {b, 4}",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "Slice(float[...], int64[1], int64[1], _, int64[1] {0}) ! a step is zero",
            "Slice(float[n], int64[1], int64[2]) ! `starts` has 1 elements, but `ends` has 2",
            "Slice(float[n], int64[2], int64[2]) ! axis 1 is out of range for rank 1",
        ]);
    }
}
