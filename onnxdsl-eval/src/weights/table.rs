//! The numbers, the scales or the zero points of a narrow weight, read where they are stored.

use std::ops::Range;

use half::f16;
use onnxdsl_core::array::{Strides, row_major_strides};
use onnxdsl_core::{Array, DataType, Dims};

use super::{Key, Widening};
use crate::matrix::Matrix;

/// Has a number for each element of a weight. Neighbours may share one.
#[derive(Clone)]
pub(crate) struct Table {
    /// Only its storage and its type count. Integers that are narrower than that type are packed.
    holder: Array,
    bits: usize,
    /// Whether unsigned integers count from the middle of their range.
    is_centred: bool,
    /// This and the strides count numbers, however many a byte holds.
    offset: usize,
    strides: Strides,
    /// For each axis, how many positions in a row share a number.
    blocks: Dims,
}

impl Table {
    /// Takes an array with the weight's rank. `None` for a type that is not read here.
    pub(crate) fn new(array: &Array) -> Option<Self> {
        use DataType::{F16, F32, I4, I8, U4, U8};
        if let Some(widening) = array.recipe::<Widening>() {
            return Self::new(&array.same_view_of(widening.cast_operand()?)?);
        }
        matches!(array.dtype(), F16 | F32 | I4 | I8 | U4 | U8).then(|| Self {
            holder: array.clone(),
            bits: array.dtype().bits().unwrap_or_default(),
            is_centred: false,
            offset: array.offset(),
            strides: array.strides().into(),
            blocks: Dims::from_elem(1, array.rank()),
        })
    }

    /// Unsigned numbers with the sizes `dims`, packed in dense bytes with the lowest bits first.
    pub(crate) fn packed(bytes: &Array, bits: usize, dims: &[usize]) -> Option<Self> {
        (bytes.dtype() == DataType::U8 && bytes.is_dense()).then(|| Self {
            holder: bytes.clone(),
            bits,
            is_centred: false,
            offset: bytes.offset() * (8 / bits),
            strides: row_major_strides(dims),
            blocks: Dims::from_elem(1, dims.len()),
        })
    }

    pub(crate) fn centred(self) -> Self {
        Self { is_centred: true, ..self }
    }

    /// Lets `size` positions of `axis` share each number.
    pub(crate) fn in_blocks(mut self, axis: usize, size: usize) -> Self {
        self.blocks[axis] = size;
        self
    }

    pub(super) fn is_integer(&self) -> bool {
        self.holder.dtype().is_integer()
    }

    /// The table as an array of the sizes `dims`, if it is one.
    pub(super) fn as_array(&self, dims: &[usize]) -> Option<&Array> {
        let is_plain = self.holder.dtype().bits() == Some(self.bits) && self.holder.dims() == dims;
        Some(&self.holder).filter(|_| is_plain && !self.is_centred)
    }

    pub(super) fn describe(&self, key: &mut Key) {
        key.add_source(&self.holder);
        key.view.extend([self.bits, self.is_centred.into(), self.offset]);
        key.add_lists(&self.blocks, &self.strides);
    }

