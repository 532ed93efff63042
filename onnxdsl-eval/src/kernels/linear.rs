//! Gemm, and determinants.

use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Op, Result};

use super::matmul::product;
use super::spatial::apply;
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::widened;
use crate::rows::swapped_axes;

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::Det, det), (Op::Gemm, |call| widened(call, gemm))];

fn gemm(call: &mut Call<'_>) -> Result<Outputs> {
    let a = transposed_if(call.flag("transA"), call.input(0)?)?;
    let b = transposed_if(call.flag("transB"), call.input(1)?)?;
    let (alpha, beta) = (call.float("alpha")?, call.float("beta")?);
    let y = product(&a, &b, &call.output_dims(0)?)?;
    let c = call.optional_input(2)?.filter(|_| beta != 0.0);
    let has_fraction = alpha.fract() != 0.0 || (c.is_some() && beta.fract() != 0.0);
    let wide = if a.dtype().is_integer() && has_fraction { DataType::F64 } else { a.dtype() };
    let scaled = |term: Array, factor: f32| {
        let term = if term.dtype() == wide { term } else { term.cast(wide)? };
        match factor {
            1.0 => Ok(term),
            _ => apply(Op::Mul, &Attributes::NONE, [term, Array::scalar(factor).cast(wide)?]),
        }
    };
    let mut y = scaled(y, alpha)?;
    if let Some(c) = c {
        y = apply(Op::Add, &Attributes::NONE, [y, scaled(c.clone(), beta)?])?;
    }
    one(y.cast(a.dtype())?)
}

/// A view, in which the last two axes may be swapped.
fn transposed_if(swaps: bool, array: &Array) -> Result<Array> {
    let rank = array.rank();
    if swaps && rank >= 2 { swapped_axes(array, rank - 2, rank - 1) } else { Ok(array.clone()) }
}

fn det(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, dims) = (call.input(0)?, call.output_dims(0)?);
    let (size, mut values) = (x.dims()[dims.len()], x.to_f64s()?);
    let area = size * size;
    let results: Vec<f64> = (0..dims.iter().product())
        .map(|matrix: usize| determinant(&mut values[matrix * area..][..area], size))
        .collect();
    one(Array::from_f64s(x.dtype(), &dims, &results)?)
}

/// Gaussian elimination with partial pivoting.
fn determinant(matrix: &mut [f64], size: usize) -> f64 {
    let mut determinant = 1.0;
    for step in 0..size {
        let weight = |row: usize| matrix[row * size + step].abs();
        let best = (step..size).max_by(|&a, &b| weight(a).total_cmp(&weight(b))).unwrap_or(step);
        let (pivot_row, below) = matrix[step * size..].split_at_mut(size);
        if best != step {
            pivot_row.swap_with_slice(&mut below[(best - step - 1) * size..][..size]);
            determinant = -determinant;
        }
        let pivot = pivot_row[step];
        if pivot == 0.0 {
            return if matrix.iter().any(|x| x.is_nan()) { f64::NAN } else { 0.0 };
        }
        determinant *= pivot;
        for row in below.chunks_exact_mut(size) {
            let factor = row[step] / pivot;
            row.iter_mut().zip(&*pivot_row).skip(step).for_each(|(x, above)| *x -= factor * above);
        }
    }
    determinant
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn gemm_scales_transposes_and_adds() {
        check(&[
            "Gemm(float[1, 2] {1, 2}, float[2, 2] {1, 2, 3, 4}, float[2] {10, 20}) = float[1, 2] {17, 30}",
            "Gemm<transA = 1, transB = 1, alpha = 2, beta = 0.5>(double[2, 1] {1, 2}, double[2, 2] {1, 2, 3, 4}, double[] {2}) = double[1, 2] {11, 23}",
            "Gemm<transA = 1>(float16[2] {1, 2}, float16[2, 1] {3, 4}) = float16[1] {11}",
            "Gemm<transA = 1>(float[2, 2, 1] {1, 2, 3, 4}, float[2, 1] {1, 10}) = float[2, 1, 1] {21, 43}",
            "Gemm<beta = 0>(float[1] {2}, float[1, 1] {3}, float[] {NaN}) = float[1] {6}",
            "Gemm(float[1, 0] {}, float[0, 1] {}, float[] {5}) = float[1, 1] {5}",
            "Gemm<beta = -1>(int64[1] {MAX}, int64[1, 1] {1}, int64[] {1}) = int64[1] {9223372036854775806}",
            "Gemm<alpha = 0.5, beta = 0.5>(int32[1] {3}, int32[1, 1] {1}, int32[] {1}) = int32[1] {2}",
        ]);
    }

    #[test]
    fn determinants() {
        check(&[
            "Det(float[2, 2, 2] {0, 1, 1, 0, 1, 2, 2, 4}) = float[2] {-1, 0}",
            "Det(double[3, 3] {6, 1, 1, 4, -2, 5, 2, 8, 7}) ~ double[] {-306}",
            "Det(float[2, 0, 0] {}) = float[2] {1, 1}",
            "Det(float[2, 2] {0, NaN, 0, 1}) = float[] {NaN}",
        ]);
    }

    #[test]
    fn shapes_and_mistakes() {
        check(&[
            "Gemm<transB = 1>(float[b, n, 4], float[m, 4]) = float[b, n, m]",
            "Gemm(float[n, 4], float[...]) = float[n, ?]",
            "Gemm(float[n, 3], float[4, 5]) ! the inner sizes of [n, 3] and [4, 5] differ",
            "Gemm(float[n, 3], float[3]) ! `B` must be a matrix",
            "Gemm(float[1, 3], float[3, 5], float[2, 5]) ! does not broadcast to [1, 5]",
            "Det(float[b, n, 3]) = float[b]",
            "Det(float[2, 3]) ! square matrices",
            "Det(float[2]) ! square matrices",
        ]);
    }
}
