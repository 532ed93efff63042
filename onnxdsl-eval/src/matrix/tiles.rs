//! The product of matrices of `f32` or of bytes, a tile of sums in the registers at a time.
//!
//! The left operand is read where it lies. The right one comes in strips of [`LANES`] columns.
//! Each sum takes its terms in order, in [chunks](chunks) whose totals it adds up. So its bits
//! depend neither on the tile that it falls in nor on the width of the vectors.

use std::ops::Range;

use ndarray::{ArrayViewMut2, s};

use super::{Matrix, Offsets, chunks, copy};
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{CACHE_LINE, Lane, Lanes, Line, Task};

/// The strips that are multiplied with all rows of a block before the next are.
pub(super) const PANEL: usize = 4;
/// So many rows of sums stay in the cache beside a chunk of a panel.
const BLOCK_HEIGHT: usize = 192;

pub(super) type BlockRow<T> = [T; PANEL * LANES];

/// Writes what the sums of these rows and columns start from.
pub(super) type Start<'a, T> = &'a dyn Fn(Range<usize>, Range<usize>, &mut [BlockRow<T>]);

/// A right operand.
pub(super) trait Strips<T> {
    /// These rows of the strips that hold these columns, and how far apart the strips lie. They
    /// are borrowed if they are stored that way, and else written to `spare`.
    fn strips<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        spare: &'a mut Spare<T>,
    ) -> (&'a [Line<T>], usize);

    /// The memory that holds the panel from this column on, if it is worth fetching ahead.
    fn panel_memory(&self, _column: usize) -> Range<*const u8> {
        std::ptr::null()..std::ptr::null()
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
    ) -> (&'a [Line<f32>], usize) {
        let (lines, stride) = (spare.lines(rows.len() * columns.len().div_ceil(LANES)), rows.len());
        let part = self.with_rows(rows).with_columns(columns);
        copy::pack(part, Line::flatten(lines).as_chunks_mut().0, stride);
        (lines, stride)
    }
}

/// Working memory, which the products of one thread share.
pub(crate) struct Workspace<T> {
    pub(super) vectors: Vectors,
    sums: Spare<T>,
    strips: Spare<T>,
    offsets: [Vec<isize>; 2],
}

impl<T: Default> Default for Workspace<T> {
    fn default() -> Self {
        let (sums, strips, offsets) = Default::default();
        Self { vectors: Vectors::in_use(), sums, strips, offsets }
    }
}

/// A left operand times some columns of a right one.
pub(super) struct Tiled<'a, T> {
    pub(super) left: Matrix<'a, T>,
    pub(super) right: &'a dyn Strips<T>,
    /// They start with a strip.
    pub(super) columns: Range<usize>,
    pub(super) start: Start<'a, T>,
    /// See [`chunks`].
    pub(super) period: usize,
}

impl<T: Lane> Tiled<'_, T> {
    pub(super) fn write_to(&self, mut target: ArrayViewMut2<'_, T>, work: &mut Workspace<T>) {
        let Self { left, right, columns, .. } = self;
        let Workspace { vectors, offsets: [row_offsets, column_offsets], .. } = work;
        let (height, depth) = (left.height(), left.width());
        let block_height = height.div_ceil(height.div_ceil(BLOCK_HEIGHT)).next_multiple_of(6);
        for rows in pieces(0..height, block_height) {
            let row_offsets = left.rows.part(rows.clone()).list(row_offsets);
            for panel in pieces(columns.clone(), PANEL * LANES) {
                let sums = work.sums.lines(rows.len() * PANEL);
                (self.start)(rows.clone(), panel.clone(), Line::flatten(sums).as_chunks_mut().0);
                let next = if panel.end < columns.end { panel.end } else { columns.start };
                let mut ahead = Lookahead::new(right.panel_memory(next), depth * rows.len() / 6);
                for chunk in chunks(depth, self.period) {
                    let column_offsets = left.columns.part(chunk.clone()).list(column_offsets);
                    let left = Matrix::listed(left.buffer, row_offsets, column_offsets);
                    let (strips, stride) = right.strips(chunk, panel.clone(), &mut work.strips);
                    let strip_count = panel.len().div_ceil(LANES);
                    let sums = sums.as_chunks_mut().0;
                    vectors.run(Chunk { left, strips, stride, strip_count, sums, ahead: &mut ahead });
                }
                let own = panel.start - columns.start..panel.end - columns.start;
                let block: &[BlockRow<T>] = Line::flatten(sums).as_chunks().0;
                copy::store(block, target.slice_mut(s![rows.clone(), own]));
            }
        }
    }
}

/// `range` in pieces of `size`, and then the rest.
pub(super) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Fetches the next panel from memory bit by bit, while this one is multiplied.
#[derive(Clone, Copy)]
struct Lookahead {
    address: *const u8,
    step: usize,
}

