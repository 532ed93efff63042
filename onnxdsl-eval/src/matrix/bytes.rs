//! Exact products of 8-bit integers that have zero points. Sums wrap round at 32 bits.
//!
//! Four bytes go to a word, unsigned on the left and signed on the right, since that is what
//! processors multiply. The zero points are taken out of the sums afterwards.

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArrayViewMut2;
use onnxdsl_core::{Array, DataType, Result};

use super::blocks::{Spare, Strips, Tiled, Workspace};
use super::tiles::Memory;
use super::{Matrix, allocate, pieces};
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{CACHE_LINE, Line};
use crate::vector::{LANES, widest};
use crate::weights::{Key, Patience, kept};

pub(crate) const PER_WORD: usize = size_of::<u32>();

/// What turns a byte of one signedness into a byte of the other that is 128 away.
const FLIP: u8 = 128;

/// A left operand as words of unsigned bytes.
pub(crate) struct Words {
    /// `[count, channels / 4, plane]`
    pub(crate) words: Vec<u32>,
    /// What has been added to each byte, and must be to its zero point.
    pub(crate) shift: u32,
}

impl Words {
    /// Takes `[count, channels, plane]` bytes, and joins the channels in fours.
    pub(crate) fn new(array: &Array, channels: usize, plane: usize) -> Result<Self> {
        let flip = if array.dtype() == DataType::I8 { FLIP } else { 0 };
        let (bytes, depth) = (array.words::<u8>()?, channels.div_ceil(PER_WORD));
        let mut words: Vec<u32> = allocate(&[bytes.len() / channels, depth])?;
        let flips = u32::from_le_bytes([flip; PER_WORD]);
        if plane == 1 && channels.is_multiple_of(PER_WORD) {
            let pairs = words.iter_mut().zip(bytes.as_chunks().0);
            widest!(pairs.for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes) ^ flips));
        } else {
            for (index, channel) in bytes.chunks_exact(plane).enumerate() {
                let (image, own) = (index / channels, index % channels);
                let words = &mut words[(image * depth + own / PER_WORD) * plane..][..plane];
                widest!(for (word, &byte) in words.iter_mut().zip(channel) {
                    *word |= u32::from(byte ^ flip) << (own % PER_WORD * 8);
                });
            }
        }
        Ok(Self { words, shift: flip.into() })
    }
}

/// A right operand in strips of signed bytes.
pub(crate) struct BytePanels {
    /// After the columns comes one more strip, whose first column holds ones.
    lines: Vec<Line<u32>>,
    /// The words in a column.
    depth: usize,
    /// The bytes in a column, without those that fill its words up.
    height: u32,
    column_sums: Vec<u32>,
    /// What has been added to each byte, and must be to its zero point.
    shift: u32,
}

impl BytePanels {
    /// One for each matrix of a stack whose rows go by channel and then by one of `taps` taps.
    pub(crate) fn of_stack(stack: &Array, taps: usize) -> Result<Arc<Vec<Self>>> {
        let flip = if stack.dtype() == DataType::U8 { FLIP } else { 0 };
        let pack = || {
            let matrices = 0..stack.dims()[..stack.rank() - 2].iter().product();
            let pack =
                |index| Self::new(Matrix::of(stack, stack.word_buffer()?, index), flip, taps);
            matrices.map(pack).collect()
        };
        let key = Key::of(stack).with([taps]);
        kept(key, Patience::None, &pack)?.map_or_else(|| pack().map(Arc::new), Ok)
    }

    fn new(matrix: Matrix<'_, u8>, flip: u8, taps: usize) -> Result<Self> {
        let (channels, width) = (matrix.height() / taps, matrix.width());
        let (depth, strips) = (channels.div_ceil(PER_WORD) * taps, width.div_ceil(LANES));
        let mut lines: Vec<Line<u32>> = allocate(&[strips + 1, depth])?;
        let mut column_sums: Vec<u32> = allocate(&[strips, LANES])?;
        let (own, ones) = lines.split_at_mut(strips * depth);
        // The word of each row, and the shift to its byte there.
        let places = || {
            (0..channels).flat_map(move |channel| {
                (0..taps).map(move |tap| (channel / PER_WORD * taps + tap, channel % PER_WORD * 8))
            })
        };
        places().for_each(|(word, shift)| ones[word].0[0] |= 1 << shift);
        let mut bytes = allocate(&[matrix.height()])?;
        let strips = own.chunks_exact_mut(depth).zip(column_sums.as_chunks_mut::<LANES>().0);
        for ((lines, sums), columns) in strips.zip(pieces(0..width, LANES)) {
            super::copy::pack(matrix.with_columns(columns), &mut bytes, matrix.height());
            widest!(for (bytes, (word, shift)) in bytes.iter().zip(places()) {
                let words = &mut lines[word].0;
                for lane in 0..LANES {
                    words[lane] |= u32::from(bytes[lane] ^ flip) << shift;
                    sums[lane] = sums[lane].wrapping_add((bytes[lane] ^ flip) as i8 as u32);
                }
            });
        }
        let (height, shift) = (matrix.height() as u32, u32::from(flip).wrapping_neg());
        Ok(Self { lines, depth, height, column_sums, shift })
    }

    /// Writes `left` times these `columns`. Each row and each column has a zero point, and those of
    /// the rows are [shifted](Words::shift) already.
    pub(crate) fn multiply(
        &self,
        left: Matrix<'_, u32>,
        columns: Range<usize>,
        [row_zeros, column_zeros]: [&dyn Fn(usize) -> u32; 2],
        target: ArrayViewMut2<'_, u32>,
        work: &mut Workspace<u32>,
    ) {
        let first = columns.start;
        let zeros =
            Vec::from_iter(columns.clone().map(|it| column_zeros(it).wrapping_add(self.shift)));
        let mut row_sums = vec![0; left.height()];
        if zeros.iter().any(|&zero| zero != 0) {
            let ones = self.column_sums.len()..self.column_sums.len() + 1;
            let target = ArrayViewMut2::from_shape([left.height(), 1], &mut row_sums);
            Tiled { left, right: self, columns: ones, start: None, period: self.depth }
                .write_to(target.expect("there is a sum for each row"), work);
        }
        // (a - y)(b - z) = ab - yb - (a - y)z
        let start = &|rows: Range<usize>, own: Range<usize>, block: &mut [&mut [u32]]| {
            let (sums, zeros) = (&self.column_sums[own.clone()], &zeros[own.start - first..]);
            widest!(for (row, starts) in rows.zip(block) {
                let row_zero = row_zeros(row);
                let centred = row_sums[row].wrapping_sub(row_zero.wrapping_mul(self.height));
                for ((start, sum), zero) in starts.iter_mut().zip(sums).zip(zeros) {
                    let excess =
                        row_zero.wrapping_mul(*sum).wrapping_add(centred.wrapping_mul(*zero));
                    *start = excess.wrapping_neg();
                }
            });
        };
        Tiled { left, right: self, columns, start: Some(start), period: self.depth }
            .write_to(target, work);
    }
}

impl Strips<u32> for BytePanels {
    fn strips<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        _: &'a mut Spare<u32>,
        _: Vectors,
    ) -> (&'a [Line<u32>], usize) {
        (&self.lines[columns.start / LANES * self.depth + rows.start..], self.depth)
    }

    fn memory(&self, column: usize) -> Option<Memory> {
        let address = self.lines.as_ptr().wrapping_add(column / LANES * self.depth).cast();
        Some(Memory { address, row_bytes: CACHE_LINE, strip_bytes: CACHE_LINE * self.depth })
    }
}