    /// The matrix whose elements are at `rows[i] + columns[j]` in the row-major order of `dims`.
    /// `None` if such a sum carries over from one axis or block to the next.
    pub(super) fn sheet(
        &self,
        dims: &[usize],
        rows: &[usize],
        columns: &[usize],
    ) -> Option<Sheet<'_>> {
        // For each axis, the largest position, and the largest within a block.
        let mut reach = vec![[0, 0]; dims.len()];
        let mut locate = |flats: &[usize], first: usize| {
            let mut own = vec![[0, 0]; dims.len()];
            let offsets = Vec::from_iter(flats.iter().map(|&(mut flat)| {
                let mut offset = first as isize;
                for axis in (0..dims.len()).rev() {
                    let (position, block) = (flat % dims[axis], self.blocks[axis]);
                    flat /= dims[axis];
                    own[axis] = [own[axis][0].max(position), own[axis][1].max(position % block)];
                    offset += (position / block) as isize * self.strides[axis];
                }
                offset
            }));
            reach
                .iter_mut()
                .zip(own)
                .for_each(|(all, own)| *all = [all[0] + own[0], all[1] + own[1]]);
            offsets
        };
        let (rows, columns) = (locate(rows, self.offset), locate(columns, 0));
        let fits = |axis: usize| reach[axis][0] < dims[axis] && reach[axis][1] < self.blocks[axis];
        (0..dims.len()).all(fits).then_some(Sheet { cells: self.cells()?, rows, columns })
    }

    fn cells(&self) -> Option<Cells<'_>> {
        let (holder, bits) = (&self.holder, self.bits as u32);
        let (bytes, stored_bits) = match (holder.dtype(), holder.packed_buffer()) {
            (DataType::F32, _) => return holder.buffer().ok().map(Cells::Floats),
            (DataType::F16, _) => return holder.buffer().ok().map(Cells::Halves),
            (_, Some(pairs)) => (pairs, 4),
            (DataType::U8, _) => (holder.word_buffer().ok()?, bits),
            _ => (holder.word_buffer().ok()?, 8),
        };
        let middle = 1 << (bits - 1);
        let flip = if holder.dtype().is_unsigned() { 0 } else { middle };
        let zero = if self.is_centred { middle } else { flip };
        Some(Cells::Integers(Integers { bytes, stored_bits, bits, flip, zero }))
    }
}

#[derive(Clone, Copy)]
enum Cells<'a> {
    Floats(&'a [f32]),
    Halves(&'a [f16]),
    Integers(Integers<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct Integers<'a> {
    bytes: &'a [u8],
    stored_bits: u32,
    pub(super) bits: u32,
    /// The sign bit, or zero if there is none.
    flip: u8,
    /// The step that stands for zero.
    pub(super) zero: u8,
}

impl Integers<'_> {
    /// The number plus `zero`, which is not negative.
    #[inline]
    fn step(self, position: usize) -> u8 {
        let bit = position * self.stored_bits as usize;
        (self.bytes[bit / 8] >> (bit % 8) & u8::MAX >> (8 - self.bits)) ^ self.flip
    }
}

/// A table as a matrix.
pub(super) struct Sheet<'a> {
    cells: Cells<'a>,
    pub(super) rows: Vec<isize>,
    pub(super) columns: Vec<isize>,
}

impl Sheet<'_> {
    pub(super) fn integers(&self) -> Option<Integers<'_>> {
        if let Cells::Integers(integers) = self.cells { Some(integers) } else { None }
    }

    pub(super) fn halves(&self) -> Option<Matrix<'_, f16>> {
        let Cells::Halves(buffer) = self.cells else { return None };
        Some(Matrix::listed(buffer, &self.rows, &self.columns))
    }

    fn positions(&self, row: usize, columns: Range<usize>) -> impl Iterator<Item = usize> {
        let row = self.rows[row];
        self.columns[columns].iter().map(move |column| (row + column) as usize)
    }

    /// Writes some [steps](Integers::step) of a row.
    pub(super) fn read_steps(
        &self,
        integers: Integers<'_>,
        row: usize,
        columns: Range<usize>,
        out: &mut [u8],
    ) {
        out.iter_mut()
            .zip(self.positions(row, columns))
            .for_each(|(out, at)| *out = integers.step(at));
    }

    /// Lets `combine` change each element of `out` by a number of a row.
    pub(super) fn apply(
        &self,
        row: usize,
        columns: Range<usize>,
        out: &mut [f32],
        combine: impl Fn(f32, f32) -> f32,
    ) {
        let mut latest = (usize::MAX, 0.0);
        for (out, position) in out.iter_mut().zip(self.positions(row, columns)) {
            if position != latest.0 {
                let number = match self.cells {
                    Cells::Floats(floats) => floats[position],
                    Cells::Halves(halves) => halves[position].to_f32(),
                    Cells::Integers(it) => f32::from(it.step(position)) - f32::from(it.zero),
                };
                latest = (position, number);
            }
            *out = combine(*out, latest.1);
        }
    }
}
