//! A weight that is packed in strips once, in the type that it is stored in.
//!
//! Narrow elements are widened in the registers, to just what their nodes would have computed.

use std::ops::Range;

use half::f16;
use onnxdsl_core::Result;
use onnxdsl_core::element::Real;

use super::tiles::{Memory, PANEL, Spare, Strips, pieces};
use super::{Matrix, allocate, copy};
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{CACHE_LINE, Lanes, Line, Task};
use crate::weights::Quantized;

/// Rows are decoded this many at a time. A strip holds a whole number of such groups.
const GROUP: usize = LANES;

pub(crate) struct Panels {
    /// In one strip.
    groups: usize,
    elements: Elements,
}

enum Elements {
    Floats(Floats),
    Halves(Halves),
    Nibbles(Steps<4>),
    Bytes(Steps<8>),
}

struct Floats(Vec<Line<f32>>);

struct Halves(Vec<[f16; LANES]>);

/// Stands for `(step - zero) * scale`.
struct Steps<const BITS: usize> {
    /// A word has the steps of consecutive rows, the first in its lowest bits.
    words: Vec<Line<u32>>,
    /// The zero points and the scales of each block of rows.
    parameters: Vec<[Line<f32>; 2]>,
    /// In one strip.
    blocks: usize,
    /// A block has `1 << block_shift` groups.
    block_shift: u32,
}

/// Evaluates `body` with `source` set to the elements, whatever their type.
macro_rules! with_source {
    ($panels:expr, $source:ident => $body:expr) => {
        match &$panels.elements {
            Elements::Floats($source) => $body,
            Elements::Halves($source) => $body,
            Elements::Nibbles($source) => $body,
            Elements::Bytes($source) => $body,
        }
    };
}

impl Panels {
    pub(super) fn of_floats(matrix: Matrix<'_, f32>) -> Result<Self> {
        let groups = matrix.height().div_ceil(GROUP);
        let mut lines = allocate(&[matrix.width().div_ceil(LANES), groups, GROUP])?;
        pack_all(matrix, Line::flatten(&mut lines).as_chunks_mut().0, groups);
        Ok(Self { groups, elements: Elements::Floats(Floats(lines)) })
    }

    pub(super) fn of_halves(matrix: Matrix<'_, f16>) -> Result<Self> {
        let groups = matrix.height().div_ceil(GROUP);
        let mut lines = allocate(&[matrix.width().div_ceil(LANES), groups, GROUP])?;
        pack_all(matrix, &mut lines, groups);
        Ok(Self { groups, elements: Elements::Halves(Halves(lines)) })
    }

    /// `None` unless whole groups of rows share their scales and zero points.
    pub(super) fn of_steps(matrix: &Quantized<'_>) -> Result<Option<Self>> {
        let Some(block_shift) = matrix.block_height().ilog2().checked_sub(GROUP.ilog2()) else {
            return Ok(None);
        };
        let groups = matrix.dims()[0].div_ceil(GROUP);
        let elements = match matrix.bits() {
            ..=4 => Elements::Nibbles(Steps::new(matrix, groups, block_shift)?),
            _ => Elements::Bytes(Steps::new(matrix, groups, block_shift)?),
        };
        Ok(Some(Self { groups, elements }))
    }

    /// Writes `factors` times the columns from `first` on, in the order of [`crate::vector::dot`].
    pub(super) fn multiply_row(
        &self,
        factors: &[f32],
        first: usize,
        sums: &mut [f32],
        vectors: Vectors,
    ) {
        let (groups, first_strip) = (self.groups, first / LANES);
        with_source!(self, source => vectors.run(RowProduct { source, groups, first_strip, factors, sums }));
    }
}

fn pack_all<T: Real>(matrix: Matrix<'_, T>, lines: &mut [[T; LANES]], groups: usize) {
    let stride = groups * GROUP;
    for panel in pieces(0..matrix.width(), PANEL * LANES) {
        let strips = &mut lines[panel.start / LANES * stride..];
        copy::pack(matrix.with_columns(panel), strips, stride);
    }
}

