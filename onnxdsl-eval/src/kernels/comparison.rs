//! Elementwise comparisons.

use onnxdsl_core::{Op, Result, dispatch};

use crate::call::{Call, Kernel, Outputs};
use crate::elementwise::{numeric, widened, zip};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Equal, |call| widened(call, equal)),
    (Op::Greater, |call| swapped(call, less)),
    (Op::GreaterOrEqual, |call| swapped(call, less_or_equal)),
    (Op::Less, less),
    (Op::LessOrEqual, less_or_equal),
];

fn equal(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [bool, integers, floats, String] => zip::<T, T, _>(call, T::eq))
}

fn less(call: &mut Call<'_>) -> Result<Outputs> {
    numeric!(call, T => zip(call, T::lt))
}

fn less_or_equal(call: &mut Call<'_>) -> Result<Outputs> {
    numeric!(call, T => zip(call, T::le))
}

fn swapped(call: &mut Call<'_>, kernel: Kernel) -> Result<Outputs> {
    call.inputs.swap(0, 1);
    kernel(call)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn elements_compare_by_value() {
        check(&[
            "Equal(float16[2] {NaN, -0}, float16[2] {NaN, 0}) = bool[2] {0, 1}",
            "Equal(string[2] {a, b}, string[] {b}) = bool[2] {0, 1}",
            "Less(int8[3] {-1, 0, 1}, int8[] {0}) = bool[3] {1, 0, 0}",
            "LessOrEqual(float[3] {NaN, 0, 1}, float[] {0}) = bool[3] {0, 1, 0}",
            "Greater(uint8[3] {255, 1, 0}, uint8[] {1}) = bool[3] {1, 0, 0}",
            "GreaterOrEqual(double[3] {NaN, 0, -1}, double[] {0}) = bool[3] {0, 1, 0}",
        ]);
    }

    #[test]
    fn sizes_compare_only_where_proven() {
        check(&[
            "Equal(int64[3] {n, n, 2}, int64[3] {-1, n, 3}) = bool[3] {0, 1, 0}",
            "Equal(int64[] {n}, int64[] {m}) = bool[]",
            "Equal(int64[] {?}, int64[] {?}) = bool[]",
            "Less(int64[] {n}, int64[] {0}) = bool[] {0}",
            "Greater(int64[] {n}, int64[] {0}) = bool[]",
        ]);
    }
}
