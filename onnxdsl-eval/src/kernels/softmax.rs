//! Softmax and its kin.

use onnxdsl_core::{DataType, Op, Result};

use super::reduce::{Reduce, position_of};
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::converted;
use crate::rows::{EditRows, edit_rows, share_rows};
use crate::vector;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Hardmax, |call| {
        along_axis(call, |rows, len| rows.chunks_mut(len).for_each(hardmax), hardmax)
    }),
    (Op::LogSoftmax, |call| {
        along_axis(
            call,
            |rows, len| rows.chunks_mut(len).for_each(vector::log_softmax),
            log_softmax,
        )
    }),
    (Op::Softmax, |call| along_axis(call, vector::softmax, softmax)),
];

/// Edits the rows along the attribute `axis`. The half types are computed in `f32`.
pub(super) fn along_axis(
    call: &mut Call<'_>,
    single: EditRows,
    double: fn(&mut [f64]),
) -> Result<Outputs> {
    let x = call.take(0)?;
    let axis = call.axis(x.rank())?;
    one(match x.dtype() {
        DataType::F64 => edit_rows(x, axis, &double)?,
        DataType::F32 => share_rows(x, axis, single)?,
        half => converted(&share_rows(converted(&x, DataType::F32)?, axis, single)?, half)?,
    })
}

fn softmax(row: &mut [f64]) {
    let largest = f64::largest(row);
    row.iter_mut().for_each(|x| *x = libm::exp(*x - largest));
    let total = f64::total(row);
    row.iter_mut().for_each(|x| *x /= total);
}

/// As [`vector::log_softmax`].
fn log_softmax(row: &mut [f64]) {
    let largest = f64::largest(row);
    row.iter_mut().for_each(|x| *x -= largest);
    let ties = row.iter().filter(|&&x| x == 0.0).count().saturating_sub(1);
    let lesser: f64 = row.iter().filter(|&&x| x != 0.0).map(|&x| libm::exp(x)).sum();
    let log_total = libm::log1p(lesser + ties as f64);
    row.iter_mut().for_each(|x| *x -= log_total);
}

fn hardmax<T: Reduce>(row: &mut [T]) {
    let winner = position_of(T::largest(row), row, false);
    row.fill(T::default());
    row[winner] = T::from_f64(1.0);
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn along_one_axis() {
        check(&[
            "Softmax(float[2, 2] {1000, 1000, 0, -inf}) = float[2, 2] {0.5, 0.5, 1, 0}",
            "Softmax<axis = 0>(float16[2, 1, 2] {3, 0, 3, -inf}) = float16[2, 1, 2] {0.5, 1, 0.5, 0}",
            "Softmax(double[2] {0, 1}) ~ double[2] {0.2689414213699951, 0.7310585786300049}",
            "Softmax(float[2, 2] {-inf, -inf, 1, NaN}) = float[2, 2] {NaN, NaN, NaN, NaN}",
            "Softmax(float[2, 0] {}) = float[2, 0] {}",
            "LogSoftmax(float[2] {0, -1000}) = float[2] {0, -1000}",
            "LogSoftmax(double[2] {5, 5}) ~ double[2] {-0.6931471805599453, -0.6931471805599453}",
            "LogSoftmax(float[2] {1, NaN}) = float[2] {NaN, NaN}",
            "Hardmax<axis = 0>(float[2, 2] {1, 2, 1, 3}) = float[2, 2] {1, 0, 0, 1}",
            "Softmax(float[n, m]) = float[n, m]",
            "Softmax<axis = 2>(float[n, m]) ! axis 2 is out of range for rank 2",
        ]);
    }

    #[test]
    fn a_log_probability_near_zero_is_not_lost() {
        let (mut single, mut double) = ([0_f32, -50.0], [0.0, -50.0]);
        crate::vector::log_softmax(&mut single);
        super::log_softmax(&mut double);
        for found in [single[0].into(), double[0]] {
            assert!((found / -1.9287498479639178e-22 - 1.0).abs() < 1e-6, "{found:e}");
        }
    }
}
