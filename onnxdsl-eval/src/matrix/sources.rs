//! The types of element that a packed weight can hold.
//!
//! Narrow elements are widened in the registers, to just what their nodes would have computed.

use half::f16;
use onnxdsl_core::Result;

use super::tiles::Memory;
use super::{allocate, pieces};
use crate::vector::LANES;
use crate::vector::lanes::{Lanes, Line};
use crate::weights::Quantized;

/// Rows are decoded this many at a time. A strip holds a whole number of such groups.
pub(super) const GROUP: usize = LANES;

pub(super) struct Floats(pub(super) Vec<Line<f32>>);

pub(super) struct Halves(pub(super) Vec<[f16; LANES]>);

/// Stands for `(step - zero) * scale`.
pub(super) struct Steps<const BITS: usize> {
    /// A word has the steps of consecutive rows, the first in its lowest bits.
    words: Vec<Line<u32>>,
    /// The zero points and the scales of each block of rows.
    parameters: Vec<[Line<f32>; 2]>,
    /// In one strip.
    blocks: usize,
    /// A block has `1 << block_shift` groups.
    block_shift: u32,
}

/// Packed elements of one type.
pub(super) trait Source {
    type Group<'a>: Copy
    where
        Self: 'a;
    const GROUP_BYTES: usize;

    /// Takes the number of groups in a strip too.
    fn group(&self, strip: usize, group: usize, groups: usize) -> Self::Group<'_>;
    fn row<L: Lanes>(group: Self::Group<'_>, row: usize, lanes: L) -> L::Vector;
    fn start(&self) -> *const u8;

    fn memory(&self, strip: usize, groups: usize) -> Memory {
        let (row_bytes, strip_bytes) = (Self::GROUP_BYTES / GROUP, groups * Self::GROUP_BYTES);
        Memory { address: self.start().wrapping_add(strip * strip_bytes), row_bytes, strip_bytes }
    }
}

impl Source for Floats {
    type Group<'a> = &'a [Line<f32>; GROUP];
    const GROUP_BYTES: usize = size_of::<[Line<f32>; GROUP]>();

    #[inline(always)]
    fn group(&self, strip: usize, group: usize, groups: usize) -> Self::Group<'_> {
        &self.0.as_chunks().0[strip * groups + group]
    }

    #[inline(always)]
    fn row<L: Lanes>(group: Self::Group<'_>, row: usize, lanes: L) -> L::Vector {
        lanes.load(&group[row].0)
    }

    fn start(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }
}

impl Source for Halves {
    type Group<'a> = &'a [[f16; LANES]; GROUP];
    const GROUP_BYTES: usize = size_of::<[[f16; LANES]; GROUP]>();

    #[inline(always)]
    fn group(&self, strip: usize, group: usize, groups: usize) -> Self::Group<'_> {
        &self.0.as_chunks().0[strip * groups + group]
    }

    #[inline(always)]
    fn row<L: Lanes>(group: Self::Group<'_>, row: usize, lanes: L) -> L::Vector {
        lanes.widen(&group[row])
    }

    fn start(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }
}

impl<const BITS: usize> Steps<BITS> {
    const PER_WORD: usize = u32::BITS as usize / BITS;
    const WORDS_PER_GROUP: usize = GROUP / Self::PER_WORD;

    pub(super) fn new(matrix: &Quantized<'_>, groups: usize, block_shift: u32) -> Result<Self> {
        let [height, width] = matrix.dims();
        let (strips, blocks) = (width.div_ceil(LANES), groups.div_ceil(1 << block_shift));
        let mut words: Vec<Line<u32>> = allocate(&[strips, groups, Self::WORDS_PER_GROUP])?;
        let mut parameters: Vec<[Line<f32>; 2]> = allocate(&[strips, blocks])?;
        let mut steps = [0; LANES];
        for (strip, columns) in pieces(0..width, LANES).enumerate() {
            let words = &mut words[strip * groups * Self::WORDS_PER_GROUP..];
            for row in 0..height {
                matrix.read_steps(row, columns.clone(), &mut steps);
                let shift = row % Self::PER_WORD * BITS;
                let line = words[row / Self::PER_WORD].0.iter_mut();
                line.zip(steps).for_each(|(word, step)| *word |= u32::from(step) << shift);
            }
            for (block, [zeros, scales]) in
                parameters[strip * blocks..][..blocks].iter_mut().enumerate()
            {
                let row = (block << block_shift) * GROUP;
                matrix.read_parameters(row, columns.clone(), &mut zeros.0, &mut scales.0);
            }
        }
        Ok(Self { words, parameters, blocks, block_shift })
    }
}

impl<const BITS: usize> Source for Steps<BITS> {
    type Group<'a> = (&'a [Line<u32>], &'a [Line<f32>; 2]);
    const GROUP_BYTES: usize = Self::WORDS_PER_GROUP * size_of::<Line<u32>>();

    #[inline(always)]
    fn group(&self, strip: usize, group: usize, groups: usize) -> Self::Group<'_> {
        let words = &self.words[(strip * groups + group) * Self::WORDS_PER_GROUP..];
        let parameters = &self.parameters[strip * self.blocks + (group >> self.block_shift)];
        (&words[..Self::WORDS_PER_GROUP], parameters)
    }

    #[inline(always)]
    fn row<L: Lanes>((words, [zeros, scales]): Self::Group<'_>, row: usize, lanes: L) -> L::Vector {
        let (words, shift) =
            (lanes.load(&words[row / Self::PER_WORD].0), row % Self::PER_WORD * BITS);
        let steps = lanes.field(words, shift as u32, (1 << BITS) - 1);
        lanes.multiply(lanes.subtract(steps, lanes.load(&zeros.0)), lanes.load(&scales.0))
    }

    fn start(&self) -> *const u8 {
        self.words.as_ptr().cast()
    }
}
