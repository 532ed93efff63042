//! Copies between matrices and the layouts that the vector loops work in.

use std::array::from_fn;

use ndarray::ArrayViewMut2;

use super::Matrix;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{Lane, Lanes, Task};
use crate::vector::{LANES, widest};

/// Writes `matrix` as strips of [`LANES`] columns, each row by row and `stride` rows apart. Columns
/// past the last keep what they held.
pub(super) fn pack<T: Copy>(matrix: Matrix<'_, T>, strips: &mut [[T; LANES]], stride: usize) {
    let (height, width) = (matrix.height(), matrix.width());
    let whole = if matrix.columns.is_dense() { width / LANES } else { 0 };
    if whole > 0 {
        widest!(for row in 0..height {
            for (strip, line) in matrix.dense_row(row).as_chunks().0.iter().enumerate() {
                strips[strip * stride + row] = *line;
            }
        });
    }
    for strip in whole..width.div_ceil(LANES) {
        let part = matrix.with_columns(strip * LANES..width.min((strip + 1) * LANES));
        pack_strip(part, &mut strips[strip * stride..][..height]);
    }
}

fn pack_strip<T: Copy>(matrix: Matrix<'_, T>, lines: &mut [[T; LANES]]) {
    let width = matrix.width();
    if matrix.columns.is_dense() {
        let rows = lines.iter_mut().enumerate();
        return rows.for_each(|(row, line)| line[..width].copy_from_slice(matrix.dense_row(row)));
    }
    let offsets: [isize; LANES] = from_fn(|column| matrix.columns.at(column.min(width - 1)));
    for (line, row) in lines.iter_mut().zip(matrix.rows.iter()) {
        for (element, offset) in line[..width].iter_mut().zip(&offsets) {
            *element = matrix.buffer[(row + offset) as usize];
        }
    }
}

/// Like [`pack`], and faster for a matrix whose columns lie one element after another.
pub(super) fn pack_floats(
    matrix: Matrix<'_, f32>,
    strips: &mut [[f32; LANES]],
    stride: usize,
    vectors: Vectors,
) {
    let (height, width) = (matrix.height(), matrix.width());
    let turned = if matrix.rows.is_dense() && height >= LANES { width / LANES } else { 0 };
    for strip in 0..turned {
        let columns: [&[f32]; LANES] =
            from_fn(|k| matrix.transposed().dense_row(strip * LANES + k));
        let mut lines =
            Vec::from_iter(strips[strip * stride..][..height].iter_mut().map(|it| &mut it[..]));
        vectors.run(Transposition { sources: &columns, targets: &mut lines });
    }
    if turned * LANES < width {
        pack(matrix.with_columns(turned * LANES..width), &mut strips[turned * stride..], stride);
    }
}

/// Takes a matrix whose rows are dense.
pub(super) fn rows<T>(matrix: ArrayViewMut2<'_, T>) -> Vec<&mut [T]> {
    matrix.into_outer_iter_mut().map(|row| row.into_slice().expect("the rows are dense")).collect()
}

/// Copies the start of each row of `block` to `target`, whose rows or else columns are dense.
pub(super) fn store<T: Lane>(block: &[&[T]], target: ArrayViewMut2<'_, T>, vectors: Vectors) {
    let width = target.ncols();
    if width == 1 || target.strides()[1] == 1 {
        rows(target)
            .iter_mut()
            .zip(block)
            .for_each(|(row, sums)| row.copy_from_slice(&sums[..width]));
    } else {
        vectors.run(Transposition { sources: block, targets: &mut rows(target.reversed_axes()) });
    }
}

/// Writes element `j` of source `i` to element `i` of target `j`, for each source and target.
struct Transposition<'a, 'row, T> {
    sources: &'a [&'a [T]],
    targets: &'a mut [&'row mut [T]],
}

impl<T: Lane> Task for Transposition<'_, '_, T> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<L: Lanes>(self, lanes: L) {
        let (squares, _) = self.targets.as_chunks_mut::<LANES>();
        let (groups, _) = self.sources.as_chunks::<LANES>();
        let turned = squares.len() * LANES;
        for (across, targets) in squares.iter_mut().enumerate() {
            for (down, sources) in groups.iter().enumerate() {
                let mut square = [lanes.splat(0); LANES];
                for k in 0..LANES {
                    square[k] = lanes.load(&sources[k].as_chunks().0[across]);
                }
                let square = lanes.transpose(square);
                for k in 0..LANES {
                    lanes.store(square[k], &mut targets[k].as_chunks_mut().0[down]);
                }
            }
        }
        for (index, target) in self.targets.iter_mut().enumerate() {
            let done = if index < turned { groups.len() * LANES } else { 0 };
            let pairs = target[done..].iter_mut().zip(&self.sources[done..]);
            pairs.for_each(|(element, source)| *element = source[index]);
        }
    }
}
