//! The product of matrices of `f32` or of bytes, a tile of sums in the registers at a time.
//!
//! The left operand is read where it lies. The right one comes in strips of [`LANES`] columns.
//! Each sum takes its terms in order, in [chunks](chunks) whose totals it adds up. So its bits
//! depend neither on the tile that it falls in nor on the width of the vectors.

use std::ops::Range;

use ndarray::{ArrayViewMut2, Axis};

use super::{Matrix, Offsets, chunks, copy};
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{Lane, Lanes, Line, Task};

/// The strips that are multiplied with all rows of a block before the next are.
pub(super) const PANEL: usize = 4;
/// So many rows of sums stay in the cache beside a chunk of a panel.
const BLOCK_HEIGHT: usize = 32 * TILE_HEIGHT;
const TILE_HEIGHT: usize = 6;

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

/// Where some strips are stored. It may reach past the last.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) address: *const u8,
    pub(super) row_bytes: usize,
    pub(super) strip_bytes: usize,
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
        _: Vectors,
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
            height.div_ceil(height.div_ceil(BLOCK_HEIGHT)).next_multiple_of(TILE_HEIGHT);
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
                    copy::store::<T, { PANEL * LANES }>(block.as_chunks().0, own);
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

/// `range` in pieces of `size`, and then the rest.
pub(super) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Adds the products of one chunk to the sums of a block.
struct Chunk<'a, 'row, T> {
    /// Its offsets are listed.
    left: Matrix<'a, T>,
    strips: &'a [Line<T>],
    stride: usize,
    strip_count: usize,
    sums: &'a mut [&'row mut [T]],
    /// Whether the sums are zero so far, whatever they hold.
    is_first: bool,
    /// The next chunk. Each of the first tiles fetches one of its strips into the cache.
    ahead: Option<Memory>,
}

impl<T: Lane> Task for Chunk<'_, '_, T> {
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
impl<T: Lane> Chunk<'_, '_, T> {
    #[inline(always)]
    fn add_strips<L: Lanes, const WIDTH: usize>(&mut self, lanes: L, first_strip: usize) {
        let (start, height, mut row) = (self.left.checked_start(), self.sums.len(), 0);
        while row < height {
            // SAFETY: `start` is that of the left operand, and has been checked.
            row += unsafe {
                if const { L::TILE[0] >= TILE_HEIGHT } && height - row > 4 {
                    self.add_tile::<L, TILE_HEIGHT, WIDTH>(lanes, start, row, first_strip)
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

        let strip_ahead = if const { L::TILE[1] == 1 } {
            first_strip + PANEL * first_row
        } else {
            first_row / TILE_HEIGHT
        };
        let (mut address, step) = match self.ahead {
            Some(it) if strip_ahead < PANEL => {
                (it.address.wrapping_add(strip_ahead * it.strip_bytes), it.row_bytes)
            }
            _ => (columns.as_ptr().cast(), 0),
        };
        let mut tile = [[lanes.splat(0); WIDTH]; HEIGHT];
        for inner in 0..columns.len() {
            lanes.prefetch(address);
            address = address.wrapping_add(step);
            let mut lines = [lanes.splat(0); WIDTH];
            for strip in 0..WIDTH {
                lines[strip] = lanes.load(&strips[strip][inner].0);
            }
            for row in 0..HEIGHT {
                // SAFETY: this is an element of the left operand.
                let factor = unsafe { *row_starts[row].wrapping_offset(columns[inner]) };
                let factor = lanes.splat(factor.bits());
                for strip in 0..WIDTH {
                    tile[row][strip] = lanes.pin(if const { T::IS_FLOAT } {
                        lanes.add_product(tile[row][strip], factor, lines[strip])
                    } else {
                        lanes.add_byte_products(tile[row][strip], factor, lines[strip])
                    });
                }
            }
        }

        for row in 0..HEIGHT {
            if row < count {
                let lines = &mut sums[row].as_chunks_mut().0[first_strip..][..WIDTH];
                for strip in 0..WIDTH {
                    let line = &mut lines[strip];
                    let earlier = if self.is_first { lanes.splat(0) } else { lanes.load(line) };
                    let total = if const { T::IS_FLOAT } {
                        lanes.add(earlier, tile[row][strip])
                    } else {
                        lanes.add_words(earlier, tile[row][strip])
                    };
                    lanes.store(total, line);
                }
            }
        }
        count
    }
}