impl Strips<f32> for Panels {
    fn strips<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        spare: &'a mut Spare<f32>,
        vectors: Vectors,
    ) -> (&'a [Line<f32>], usize) {
        let (groups, strips) = (self.groups, columns.start / LANES..columns.end.div_ceil(LANES));
        if let Elements::Floats(Floats(lines)) = &self.elements {
            return (&lines[strips.start * groups * GROUP + rows.start..], groups * GROUP);
        }
        let wanted = rows.start / GROUP..rows.end.div_ceil(GROUP);
        let stride = wanted.len() * GROUP;
        let lines = spare.lines(strips.len() * stride);
        with_source!(self, source => {
            vectors.run(Widening { source, groups, strips, wanted, lines });
        });
        (&lines[rows.start % GROUP..], stride)
    }

    fn memory(&self, column: usize) -> Option<Memory> {
        Some(with_source!(self, source => source.memory(column / LANES, self.groups)))
    }
}

/// Packed elements of one type.
trait Source {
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

    fn new(matrix: &Quantized<'_>, groups: usize, block_shift: u32) -> Result<Self> {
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

/// Writes some groups of some strips as `f32`.
struct Widening<'a, S> {
    source: &'a S,
    groups: usize,
    strips: Range<usize>,
    wanted: Range<usize>,
    lines: &'a mut [Line<f32>],
}

impl<S: Source> Task for Widening<'_, S> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<L: Lanes>(self, lanes: L) {
        let mut targets = self.lines.as_chunks_mut::<GROUP>().0.iter_mut();
        for strip in self.strips {
            for (index, lines) in self.wanted.clone().zip(&mut targets) {
                let group = self.source.group(strip, index, self.groups);
                for row in 0..GROUP {
                    lanes.store(S::row(group, row, lanes), &mut lines[row].0);
                }
            }
        }
    }
}

/// A row times some strips. It reads each element once, so memory sets its pace.
struct RowProduct<'a, S> {
    source: &'a S,
    groups: usize,
    first_strip: usize,
    factors: &'a [f32],
    sums: &'a mut [f32],
}

impl<S: Source> Task for RowProduct<'_, S> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn run<L: Lanes>(self, lanes: L) {
        const BYTES_AHEAD: usize = 4096;
        let Self { source, groups, .. } = self;
        let (whole, rest) = self.factors.as_chunks::<GROUP>();
        for (strip, sums) in (self.first_strip..).zip(self.sums.chunks_mut(LANES)) {
            let mut partial = [lanes.splat(0); GROUP];
            for (index, factors) in whole.iter().enumerate() {
                let group = source.group(strip, index, groups);
                let start = (strip * groups + index) * S::GROUP_BYTES + BYTES_AHEAD;
                for line in 0..S::GROUP_BYTES / CACHE_LINE {
                    lanes.prefetch(source.start().wrapping_add(start + line * CACHE_LINE));
                }
                for row in 0..GROUP {
                    let factor = lanes.splat(factors[row].to_bits());
                    let product = lanes.multiply(factor, S::row(group, row, lanes));
                    partial[row] = lanes.add(partial[row], product);
                }
            }
            let mut total = lanes.splat(0);
            for row in 0..GROUP {
                if let Some(factor) = rest.get(row) {
                    let last = S::row(source.group(strip, whole.len(), groups), row, lanes);
                    let product = lanes.multiply(lanes.splat(factor.to_bits()), last);
                    partial[row] = lanes.add(partial[row], product);
                }
                total = lanes.add(total, partial[row]);
            }
            let mut line = [0.0; LANES];
            lanes.store(total, &mut line);
            sums.copy_from_slice(&line[..sums.len()]);
        }
    }
}
