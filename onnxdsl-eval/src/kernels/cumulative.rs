//! Running totals along an axis.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::element::Real;
use onnxdsl_core::{Op, Result};

use super::softmax::along_axis;
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::numeric;
use crate::number::Number;
use crate::rows::edit_rows;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::CumProd, cumulative),
    (Op::CumSum, cumulative),
    (Op::LogCumSumExp, |call| {
        along_axis(
            call,
            |rows, len| rows.chunks_mut(len).for_each(log_cum_sum_exp),
            log_cum_sum_exp,
        )
    }),
];

fn cumulative(call: &mut Call<'_>) -> Result<Outputs> {
    numeric!(call, T in [floats, i32, i64, u32, u64] => match call.op {
        Op::CumProd => accumulate(call, 1 as T, T::times),
        _ => accumulate(call, 0 as T, T::plus),
    })
}

fn accumulate<T: Number>(call: &mut Call<'_>, start: T, combine: fn(T, T) -> T) -> Result<Outputs> {
    let x = call.take(0)?;
    let axis = resolve_axis(call.input_ints(1)?[0], x.rank())?;
    let (exclusive, reverse) = (call.flag("exclusive"), call.flag("reverse"));
    one(edit_rows(x, axis, &|row: &mut [T]| {
        let mut total = start;
        let step = |x: &mut T| {
            let before = total;
            total = combine(total, *x);
            *x = if exclusive { before } else { total };
        };
        if reverse { row.iter_mut().rev().for_each(step) } else { row.iter_mut().for_each(step) }
    })?)
}

fn log_cum_sum_exp<T: Real>(row: &mut [T]) {
    let mut total = f64::NEG_INFINITY;
    for x in row {
        let (low, high) = (total.smaller(x.to_f64()), total.larger(x.to_f64()));
        total = if high.is_finite() { high + libm::log1p(libm::exp(low - high)) } else { high };
        *x = T::from_f64(total);
    }
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn in_each_direction() {
        check(&[
            "CumSum(int32[2, 2] {1, 2, 3, 4}, int32[] {0}) = int32[2, 2] {1, 2, 4, 6}",
            "CumSum<exclusive = 1, reverse = 1>(float16[3] {1, 2, 3}, int64[] {-1}) = float16[3] {5, 3, 0}",
            "CumProd<exclusive = 1>(uint64[3] {2, 3, 4}, int64[1] {0}) = uint64[3] {1, 2, 6}",
            "CumSum(float[0] {}, int64[] {0}) = float[0] {}",
            "LogCumSumExp(float[6] {-inf, -inf, 1000, 1000, inf, NaN}) ~ float[6] {-inf, -inf, 1000, 1000.6931, inf, NaN}",
            "CumSum(float[n, 2], int64[]) = float[n, 2]",
            "CumSum(float[n], int64[] {1}) ! axis 1 is out of range",
            "CumSum(float[2] {1, 2}, int64[0] {}) ! `axis` must be a scalar",
        ]);
    }
}
