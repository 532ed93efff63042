//! Reductions along axes. A NaN wins every comparison, as in NumPy.

use onnxdsl_core::element::Real;
use onnxdsl_core::infer::reduced_axes;
use onnxdsl_core::{Array, DataType, Dims, Op, Result, dispatch};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::converted;
use crate::number::Number;
use crate::rows::reduce_rows;
use crate::vector;

/// A kernel that gives each row to `$reduce`, in which `T` is a [`Reduce`] type.
macro_rules! reduction {
    ($T:ident in $types:tt => $reduce:expr) => {
        |call| {
            let (x, axes) = operand_and_axes(call)?;
            let dims = call.output_dims(0)?;
            let y = dispatch!(x.dtype(), $T in $types => reduce_rows::<$T, $T>(&x, &axes, &dims, &$reduce));
            one(y?.cast(call.output_dtype(0)?)?)
        }
    };
    ($T:ident => $reduce:expr) => {
        reduction!($T in [floats, i32, i64, u32, u64] => $reduce)
    };
}

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::ArgMax, |call| position(call, true)),
    (Op::ArgMin, |call| position(call, false)),
    (Op::ReduceL1, reduction!(T => |row| sum_of(row, T::magnitude))),
    (Op::ReduceL2, reduction!(T => norm)),
    (
        Op::ReduceLogSum,
        reduction!(T in [floats] => |row| T::from_f64(libm::log(T::total(row).to_f64()))),
    ),
    (Op::ReduceLogSumExp, reduction!(T in [floats] => log_sum_exp)),
    (Op::ReduceMax, reduction!(T in [floats, i8, i32, i64, u8, u32, u64] => T::largest)),
    (Op::ReduceMean, reduction!(T => mean)),
    (Op::ReduceMin, reduction!(T in [floats, i8, i32, i64, u8, u32, u64] => T::smallest)),
    (Op::ReduceProd, reduction!(T => |row| row.iter().copied().fold(1 as T, T::times))),
    (Op::ReduceSum, reduction!(T => T::total)),
    (Op::ReduceSumSquare, reduction!(T => |row| sum_of(row, |x| x.times(x)))),
];

/// The operand in the type that it is reduced in, and the axes.
fn operand_and_axes(call: &Call<'_>) -> Result<(Array, Dims)> {
    let x = call.input(0)?;
    let axes = call.optional_input_ints(1)?.unwrap_or_default();
    let wide = match x.dtype() {
        DataType::F16 | DataType::BF16 => DataType::F32,
        DataType::Bool => DataType::U8,
        other => other,
    };
    Ok((converted(x, wide)?, reduced_axes(call, &axes, x.rank())?))
}

/// The reductions for which `f32` has faster loops.
pub(super) trait Reduce: Number {
    fn total(row: &[Self]) -> Self {
        sum_of(row, |x| x)
    }

    fn largest(row: &[Self]) -> Self {
        row.iter().copied().fold(Self::LOWEST, Self::larger)
    }

    fn smallest(row: &[Self]) -> Self {
        row.iter().copied().fold(Self::HIGHEST, Self::smaller)
    }
}

impl Reduce for f32 {
    fn total(row: &[Self]) -> Self {
        vector::sum(row)
    }

    fn largest(row: &[Self]) -> Self {
        vector::max(row)
    }

    fn smallest(row: &[Self]) -> Self {
        vector::min(row)
    }
}

impl Reduce for f64 {}
impl Reduce for i8 {}
impl Reduce for i32 {}
impl Reduce for i64 {}
impl Reduce for u8 {}
impl Reduce for u32 {}
impl Reduce for u64 {}

/// Adds half to half, which keeps the rounding error small.
fn sum_of<T: Copy, S: Number>(row: &[T], term: impl Fn(T) -> S + Copy) -> S {
    if row.len() > 32 {
        let (left, right) = row.split_at(row.len() / 2);
        return sum_of(left, term).plus(sum_of(right, term));
    }
    row.iter().fold(S::default(), |sum, &x| sum.plus(term(x)))
}

/// The mean of integers is exact but for truncation, and 0 if there are none.
fn mean<T: Reduce>(row: &[T]) -> T {
    if T::TYPE.is_float() {
        return T::total(row).over(T::from_f64(row.len() as f64));
    }
    let total: i128 = row.iter().map(|x| x.to_i128()).sum();
    T::from_i128(total.checked_div(row.len() as i128).unwrap_or(0))
}

fn norm<T: Reduce>(row: &[T]) -> T {
    T::from_f64(sum_of(row, |x| x.to_f64() * x.to_f64()).sqrt())
}

fn log_sum_exp<T: Reduce>(row: &[T]) -> T {
    let mut result = T::largest(row).to_f64();
    if result.is_finite() {
        result += libm::log(sum_of(row, |x| libm::exp(x.to_f64() - result)));
    }
    T::from_f64(result)
}

fn position(call: &mut Call<'_>, of_largest: bool) -> Result<Outputs> {
    let (x, dims) = (call.input(0)?, call.output_dims(0)?);
    let (axis, last) = (call.axis(x.rank())?, call.flag("select_last_index"));
    let wide = match x.dtype() {
        own @ (DataType::F64 | DataType::U64) => own,
        other if other.is_float() => DataType::F32,
        _ => DataType::I64,
    };
    one(dispatch!(wide, T in [floats, i64, u64] => {
        reduce_rows(&x.cast(wide)?, &[axis], &dims, &|row: &[T]| {
            let best = if of_largest { T::largest(row) } else { T::smallest(row) };
            position_of(best, row, last) as i64
        })
    })?)
}