impl Lookahead {
    fn new(memory: Range<*const u8>, steps: usize) -> Self {
        let step = (memory.end.addr() - memory.start.addr()).div_ceil(steps.max(1));
        // Asking for an address that is not mapped is slow.
        let address = if memory.is_empty() { &0 } else { memory.start };
        Self { address, step: step.min(CACHE_LINE) }
    }
}

/// Adds the products of one chunk to the sums of a block.
struct Chunk<'a, T> {
    /// Its offsets are listed.
    left: Matrix<'a, T>,
    strips: &'a [Line<T>],
    stride: usize,
    strip_count: usize,
    sums: &'a mut [[Line<T>; PANEL]],
    ahead: &'a mut Lookahead,
}

impl<T: Lane> Task for Chunk<'_, T> {
    const MULTIPLIES_BYTES: bool = !T::IS_FLOAT;

    #[inline(always)]
    fn run<L: Lanes>(mut self, lanes: L) {
        if const { L::TILE[1] == 1 } {
            for strip in 0..self.strip_count {
                self.add_strips::<L, 1>(lanes, strip);
            }
        } else {
            match self.strip_count {
                1 => self.add_strips::<L, 1>(lanes, 0),
                2 => self.add_strips::<L, 2>(lanes, 0),
                3 => self.add_strips::<L, 3>(lanes, 0),
                _ => self.add_strips::<L, PANEL>(lanes, 0),
            }
        }
    }
}

// Indexing compiles to far less unoptimised code than iterators, and unrolls more surely.
#[allow(clippy::needless_range_loop)]
impl<T: Lane> Chunk<'_, T> {
    #[inline(always)]
    fn add_strips<L: Lanes, const WIDTH: usize>(&mut self, lanes: L, first_strip: usize) {
        let (start, height, mut row) = (self.left.checked_start(), self.sums.len(), 0);
        while row < height {
            // SAFETY: `start` is that of the left operand, and has been checked.
            row += unsafe {
                if const { L::TILE[0] >= 6 } && height - row > 4 {
                    self.add_tile::<L, 6, WIDTH>(lanes, start, row, first_strip)
                } else if const { L::TILE[0] >= 4 } && height - row > 2 {
                    self.add_tile::<L, 4, WIDTH>(lanes, start, row, first_strip)
                } else {
                    self.add_tile::<L, 2, WIDTH>(lanes, start, row, first_strip)
                }
            };
        }
    }

    /// Gives the number of rows that it did. A tile that reaches past the last row repeats it.
    ///
    /// # Safety
    ///
    /// `start` is the [`checked_start`](Matrix::checked_start) of the left operand. Checking each
    /// read instead would make the loop a third slower.
    #[inline(always)]
    unsafe fn add_tile<L: Lanes, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        lanes: L,
        start: *const T,
        first_row: usize,
        first_strip: usize,
    ) -> usize {
        let (Offsets::Listed(rows), Offsets::Listed(columns)) = (self.left.rows, self.left.columns)
        else {
            unreachable!("a chunk lists its offsets")
        };
        let (sums, count) = (&mut self.sums[first_row..], HEIGHT.min(rows.len() - first_row));
        let mut row_starts = [start; HEIGHT];
        for row in 0..HEIGHT {
            row_starts[row] = start.wrapping_offset(rows[first_row + row.min(count - 1)]);
        }
        let mut strips = [self.strips; WIDTH];
        for strip in 0..WIDTH {
            strips[strip] = &self.strips[(first_strip + strip) * self.stride..][..columns.len()];
        }

        let Lookahead { mut address, step } = *self.ahead;
        let mut tile = [[lanes.splat(0); WIDTH]; HEIGHT];
        for inner in 0..columns.len() {
            let mut lines = [lanes.splat(0); WIDTH];
            for strip in 0..WIDTH {
                lines[strip] = lanes.load(&strips[strip][inner]);
            }
            for row in 0..HEIGHT {
                // SAFETY: this is an element of the left operand.
                let factor = unsafe { *row_starts[row].wrapping_offset(columns[inner]) };
                let factor = lanes.splat(factor.bits());
                for strip in 0..WIDTH {
                    tile[row][strip] = if const { T::IS_FLOAT } {
                        lanes.add_product(tile[row][strip], factor, lines[strip])
                    } else {
                        lanes.add_byte_products(tile[row][strip], factor, lines[strip])
                    };
                }
            }
            if first_strip == 0 {
                lanes.prefetch(address);
                address = address.wrapping_add(step);
            }
        }
        self.ahead.address = address;

        for row in 0..HEIGHT {
            if row < count {
                for strip in 0..WIDTH {
                    let line = &mut sums[row][first_strip + strip];
                    let total = if const { T::IS_FLOAT } {
                        lanes.add(lanes.load(line), tile[row][strip])
                    } else {
                        lanes.add_words(lanes.load(line), tile[row][strip])
                    };
                    lanes.store(total, line);
                }
            }
        }
        count
    }
}
