//! Multiplies strided matrices, and cuts a stack of products into parts for threads.

use std::ops::Range;

use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};

use crate::number::Number;
use crate::vector;

/// The blocks of `matrixmultiply` divide this. A cut at a multiple of it leaves every element with
/// the instructions that it had, and so with the same bits.
pub(crate) const ALIGNMENT: usize = 16;

/// A strided matrix that is not empty.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    pub(crate) buffer: &'a [T],
    pub(crate) start: usize,
    pub(crate) dims: [usize; 2],
    pub(crate) strides: [isize; 2],
}

impl<'a, T> Matrix<'a, T> {
    /// Takes the elements in row-major order.
    pub(crate) fn dense(buffer: &'a [T], rows: usize) -> Self {
        let width = buffer.len() / rows;
        Self { buffer, start: 0, dims: [rows, width], strides: [width as isize, 1] }
    }

    pub(crate) fn rows(self, rows: Range<usize>) -> Self {
        Self { start: self.position(rows.start, 0), dims: [rows.len(), self.dims[1]], ..self }
    }

    pub(crate) fn columns(self, columns: Range<usize>) -> Self {
        self.transposed().rows(columns).transposed()
    }

    pub(crate) fn transposed(mut self) -> Self {
        self.dims.reverse();
        self.strides.reverse();
        self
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

impl<'a> Matrix<'a, f32> {
    /// Borrowed if its elements are neighbours, and else copied to `spare`.
    fn row<'b>(&self, row: usize, spare: &'b mut Vec<f32>) -> &'b [f32]
    where
        'a: 'b,
    {
        if self.strides[1] == 1 {
            return &self.buffer[self.position(row, 0)..][..self.dims[1]];
        }
        spare.clear();
        spare.extend((0..self.dims[1]).map(|column| self.buffer[self.position(row, column)]));
        spare
    }
}

/// No result depends on the strides.
pub(crate) trait Multiply: Number {
    /// Adds `a` times `b` to `sums`.
    fn multiply(a: Matrix<'_, Self>, b: Matrix<'_, Self>, mut sums: ArrayViewMut2<'_, Self>) {
        for row in 0..a.dims[0] {
            for inner in 0..a.dims[1] {
                let factor = a.buffer[a.position(row, inner)];
                for column in 0..b.dims[1] {
                    let sum = &mut sums[[row, column]];
                    *sum = sum.plus(factor.times(b.buffer[b.position(inner, column)]));
                }
            }
        }
    }

    /// For an `a` of one row, and `sums` that are zero. It may round otherwise than `multiply`.
    fn multiply_row(a: Matrix<'_, Self>, b: Matrix<'_, Self>, sums: ArrayViewMut2<'_, Self>) {
        Self::multiply(a, b, sums);
    }
}

/// Defines `multiply` by a function of `matrixmultiply`.
macro_rules! tuned {
    ($gemm:path) => {
        fn multiply(a: Matrix<'_, Self>, b: Matrix<'_, Self>, mut sums: ArrayViewMut2<'_, Self>) {
            let ([rows, inner], columns) = (a.dims, b.dims[1]);
            assert!(inner == b.dims[0] && sums.dim() == (rows, columns));
            let (down, across) = (sums.strides()[0], sums.strides()[1]);
            // SAFETY: `pointer` checks the reach of each operand, and the assertion that the sizes
            // agree. Nothing else borrows the elements of `sums`.
            unsafe {
                $gemm(
                    rows,
                    inner,
                    columns,
                    1.0,
                    a.pointer(),
                    a.strides[0],
                    a.strides[1],
                    b.pointer(),
                    b.strides[0],
                    b.strides[1],
                    1.0,
                    sums.as_mut_ptr(),
                    down,
                    across,
                );
            }
        }
    };
}

impl Multiply for u32 {}
impl Multiply for u64 {}

impl Multiply for f64 {
    tuned!(matrixmultiply::dgemm);
}

impl Multiply for f32 {
    tuned!(matrixmultiply::sgemm);

    /// Reads `b` once, along whichever axis is dense, where `sgemm` would first copy it. Both ways
    /// add in the order of [`vector::dot`].
    fn multiply_row(a: Matrix<'_, f32>, b: Matrix<'_, f32>, sums: ArrayViewMut2<'_, f32>) {
        let sums = sums.into_slice().expect("one row or column of a product is dense");
        let (mut spare_a, mut spare_b) = (Vec::new(), Vec::new());
        let factors = a.row(0, &mut spare_a);
        if b.strides[0] == 1 {
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum = vector::dot(factors, b.transposed().row(column, &mut spare_b));
            }
            return;
        }
        let mut lane_sums = vec![0.0; sums.len()];
        for lane in 0..vector::LANES.min(factors.len()) {
            for inner in (lane..factors.len()).step_by(vector::LANES) {
                vector::add_scaled(&mut lane_sums, factors[inner], b.row(inner, &mut spare_b));
            }
            vector::add_scaled(sums, 1.0, &lane_sums);
            lane_sums.fill(0.0);
        }
    }
}

/// Some rows and columns of some matrices, out of a stack that is being computed.
pub(crate) struct Part<'a, T> {
    start: [usize; 3],
    sums: ArrayViewMut3<'a, T>,
}

impl<'a, T> Part<'a, T> {
    /// All of a stack of dense matrices, which is not empty.
    pub(crate) fn whole(sums: &'a mut [T], [rows, columns]: [usize; 2]) -> Self {
        let dims = [sums.len() / (rows * columns), rows, columns];
        let sums = ArrayViewMut3::from_shape(dims, sums).expect("the sizes fit the elements");
        Self { start: [0; 3], sums }
    }

    /// Its matrices, rows and columns within the stack.
    pub(crate) fn ranges(&self) -> [Range<usize>; 3] {
        [0, 1, 2].map(|axis| self.start[axis]..self.start[axis] + self.sums.shape()[axis])
    }

    /// Takes a position in the stack.
    pub(crate) fn matrix(&mut self, index: usize) -> ArrayViewMut2<'_, T> {
        self.sums.index_axis_mut(Axis(0), index - self.start[0])
    }

    /// Parts of `size` along `axis`, and then the rest.
    pub(crate) fn cut(mut self, axis: usize, size: usize) -> Vec<Self> {
        let mut parts = Vec::new();
        while self.sums.shape()[axis] > size {
            let (first, rest) = self.sums.split_at(Axis(axis), size);
            parts.push(Self { start: self.start, sums: first });
            self.sums = rest;
            self.start[axis] += size;
        }
        parts.push(self);
        parts
    }

    /// Up to `count` parts of like size. Cutting a matrix makes each part read one operand in
    /// full, so the cut spares the larger.
    pub(crate) fn divided(self, count: usize) -> Vec<Self> {
        let (matrices, rows, columns) = self.sums.dim();
        if matrices % count == 0 || matrices > 2 * count {
            return self.cut(0, matrices.div_ceil(count));
        }
        let (axis, size) = if rows > columns { (1, rows) } else { (2, columns) };
        self.cut(axis, size.div_ceil(count).next_multiple_of(ALIGNMENT))
    }
}
