//! Matrix products.

use onnxdsl_core::array::Runs;
use onnxdsl_core::{Array, Op, Result, dispatch};

use super::{Kernel, one};
use crate::Outputs;
use crate::call::Call;
use crate::elementwise::widened;
use crate::number::Number;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::MatMul, |call| widened(call, matmul))];

fn matmul(call: &mut Call<'_>) -> Result<Outputs> {
    one(product(call.input(0)?, call.input(1)?, &call.output_dims(0)?)?)
}

/// NumPy's `matmul`, for operands whose product has the sizes `dims`.
pub(super) fn product(a: &Array, b: &Array, dims: &[usize]) -> Result<Array> {
    if a.is_empty() || b.is_empty() {
        return Array::zeros(a.dtype(), dims);
    }
    let batch = &dims[..a.rank().max(b.rank()).saturating_sub(2)];
    let inner = a.dims()[a.rank() - 1];
    let b = if b.rank() == 1 { &b.reshaped(&[inner, 1])? } else { b };
    // Against one matrix, a whole batch is one tall matrix.
    let a =
        if a.rank() == 1 || b.rank() == 2 { &a.reshaped(&[a.len() / inner, inner])? } else { a };
    let batch = if b.rank() == 2 { &[] } else { batch };
    dispatch!(a.dtype(), T in [floats, i32, i64, u32, u64] => {
        Array::from_vec(dims, batched::<T>(a, b, batch)?)
    })
}

fn batched<T: Multiply>(a: &Array, b: &Array, batch: &[usize]) -> Result<Vec<T>> {
    let broadcast =
        |array: &Array| array.broadcast_to(&[batch, &array.dims()[array.rank() - 2..]].concat());
    let (a, b) = (broadcast(a)?, broadcast(b)?);
    let (mut left, mut right) = (Matrix::first_of(&a)?, Matrix::first_of(&b)?);
    let size = left.dims[0] * right.dims[1];
    let mut elements = vec![T::default(); batch.iter().product::<usize>() * size];
    let runs = Runs::new(batch, [a.offset(), b.offset()], [a.strides(), b.strides()]);
    let (len, [a_step, b_step]) = (runs.run_len, runs.steps);
    for ([a_start, b_start], run) in runs.zip(elements.chunks_exact_mut(len * size)) {
        for (k, out) in (0..).zip(run.chunks_exact_mut(size)) {
            left.start = a_start.wrapping_add_signed(k * a_step);
            right.start = b_start.wrapping_add_signed(k * b_step);
            T::multiply(&left, &right, out);
        }
    }
    Ok(elements)
}

/// A strided matrix that is not empty.
pub(super) struct Matrix<'a, T> {
    pub(super) buffer: &'a [T],
    pub(super) start: usize,
    pub(super) dims: [usize; 2],
    pub(super) strides: [isize; 2],
}

impl<'a, T: Number> Matrix<'a, T> {
    fn first_of(array: &'a Array) -> Result<Self> {
        let axes = [array.rank() - 2, array.rank() - 1];
        Ok(Self {
            buffer: array.buffer()?,
            start: array.offset(),
            dims: axes.map(|axis| array.dims()[axis]),
            strides: axes.map(|axis| array.strides()[axis]),
        })
    }

    fn position(&self, row: usize, column: usize) -> usize {
        let [down, across] = self.strides;
        self.start.wrapping_add_signed(row as isize * down + column as isize * across)
    }

    /// The first element, from which the strides reach only elements of the buffer.
    fn pointer(&self) -> *const T {
        let [row, column] = self.dims.map(|size| size - 1);
        let corners = [(0, 0), (row, 0), (0, column), (row, column)];
        assert!(
            corners.iter().all(|&(row, column)| self.position(row, column) < self.buffer.len())
        );
        self.buffer.as_ptr().wrapping_add(self.start)
    }
}

pub(super) trait Multiply: Number {
    /// Writes the product in row-major order into `out`, which holds zeros.
    fn multiply(a: &Matrix<'_, Self>, b: &Matrix<'_, Self>, out: &mut [Self]) {
        for (row, sums) in out.chunks_exact_mut(b.dims[1]).enumerate() {
            for inner in 0..a.dims[1] {
                let factor = a.buffer[a.position(row, inner)];
                for (column, sum) in sums.iter_mut().enumerate() {
                    *sum = sum.plus(factor.times(b.buffer[b.position(inner, column)]));
                }
            }
        }
    }
}

impl Multiply for i32 {}
impl Multiply for i64 {}
impl Multiply for u32 {}
impl Multiply for u64 {}

macro_rules! tuned {
    ($($rust:ty => $gemm:path),*) => {$(
        impl Multiply for $rust {
            fn multiply(a: &Matrix<'_, Self>, b: &Matrix<'_, Self>, out: &mut [Self]) {
                let ([rows, inner], columns) = (a.dims, b.dims[1]);
                assert!(inner == b.dims[0] && out.len() == rows * columns);
                // SAFETY: `pointer` checks the reach of each operand, and the line above that the
                // sizes agree and that `out`, which nothing else borrows, holds the product.
                unsafe {
                    $gemm(
                        rows, inner, columns,
                        1.0, a.pointer(), a.strides[0], a.strides[1],
                        b.pointer(), b.strides[0], b.strides[1],
                        0.0, out.as_mut_ptr(), columns as isize, 1,
                    );
                }
            }
        }
    )*};
}

tuned!(f32 => matrixmultiply::sgemm, f64 => matrixmultiply::dgemm);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cases::check;

    #[test]
    fn vectors_matrices_and_batches() {
        check(&[
            "MatMul(float[2] {1, 2}, float[2] {3, 4}) = float[] {11}",
            "MatMul(double[2, 2] {1, 2, 3, 4}, double[2, 2] {5, 6, 7, 8}) = double[2, 2] {19, 22, 43, 50}",
            "MatMul(float16[2, 1, 2] {1, 2, 3, 4}, float16[2] {1, 10}) = float16[2, 1] {21, 43}",
            "MatMul(int64[2] {1, 10}, int64[2, 2, 1] {1, 2, 3, 4}) = int64[2, 1] {21, 43}",
            "MatMul(float[2, 1, 1, 1] {1, 2}, float[2, 1, 1] {3, 5}) = float[2, 2, 1, 1] {3, 5, 6, 10}",
            "MatMul(int32[1] {65536}, int32[1] {65537}) = int32[] {65536}",
            "MatMul(float[1, 0] {}, float[0, 2] {}) = float[1, 2] {0, 0}",
            "MatMul(float[b, 1, n, 4], float[h, 4, m]) = float[b, h, n, m]",
            "MatMul(float[n, 3], float[4, 5]) ! the inner sizes of [n, 3] and [4, 5] differ",
            "MatMul(float[2, 1, 1], float[3, 1, 1]) ! batch sizes",
            "MatMul(float[], float[1]) ! scalar",
        ]);
    }

    #[test]
    fn strides_are_followed() -> Result<()> {
        let matrix = Array::from_vec(&[2, 2], vec![1_f32, 2.0, 3.0, 4.0])?;
        let (transposed, reversed) = (matrix.permuted(&[1, 0])?, matrix.sliced(0, 1, 2, -1)?);
        let result = product(&transposed, &reversed, &[2, 2])?;
        assert_eq!(result.into_vec::<f32>()?, [6.0, 10.0, 10.0, 16.0]);
        Ok(())
    }
}
