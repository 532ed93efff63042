//! The innermost loop of a product, which keeps a tile of sums in the registers.

use super::{Matrix, Offsets};
use crate::vector::lanes::{Lane, Lanes, Line, Task};

/// The strips that are multiplied with all rows of a block before the next are.
pub(super) const PANEL: usize = 4;
pub(super) const TILE_HEIGHT: usize = 6;

/// Where some strips are stored. It may reach past the last.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    pub(super) address: *const u8,
    pub(super) row_bytes: usize,
    pub(super) strip_bytes: usize,
}

/// What to fetch next, and how far to go on with each term.
struct Lookahead {
    address: *const u8,
    step: usize,
}

/// Adds the products of one chunk to the sums of a block.
pub(super) struct Chunk<'a, 'row, T> {
    /// Its offsets are listed.
    pub(super) left: Matrix<'a, T>,
    pub(super) strips: &'a [Line<T>],
    pub(super) stride: usize,
    pub(super) strip_count: usize,
    pub(super) sums: &'a mut [&'row mut [T]],
    /// Whether the sums are zero so far, whatever they hold.
    pub(super) is_first: bool,
    /// The next chunk, which is fetched into the cache meanwhile.
    pub(super) ahead: Option<Memory>,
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

    /// The part of the next chunk that the tile at this place fetches. The tiles share the work
    /// evenly, since memory cannot keep up with a few of them.
    #[inline(always)]
    fn lookahead(&self, first_row: usize, first_strip: usize, width: usize) -> Lookahead {
        let tiles = self.sums.len().div_ceil(TILE_HEIGHT);
        let (tile, turns) = (first_row / TILE_HEIGHT, (tiles / width).max(1));
        match self.ahead.filter(|_| tile / width < turns) {
            Some(Memory { address, row_bytes, strip_bytes }) => {
                let step = row_bytes.div_ceil(turns);
                let done = tile / width * step * self.left.width();
                let address =
                    address.wrapping_add((first_strip + tile % width) * strip_bytes + done);
                Lookahead { address, step }
            }
            None => Lookahead { address: self.strips.as_ptr().cast(), step: 0 },
        }
    }

    /// Gives the number of rows that it did. A tile that reaches past the last row repeats it.
    ///
    /// # Safety
    ///
    /// `start` is the [`checked_start`](Matrix::checked_start) of the left operand. The loop has no
    /// registers to spare for checking each read.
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
        let count = HEIGHT.min(rows.len() - first_row);
        let mut row_starts = [start; HEIGHT];
        for row in 0..HEIGHT {
            row_starts[row] = start.wrapping_offset(rows[first_row + row.min(count - 1)]);
        }
        let mut strips = [self.strips; WIDTH];
        for strip in 0..WIDTH {
            strips[strip] = &self.strips[(first_strip + strip) * self.stride..][..columns.len()];
        }

        let Lookahead { mut address, step } = self.lookahead(first_row, first_strip, L::TILE[1]);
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
                let lines =
                    &mut self.sums[first_row + row].as_chunks_mut().0[first_strip..][..WIDTH];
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
