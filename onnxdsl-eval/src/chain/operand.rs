//! Reads a tile of a tensor that a chain is given, in any layout and type.

use std::ops::Range;

use half::f16;
use onnxdsl_core::array::Strides;
use onnxdsl_core::{Array, DataType, Dims};

use crate::kernels::stages::Rows;
use crate::vector::{halves, widest};

/// Some whole rows of the innermost axis, or a part of one.
pub(super) struct Tile {
    /// Of its first element, along the merged axes.
    pub(super) position: Dims,
    pub(super) width: usize,
    /// Its place among the results that this thread writes.
    pub(super) range: Range<usize>,
}

/// Elements as they are stored: `f32` or `i32`, `f16`, and `i8` or `u8`.
pub(super) enum Cells<Words, Halves, Bytes> {
    Words(Words),
    Halves(Halves),
    Bytes(Bytes),
}

pub(super) type Readable<'a> = Cells<&'a [f32], &'a [f16], &'a [u8]>;
pub(super) type Writable<'a> = Cells<&'a mut [f32], &'a mut [f16], &'a mut [u8]>;

/// The type of the [`Cells`] that hold `dtype`.
pub(super) fn cell_type(dtype: DataType) -> DataType {
    match dtype {
        DataType::I32 => DataType::F32,
        DataType::I8 => DataType::U8,
        other => other,
    }
}

pub(super) struct Operand {
    pub(super) dtype: DataType,
    /// Along the merged axes, innermost first.
    pub(super) strides: Strides,
    pub(super) home: Home,
}

pub(super) enum Home {
    /// As its cell type.
    Array(Array),
    /// The register that loads it writes its result over it.
    Result,
}

/// What an operand holds for one tile.
pub(super) struct View<'a> {
    cells: Readable<'a>,
    dtype: DataType,
    start: usize,
    step: isize,
    row_step: isize,
}

impl Operand {
    /// `None` if a result is written over it.
    pub(super) fn view(&self, tile: &Tile) -> Option<View<'_>> {
        let Home::Array(array) = &self.home else { return None };
        let cells = match array.dtype() {
            DataType::F32 => array.buffer().map(Cells::Words),
            DataType::F16 => array.buffer().map(Cells::Halves),
            _ => array.buffer().map(Cells::Bytes),
        };
        let steps =
            tile.position.iter().zip(&self.strides).map(|(&at, stride)| at as isize * stride);
        Some(View {
            cells: cells.expect("an operand has its cell type"),
            dtype: self.dtype,
            start: array.offset().wrapping_add_signed(steps.sum()),
            step: self.strides[0],
            row_step: self.strides[1],
        })
    }
}

impl View<'_> {
    /// If a stage can read it where it lies.
    pub(super) fn as_rows(&self) -> Option<Rows<'_>> {
        let (&Cells::Words(buffer), DataType::F32, 0 | 1) = (&self.cells, self.dtype, self.step)
        else {
            return None;
        };
        Some(Rows {
            buffer,
            start: self.start,
            row_step: self.row_step,
            is_repeated: self.step == 0,
        })
    }

    /// The whole tile, if each of its rows carries on from the one before.
    pub(super) fn longest_row(&self, tile: &Tile) -> usize {
        if self.row_step == self.step * tile.width as isize { tile.range.len() } else { tile.width }
    }

    pub(super) fn load(&self, register: &mut [f32], tile: &Tile) {
        for (index, row) in register.chunks_mut(self.longest_row(tile)).enumerate() {
            let start = self.start.wrapping_add_signed(index as isize * self.row_step);
            match self.step {
                1 => convert(&self.cells, self.dtype, start, row),
                0 => {
                    convert(&self.cells, self.dtype, start, &mut row[..1]);
                    let repeated = row[0];
                    widest!(row.fill(repeated));
                }
                step => {
                    let positions = (0..).map(|k| start.wrapping_add_signed(k * step));
                    match (&self.cells, self.dtype) {
                        (Cells::Words(words), DataType::F32) => {
                            row.iter_mut().zip(positions).for_each(|(x, at)| *x = words[at])
                        }
                        _ => row
                            .chunks_mut(1)
                            .zip(positions)
                            .for_each(|(x, at)| convert(&self.cells, self.dtype, at, x)),
                    }
                }
            }
        }
    }
}

/// Fills `floats` from neighbouring elements.
pub(super) fn convert(cells: &Readable<'_>, dtype: DataType, start: usize, floats: &mut [f32]) {
    fn each<T: Copy>(from: &[T], to: &mut [f32], f: impl Fn(T) -> f32) {
        widest!(to.iter_mut().zip(from).for_each(|(to, &from)| *to = f(from)));
    }

    let range = start..start + floats.len();
    match (cells, dtype) {
        (Cells::Words(words), DataType::F32) => floats.copy_from_slice(&words[range]),
        (Cells::Words(words), _) => each(&words[range], floats, of_integer),
        (Cells::Halves(halves), _) => halves::widen(&halves[range], floats),
        (Cells::Bytes(bytes), DataType::U8) => each(&bytes[range], floats, f32::from),
        (Cells::Bytes(bytes), _) => each(&bytes[range], floats, |byte| f32::from(byte as i8)),
    }
}

/// Takes the bits of an `i32`.
#[inline(always)]
pub(super) fn of_integer(word: f32) -> f32 {
    word.to_bits() as i32 as f32
}