/// Where the largest or smallest element of `row` first or last occurs.
pub(super) fn position_of<T: Reduce>(best: T, row: &[T], last: bool) -> usize {
    let is_best = |x: &T| *x == best || x.partial_cmp(x).is_none();
    let found = if last { row.iter().rposition(is_best) } else { row.iter().position(is_best) };
    found.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn each_reduction() {
        check(&[
            "ReduceSum(int32[2, 2] {1, 2, 3, 4}, int64[1] {0}) = int32[1, 2] {4, 6}",
            "ReduceSum<keepdims = 0>(float[2, 2, 2] {1, 2, 3, 4, 5, 6, 7, 8}, int64[2] {-1, 0}) = float[2] {14, 22}",
            "ReduceSum(float16[3] {2048, 1, 1}) = float16[1] {2050}",
            "ReduceSum(int64[2] {9007199254740993, 2}) = int64[1] {9007199254740995}",
            "ReduceSum(int32[2] {2147483647, 1}) = int32[1] {-2147483648}",
            "ReduceProd(uint32[3] {2, 3, 4}) = uint32[1] {24}",
            "ReduceMean(int32[2] {-3, -4}) = int32[1] {-3}",
            "ReduceMean(int64[2] {MAX, MAX}) = int64[1] {MAX}",
            "ReduceMean(double[] {3}) = double[] {3}",
            "ReduceL1(int64[2] {-3, 4}) = int64[1] {7}",
            "ReduceL2(float[2] {-3e30, 4e30}) ~ float[1] {5e30}",
            "ReduceSumSquare(float[2] {-3, 4}) = float[1] {25}",
            "ReduceLogSum(float[2] {1, 9}) ~ float[1] {2.3025851}",
            "ReduceMax(bool[2, 2] {0, 0, 0, 1}, int64[1] {1}) = bool[2, 1] {0, 1}",
            "ReduceMin(int8[2] {-5, 3}) = int8[1] {-5}",
        ]);
    }

    #[test]
    fn special_values_follow_numpy() {
        check(&[
            "ReduceMax(float[3] {1, NaN, 2}) = float[1] {NaN}",
            "ReduceMin(double[3] {1, NaN, 0}) = double[1] {NaN}",
            "ReduceLogSumExp(float[3, 2] {1000, 1000, -inf, -inf, inf, 1}, int64[1] {1}) ~ float[3, 1] {1000.6931, -inf, inf}",
            "ArgMax(float[4] {1, NaN, 2, NaN}) = int64[1] {1}",
            "ArgMin<select_last_index = 1>(uint8[3] {1, 1, 2}) = int64[1] {1}",
            "ArgMax<keepdims = 0>(int64[2, 2] {1, MAX, 1, 9223372036854775806}) = int64[2] {0, 0}",
        ]);
    }

    #[test]
    fn no_elements_give_the_identity() {
        check(&[
            "ReduceSum(float[0, 2] {}, int64[1] {0}) = float[1, 2] {0, 0}",
            "ReduceSum(float[0, 2] {}, int64[1] {1}) = float[0, 1] {}",
            "ReduceProd(float[0] {}) = float[1] {1}",
            "ReduceMax(float16[0] {}) = float16[1] {-inf}",
            "ReduceMax(int8[0] {}) = int8[1] {-128}",
            "ReduceMax(bool[0] {}) = bool[1] {0}",
            "ReduceMin(bool[0] {}) = bool[1] {1}",
            "ReduceMean(float[0] {}) = float[1] {NaN}",
            "ReduceMean(int32[0] {}) = int32[1] {0}",
            "ReduceLogSumExp(float[0] {}) = float[1] {-inf}",
        ]);
    }

    #[test]
    fn no_axes_mean_all_or_none() {
        check(&[
            "ReduceSum(float[2] {1, 2}, int64[0] {}) = float[1] {3}",
            "ReduceSum<noop_with_empty_axes = 1>(float[2] {1, 2}) = float[2] {1, 2}",
            "ReduceSumSquare<noop_with_empty_axes = 1>(float[2] {1, 2}, int64[0] {}) = float[2] {1, 4}",
        ]);
    }

    #[test]
    fn shapes_and_mistakes() {
        check(&[
            "ReduceMean(float[n, m, 4], int64[1] {-1}) = float[n, m, 1]",
            "ReduceMean(float[n, 1], int64[1]) = float[?, 1]",
            "ReduceMean(float[n, m], int64[2]) = float[1, 1]",
            "ReduceMean<keepdims = 0>(float[n, m, 4], int64[1]) = float[?, ?]",
            "ReduceMean<keepdims = 0>(float[n, m], int64[k]) = float[...]",
            "ReduceMean<keepdims = 0>(float[...]) = float[]",
            "ReduceProd(int64[3] {n, 2, m}) = int64[1] {2*m*n}",
            "ReduceSum<keepdims = 0>(int64[2, 2] {n, 1, n, 2}, int64[1] {0}) = int64[2] {2*n, 3}",
            "ReduceMax(int64[2] {n, 0}) = int64[1] {n}",
            "ArgMin<axis = -1, keepdims = 0>(float[n, m]) = int64[n]",
            "ReduceSum(float[n], int64[1] {1}) ! axis 1 is out of range for rank 1",
            "ReduceSum(float[n, m], int64[2] {1, -1}) = float[n, 1]",
            "ReduceSum(float[n], int64[2]) ! 2 axes are too many for the shape [n]",
            "ReduceSum(float[n], int64[1, 1]) ! `axes` must be a list",
            "ArgMax(float[0, 2]) ! axis 0 of [0, 2] has no elements",
        ]);
    }
}
