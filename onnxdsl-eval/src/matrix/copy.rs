//! Copies between matrices and the layouts that the vector loops work in.

use std::array::from_fn;

use ndarray::ArrayViewMut2;

use super::Matrix;
use crate::vector::{LANES, widest};

/// The side of the squares in which a matrix is turned, which the compiler does with shuffles.
const SIDE: usize = 4;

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
    let turned = if matrix.rows.is_dense() { width - width % SIDE } else { 0 };
    for first in (0..turned).step_by(SIDE) {
        let columns: [&[T]; SIDE] = from_fn(|k| matrix.transposed().dense_row(first + k));
        let (squares, rest) = lines.as_chunks_mut::<SIDE>();
        let sources = columns.map(|column| &column.as_chunks::<SIDE>().0[..squares.len()]);
        for (index, square) in squares.iter_mut().enumerate() {
            for (line, row) in square.iter_mut().zip(turn(from_fn(|k| sources[k][index]))) {
                line[first..first + SIDE].copy_from_slice(&row);
            }
        }
        for (line, row) in rest.iter_mut().zip(squares.len() * SIDE..) {
            line[first..first + SIDE].copy_from_slice(&columns.map(|column| column[row]));
        }
    }
    if turned < width {
        let offsets: [isize; LANES] = from_fn(|column| matrix.columns.at(column.min(width - 1)));
        for (line, row) in lines.iter_mut().zip(matrix.rows.iter()) {
            for (element, offset) in line[turned..width].iter_mut().zip(&offsets[turned..]) {
                *element = matrix.buffer[(row + offset) as usize];
            }
        }
    }
}

/// Copies the start of each row of `block` to `target`, whose rows or else columns are dense.
pub(super) fn store<T: Copy, const WIDTH: usize>(
    block: &[[T; WIDTH]],
    mut target: ArrayViewMut2<'_, T>,
) {
    const DENSE: &str = "the rows or the columns of a product are dense";
    if target.ncols() == 1 || target.strides()[1] == 1 {
        return widest!(for (row, sums) in target.rows_mut().into_iter().zip(block) {
            let row = row.into_slice().expect(DENSE);
            match row.as_mut_array() {
                Some(whole) => *whole = *sums,
                None => row.copy_from_slice(&sums[..row.len()]),
            }
        });
    }
    let mut columns: smallvec::SmallVec<[&mut [T]; WIDTH]> =
        target.columns_mut().into_iter().map(|column| column.into_slice().expect(DENSE)).collect();
    let (squares, _) = block.as_chunks::<SIDE>();
    let turned = [squares.len() * SIDE, columns.len() - columns.len() % SIDE];
    for (group, first) in columns.as_chunks_mut::<SIDE>().0.iter_mut().zip((0..).step_by(SIDE)) {
        let targets = group.each_mut().map(|it| &mut it.as_chunks_mut::<SIDE>().0[..squares.len()]);
        for (index, square) in squares.iter().enumerate() {
            let turned = turn(from_fn(|row| from_fn(|k| square[row][first + k])));
            (0..SIDE).for_each(|k| targets[k][index] = turned[k]);
        }
    }
    for (index, column) in columns.iter_mut().enumerate() {
        let done = if index < turned[1] { turned[0] } else { 0 };
        column.iter_mut().zip(block).skip(done).for_each(|(sum, row)| *sum = row[index]);
    }
}

#[inline(always)]
fn turn<T: Copy>(square: [[T; SIDE]; SIDE]) -> [[T; SIDE]; SIDE] {
    from_fn(|row| from_fn(|column| square[column][row]))
}
