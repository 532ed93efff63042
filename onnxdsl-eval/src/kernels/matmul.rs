//! Matrix products.

use std::ops::Range;

use ndarray::ArrayViewMut2;
use onnxdsl_core::{Array, DataType, Op, Result, dispatch};

use super::spatial::unravel;
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::widened;
use crate::matrix::{
    BytePanels, Matrix, Multiply, PER_WORD, Part, Product, Right, Stack, Words, Workspace,
};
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
    // Signed integers wrap to the same bits as unsigned ones.
    let dtype = a.dtype();
    let computed = if dtype.is_integer() { dtype.word() } else { dtype };
    let [a, b] = [a, b].map(|operand| operand.clone().reinterpreted(computed));
    let stacks = Stacks::new(a?, b?, dims)?;
    dispatch!(computed, T in [floats, u32, u64] => Array::from_vec(dims, stacks.product::<T>()?))?
        .reinterpreted(dtype)
}

/// The same for 8-bit integers less their zero points, as `i32`. `zeros` holds one for each row of
/// `a`, and one for each column of `b`.
pub(super) fn byte_product(
    a: &Array,
    b: &Array,
    zeros: [&[i64]; 2],
    dims: &[usize],
) -> Result<Array> {
    let stacks = Stacks::new(a.clone(), b.clone(), dims)?;
    let [height, inner, width] = stacks.sizes;
    let (left, right) =
        (Words::new(&stacks.left, inner, 1)?, BytePanels::of_stack(&stacks.right, 1)?);
    let depth = inner.div_ceil(PER_WORD);
    let sums = stacks.share(depth, &|[a, b], rows, columns, sums, work| {
        let matrix = Matrix::dense(&left.words[a * height * depth..][..height * depth], height);
        let row_zero =
            |row| (zeros[0][a * height + rows.start + row] as u32).wrapping_add(left.shift);
        let column_zero = |column| zeros[1][b * width + column] as u32;
        right[b].multiply(
            matrix.with_rows(rows.clone()),
            columns,
            [&row_zero, &column_zero],
            sums,
            work,
        );
    });
    Array::from_words::<u32>(DataType::I32, dims, sums)
}

/// The operands of a product as stacks of matrices, which are not empty.
struct Stacks<'a> {
    left: Array,
    right: Array,
    /// What the sizes of both stacks broadcast to.
    batch: &'a [usize],
    /// The rows of a product, the terms of its sums, and its columns.
    sizes: [usize; 3],
}

/// Fills some rows and columns of the product of one matrix from each stack.
type Fill<'a, T> = &'a (
        dyn Fn([usize; 2], Range<usize>, Range<usize>, ArrayViewMut2<'_, T>, &mut Workspace<T>)
            + Sync
    );

impl<'a> Stacks<'a> {
    fn new(mut left: Array, mut right: Array, dims: &'a [usize]) -> Result<Self> {
        let mut batch = &dims[..left.rank().max(right.rank()).saturating_sub(2)];
        let inner = left.dims()[left.rank() - 1];
        if right.rank() == 1 {
            right = right.reshaped(&[inner, 1])?;
        }
        // Against one matrix, a whole batch is one tall matrix.
        if left.rank() == 1 || right.rank() == 2 {
            left = left.reshaped(&[left.len() / inner, inner])?;
        }
        if right.rank() == 2 {
            batch = &[];
        }
        let sizes = [left.dims()[left.rank() - 2], inner, right.dims()[right.rank() - 1]];
        Ok(Self { left, right, batch, sizes })
    }

    fn product<T: Multiply>(&self) -> Result<Vec<T>> {
        let (buffer, right) = (self.left.buffer::<T>()?, Stack::<T>::new(&self.right)?);
        let [height, inner, width] = self.sizes;
        Ok(self.share(inner, &|[a, b], rows, columns, sums, work| {
            let left = Matrix::of(&self.left, buffer, a).with_rows(rows);
            // The size of the part must not choose, since it depends on the number of threads.
            match right.get(b, columns) {
                right if height == 1 => T::multiply_row(left, right, sums, work),
                Right::Plain(column) if width == 1 => {
                    let right = Right::Plain(left.transposed());
                    T::multiply_row(column.transposed(), right, sums.reversed_axes(), work);
                }
                right => T::multiply(Product::new(left, right), sums, work),
            }
        }))
    }

    /// The elements of all products. Each takes as long as `depth` multiply-adds of `f32`.
    fn share<T: Clone + Default + Send>(&self, depth: usize, fill: Fill<'_, T>) -> Vec<T> {
        /// With a vector, each multiply-add waits for memory.
        const COST_WITH_VECTOR: usize = 16;
        let [height, _, width] = self.sizes;
        let mut sums = vec![T::default(); self.batch.iter().product::<usize>() * height * width];
        let cost = if height == 1 || width == 1 { COST_WITH_VECTOR } else { 1 };
        let threads = threads::count_for(sums.len().saturating_mul(depth * cost));
        let parts = Part::whole(&mut sums, [height, width]).divided(threads);
        threads::share(threads, parts, &|mut part| {
            let ([matrices, rows, columns], work) = (part.ranges(), &mut Workspace::default());
            for index in matrices {
                let operands = [&self.left, &self.right].map(|stack| self.matrix_for(stack, index));
                fill(operands, rows.clone(), columns.clone(), part.matrix(index), work);
            }
        });
        sums
    }

    /// The matrix of `stack` that the product at `index` reads. Both count in row-major order.
    fn matrix_for(&self, stack: &Array, index: usize) -> usize {
        let own = stack.dims()[..stack.rank() - 2].iter().rev();
        let (mut found, mut stride) = (0, 1);
        for (position, &size) in unravel(index, self.batch.iter().copied()).zip(own) {
            found += position.min(size - 1) * stride;
            stride *= size;
        }
        found
    }
}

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
