//! Cuts a stack of products into parts for threads.

use std::ops::Range;

use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};

/// A strip of packed columns is this wide, and the blocks of `matrixmultiply` divide it. A cut at a
/// multiple of it leaves every element with the instructions that it had, and so with the same bits.
pub(crate) const ALIGNMENT: usize = crate::vector::LANES;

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
