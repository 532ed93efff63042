//! Matrix products.

use onnxdsl_core::{Array, Op, Result, dispatch};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::widened;
use crate::matrix::{Matrix, Multiply, Part};
use crate::threads;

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
    // Signed integers wrap to the same bits as unsigned ones.
    let dtype = a.dtype();
    let computed = if dtype.is_integer() { dtype.word() } else { dtype };
    let operand = |array: &Array| {
        let matrix = &array.dims()[array.rank() - 2..];
        array.broadcast_to(&[batch, matrix].concat())?.reinterpreted(computed)
    };
    let (a, b) = (operand(a)?, operand(b)?);
    dispatch!(computed, T in [floats, u32, u64] => Array::from_vec(dims, batched::<T>(&a, &b)?))?
        .reinterpreted(dtype)
}

/// Takes stacks of matrices with the same batch sizes.
fn batched<T: Multiply>(a: &Array, b: &Array) -> Result<Vec<T>> {
    /// With a vector, each multiply-add waits for memory.
    const COST_WITH_VECTOR: usize = 8;
    let (a_buffer, b_buffer, rank) = (a.buffer::<T>()?, b.buffer::<T>()?, a.rank());
    let [height, inner, width] = [a.dims()[rank - 2], a.dims()[rank - 1], b.dims()[rank - 1]];
    let mut sums = vec![T::default(); a.len() / inner * width];
    let cost = if height == 1 || width == 1 { COST_WITH_VECTOR } else { 1 };
    let threads = threads::count_for(sums.len().saturating_mul(inner * cost));
    threads::share(
        threads,
        Part::whole(&mut sums, [height, width]).divided(threads),
        &|mut part| {
            let [matrices, rows, columns] = part.ranges();
            for index in matrices {
                let a = matrix_at(a, a_buffer, index).rows(rows.clone());
                let b = matrix_at(b, b_buffer, index).columns(columns.clone());
                let sums = part.matrix(index);
                // The size of the part must not choose, since it depends on the number of threads.
                match (height, width) {
                    (1, _) => T::multiply_row(a, b, sums),
                    (_, 1) => T::multiply_row(b.transposed(), a.transposed(), sums.reversed_axes()),
                    _ => T::multiply(a, b, sums),
                }
            }
        },
    );
    Ok(sums)
}

/// Counts the matrices of `stack` in row-major order.
fn matrix_at<'a, T>(stack: &Array, buffer: &'a [T], index: usize) -> Matrix<'a, T> {
    let axes = [stack.rank() - 2, stack.rank() - 1];
    let dims = axes.map(|axis| stack.dims()[axis]);
    let start = stack.position_of(index * dims[0] * dims[1]);
    Matrix { buffer, start, dims, strides: axes.map(|axis| stack.strides()[axis]) }
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::DataType;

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
            "MatMul(int32[2, 1] {-2, 3}, int32[1, 2] {5, -7}) = int32[2, 2] {-10, 14, 15, -21}",
            "MatMul(float[1, 0] {}, float[0, 2] {}) = float[1, 2] {0, 0}",
            "MatMul(float[b, 1, n, 4], float[h, 4, m]) = float[b, h, n, m]",
            "MatMul(float[n, 3], float[4, 5]) ! the inner sizes of [n, 3] and [4, 5] differ",
            "MatMul(float[2, 1, 1], float[3, 1, 1]) ! batch sizes",
            "MatMul(float[], float[1]) ! scalar",
        ]);
    }

    #[test]
    fn a_product_with_a_vector_has_the_same_bits_in_any_layout() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let wide = Array::from_vec(&[37, 10], (0..370).map(|_| random.f32()).collect())?;
        let (vector, scattered) = (wide.clone().sliced(1, 0, 1, 1)?, wide.sliced(1, 9, 5, -2)?);
        let by_columns = scattered.permuted(&[1, 0])?.to_dense().permuted(&[1, 0])?;
        let row = vector.reshaped(&[37])?;
        let expected = product(&row, &scattered, &[5])?;
        let exact = product(&row.cast(DataType::F64)?, &scattered.cast(DataType::F64)?, &[5])?;
        let mut pairs = expected.to_f64s()?.into_iter().zip(exact.to_f64s()?);
        assert!(pairs.all(|(found, exact)| (found - exact).abs() < 1e-5));
        for matrix in [scattered.to_dense(), by_columns] {
            assert_eq!(product(&row, &matrix, &[5])?, expected);
            assert_eq!(product(&matrix.permuted(&[1, 0])?, &row, &[5])?, expected);
        }
        Ok(())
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
