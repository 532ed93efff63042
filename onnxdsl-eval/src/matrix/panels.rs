//! A weight that is packed in strips once, in the type that it is stored in.

use std::ops::Range;

use half::f16;
use onnxdsl_core::Result;

use super::blocks::{Spare, Strips};
use super::sources::{Floats, GROUP, Halves, Source, Steps};
use super::tiles::{Memory, PANEL};
use super::{Matrix, allocate, copy, pieces};
use crate::vector::LANES;
use crate::vector::dispatch::Vectors;
use crate::vector::lanes::{CACHE_LINE, Lanes, Line, Task};
use crate::weights::Quantized;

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
        let pack: Pack<f32> =
            |matrix, strips, stride| copy::pack_floats(matrix, strips, stride, Vectors::in_use());
        pack_all(matrix, Line::flatten(&mut lines).as_chunks_mut().0, groups, pack);
        Ok(Self { groups, elements: Elements::Floats(Floats(lines)) })
    }

    pub(super) fn of_halves(matrix: Matrix<'_, f16>) -> Result<Self> {
        let groups = matrix.height().div_ceil(GROUP);
        let mut lines = allocate(&[matrix.width().div_ceil(LANES), groups, GROUP])?;
        pack_all(matrix, &mut lines, groups, copy::pack);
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

/// Takes a matrix, its strips, and how far apart they lie.
type Pack<T> = fn(Matrix<'_, T>, &mut [[T; LANES]], usize);

fn pack_all<T: Copy>(
    matrix: Matrix<'_, T>,
    lines: &mut [[T; LANES]],
    groups: usize,
    pack: Pack<T>,
) {
    let stride = groups * GROUP;
    for panel in pieces(0..matrix.width(), PANEL * LANES) {
        let strips = &mut lines[panel.start / LANES * stride..];
        pack(matrix.with_columns(panel), strips, stride);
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
