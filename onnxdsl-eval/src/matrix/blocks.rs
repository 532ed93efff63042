//! Takes a product of `f32` or of bytes through the caches, a block of rows and a panel at a time.
//!
//! The left operand is read where it lies. The right one comes in strips of [`LANES`] columns.
//! Each sum takes its terms in order, in [`chunks`] whose totals it adds up. So its bits depend
//! neither on the block that it falls in nor on the width of the vectors.

use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis};

use super::tiles::{Chunk, Memory, PANEL, TILE_HEIGHT};
use super::{Matrix, chunks, copy, pieces};
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{Lane, Line};

/// So many rows of sums stay in the cache beside a chunk of a panel.
const BLOCK_HEIGHT: usize = 4 * HEIGHT_STEP;
/// It holds whole tiles, and whole squares to transpose.
const HEIGHT_STEP: usize = TILE_HEIGHT * LANES / 2;

/// Writes what the sums of these rows and columns start from.
pub(super) type Start<'a, T> = &'a dyn Fn(Range<usize>, Range<usize>, &mut [&mut [T]]);

/// A right operand.
pub(super) trait Strips<T> {
    /// These rows of the strips that hold these columns, and how far apart the strips lie. They
    /// are borrowed if they are stored that way, and else written to `spare`.
    fn strips<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        spare: &'a mut Spare<T>,
        vectors: Vectors,
    ) -> (&'a [Line<T>], usize);

    /// Where the strips from this column on are stored, if they are worth fetching ahead.
    fn memory(&self, _column: usize) -> Option<Memory> {
        None
    }
}

/// Lines to write over, which grow to the most that is asked for.
#[derive(Default)]
pub(super) struct Spare<T>(Vec<Line<T>>);

impl<T: Lane> Spare<T> {
    pub(super) fn lines(&mut self, count: usize) -> &mut [Line<T>] {
        if self.0.len() < count {
            self.0 = vec![Line::default(); count];
        }
        &mut self.0[..count]
    }
}

impl Strips<f32> for Matrix<'_, f32> {
    fn strips<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        spare: &'a mut Spare<f32>,
        vectors: Vectors,
    ) -> (&'a [Line<f32>], usize) {
        let (lines, stride) = (spare.lines(rows.len() * columns.len().div_ceil(LANES)), rows.len());
        let part = self.with_rows(rows).with_columns(columns);
        copy::pack_floats(part, Line::flatten(lines).as_chunks_mut().0, stride, vectors);
        (lines, stride)
    }
}

/// Working memory, which the products of one thread share.
pub(crate) struct Workspace<T> {
    pub(super) vectors: Vectors,
    sums: Spare<T>,
    operands: OperandSpace<T>,
}

#[derive(Default)]
struct OperandSpace<T> {
    strips: Spare<T>,
    rows: Vec<isize>,
    columns: Vec<isize>,
}

impl<T: Default> Default for Workspace<T> {
    fn default() -> Self {
        Self {
            vectors: Vectors::in_use(),
            sums: Spare::default(),
            operands: OperandSpace::default(),
        }
    }
}

/// A left operand times some columns of a right one.
pub(super) struct Tiled<'a, T> {
    pub(super) left: Matrix<'a, T>,
    pub(super) right: &'a dyn Strips<T>,
    /// They start with a strip.
    pub(super) columns: Range<usize>,
    /// Without it, the sums start from zero.
    pub(super) start: Option<Start<'a, T>>,
    /// See [`chunks`].
    pub(super) period: usize,
}

impl<T: Lane> Tiled<'_, T> {
    pub(super) fn write_to(&self, mut target: ArrayViewMut2<'_, T>, work: &mut Workspace<T>) {
        let (height, first) = (self.left.height(), self.columns.start);
        let block_height =
            height.div_ceil(height.div_ceil(BLOCK_HEIGHT)).next_multiple_of(HEIGHT_STEP);
        for rows in pieces(0..height, block_height) {
            for panel in pieces(self.columns.clone(), PANEL * LANES) {
                let mut own = target.view_mut();
                own.slice_axis_inplace(Axis(0), rows.clone().into());
                own.slice_axis_inplace(Axis(1), (panel.start - first..panel.end - first).into());
                let mut add_up = |sums: &mut Vec<&mut [T]>| {
                    self.add_up(
                        rows.clone(),
                        panel.clone(),
                        sums,
                        work.vectors,
                        &mut work.operands,
                    );
                };
                if own.strides()[1] == 1 && panel.len().is_multiple_of(LANES) {
                    add_up(&mut copy::rows(own));
                } else {
                    let block = Line::flatten(work.sums.lines(rows.len() * PANEL));
                    add_up(&mut block.chunks_exact_mut(PANEL * LANES).collect());
                    copy::store(
                        &Vec::from_iter(block.chunks_exact(PANEL * LANES)),
                        own,
                        work.vectors,
                    );
                }
            }
        }
    }

    /// Each row of `sums` has room for whole strips.
    fn add_up(
        &self,
        rows: Range<usize>,
        panel: Range<usize>,
        sums: &mut [&mut [T]],
        vectors: Vectors,
        space: &mut OperandSpace<T>,
    ) {
        let Self { left, right, columns, start, period } = self;
        start.inspect(|start| start(rows.clone(), panel.clone(), sums));
        let rows = left.rows.part(rows).list(&mut space.rows);
        for chunk in chunks(left.width(), *period) {
            let is_first = chunk.start == 0 && start.is_none();
            let left = Matrix::listed(
                left.buffer,
                rows,
                left.columns.part(chunk.clone()).list(&mut space.columns),
            );
            let (row, column) = match (chunk.end < self.left.width(), panel.end < columns.end) {
                (true, _) => (chunk.end, panel.start),
                (false, has_more) => (0, if has_more { panel.end } else { columns.start }),
            };
            let ahead = right
                .memory(column)
                .map(|it| Memory { address: it.address.wrapping_add(row * it.row_bytes), ..it });
            let (strips, stride) = right.strips(chunk, panel.clone(), &mut space.strips, vectors);
            let strip_count = panel.len().div_ceil(LANES);
            vectors.run(Chunk { left, strips, stride, strip_count, sums, is_first, ahead });
        }
    }
}
