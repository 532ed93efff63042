//! Copies between matrices and the layouts that the vector loops work in.

use std::array::from_fn;

use ndarray::ArrayViewMut2;
use onnxdsl_core::element::Real;

use super::Matrix;
use crate::vector::{LANES, widest};

/// The side of the squares in which a matrix is turned.
const SIDE: usize = 4;

/// Writes `matrix` as strips of [`LANES`] columns, each row by row and `stride` rows apart. Columns
/// past the last keep what they held.
pub(super) fn pack<T: Real>(matrix: Matrix<'_, T>, strips: &mut [[T; LANES]], stride: usize) {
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

fn pack_strip<T: Real>(matrix: Matrix<'_, T>, lines: &mut [[T; LANES]]) {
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

/// Takes a matrix whose rows are dense.
pub(super) fn rows<T>(matrix: ArrayViewMut2<'_, T>) -> Vec<&mut [T]> {
    matrix.into_outer_iter_mut().map(|row| row.into_slice().expect("the rows are dense")).collect()
}

/// Copies the start of each row of `block` to `target`, whose rows or else columns are dense.
pub(super) fn store<T: Real, const WIDTH: usize>(
    block: &[[T; WIDTH]],
    target: ArrayViewMut2<'_, T>,
) {
    let width = target.ncols();
    if width == 1 || target.strides()[1] == 1 {
        return rows(target)
            .iter_mut()
            .zip(block)
            .for_each(|(row, sums)| row.copy_from_slice(&sums[..width]));
    }
    let mut columns = rows(target.reversed_axes());
    let (squares, _) = block.as_chunks::<SIDE>();
    let turned = [squares.len() * SIDE, columns.len() - columns.len() % SIDE];
    for (group, first) in columns.as_chunks_mut::<SIDE>().0.iter_mut().zip((0..).step_by(SIDE)) {
        let targets = group.each_mut().map(|it| &mut it.as_chunks_mut::<SIDE>().0[..squares.len()]);
        for (index, square) in squares.iter().enumerate() {
            let turned = turn(from_fn(|row| square[row].as_chunks().0[first / SIDE]));
            (0..SIDE).for_each(|k| targets[k][index] = turned[k]);
        }
    }
    for (index, column) in columns.iter_mut().enumerate() {
        let done = if index < turned[1] { turned[0] } else { 0 };
        column.iter_mut().zip(block).skip(done).for_each(|(sum, row)| *sum = row[index]);
    }
}

#[inline(always)]
fn turn<T: Real>(square: [[T; SIDE]; SIDE]) -> [[T; SIDE]; SIDE] {
    #[cfg(target_arch = "x86_64")]
    if const { size_of::<T>() == size_of::<f32>() } {
        use std::arch::x86_64::{__m128, _MM_TRANSPOSE4_PS};
        use std::mem::transmute_copy;
        // SAFETY: the sizes agree, an element of four bytes is any bits, and x86-64 has SSE. Left
        // to itself, the compiler moves the elements one by one, at a third of the speed.
        return unsafe {
            let [mut a, mut b, mut c, mut d]: [__m128; SIDE] = transmute_copy(&square);
            _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
            transmute_copy(&[a, b, c, d])
        };
    }
    from_fn(|row| from_fn(|column| square[column][row]))
}
