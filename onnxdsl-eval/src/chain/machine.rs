//! Takes the instructions of a chain over its tensors.

use std::ops::Range;

use half::f16;
use onnxdsl_core::array::Strides;
use onnxdsl_core::{Array, DataType, Dims, Result};
use smallvec::SmallVec;

use super::{Chain, Id, Instruction, Source};
use crate::kernels::stages::Rows;
use crate::threads;
use crate::vector::bytes::low_byte;
use crate::vector::lanes::Line;
use crate::vector::{LANES, halves, widest};

/// The most elements in a tile.
const TILE: usize = 1536;
/// That of one instruction on one element, in multiply-adds of a matrix product.
const COST: usize = 8;

/// Elements as they are stored: `f32` or `i32`, `f16`, and `i8` or `u8`.
enum Cells<Words, Halves, Bytes> {
    Words(Words),
    Halves(Halves),
    Bytes(Bytes),
}

type Readable<'a> = Cells<&'a [f32], &'a [f16], &'a [u8]>;
type Writable<'a> = Cells<&'a mut [f32], &'a mut [f16], &'a mut [u8]>;

/// The type of the [`Cells`] that hold `dtype`.
fn cell_type(dtype: DataType) -> DataType {
    match dtype {
        DataType::I32 => DataType::F32,
        DataType::I8 => DataType::U8,
        other => other,
    }
}

struct Operand {
    dtype: DataType,
    /// Along the merged axes, innermost first.
    strides: Strides,
    home: Home,
}

enum Home {
    /// As its cell type.
    Array(Array),
    /// The register that loads it writes its result over it.
    Result,
}

/// Some whole rows of the innermost axis, or a part of one.
struct Tile {
    /// Of its first element, along the merged axes.
    position: Dims,
    width: usize,
    /// Its place among the results that this thread writes.
    range: Range<usize>,
}

impl Chain {
    /// Gives the results that later nodes read. An operand that only the chain holds is written over.
    pub(crate) fn run(mut self) -> Result<Vec<(Id, Array)>> {
        let (mut operands, sizes) = self.merged_operands()?;
        let held = self.registers.iter().enumerate();
        let held = Vec::from_iter(held.filter_map(|(register, held)| Some((register, (*held)?))));
        let mut results = Vec::new();
        for &(register, (_, dtype)) in &held {
            let is_spent = |home: &&mut Home| matches!(home, Home::Array(it) if it.is_writable() && it.dtype() == cell_type(dtype) && it.dims() == &self.dims[..]);
            let spent =
                self.sole_origin(register).map(|index| &mut operands[index].home).filter(is_spent);
            results.push(match spent.map(|home| std::mem::replace(home, Home::Result)) {
                Some(Home::Array(array)) => array,
                _ => Array::zeros(cell_type(dtype), &self.dims)?,
            });
        }

        let len: usize = self.dims.iter().product();
        let threads = threads::count_for(len.saturating_mul((self.instructions.len() + 1) * COST));
        let share = len.div_ceil(threads).next_multiple_of(LANES);
        let mut parts = Vec::from_iter(
            (0..len).step_by(share).map(|start| (start..len.min(start + share), Vec::new())),
        );
        for result in &mut results {
            let pieces: Vec<Writable<'_>> = match result.dtype() {
                DataType::F32 => result.values_mut()?.chunks_mut(share).map(Cells::Words).collect(),
                DataType::F16 => {
                    result.values_mut()?.chunks_mut(share).map(Cells::Halves).collect()
                }
                _ => result.values_mut()?.chunks_mut(share).map(Cells::Bytes).collect(),
            };
            parts.iter_mut().zip(pieces).for_each(|((_, own), piece)| own.push(piece));
        }
        threads::share(threads, parts, &|(range, mut results)| {
            let mut lines = vec![Line::default(); (self.registers.len() + 1) * TILE / LANES];
            for tile in tiles(&sizes, range) {
                let spare = Line::flatten(&mut lines).chunks_exact_mut(TILE);
                let mut registers: Registers<'_> = spare
                    .map(|it| Register { floats: &mut it[..tile.range.len()], result: None })
                    .collect();
                for (result, &(register, _)) in results.iter_mut().zip(&held) {
                    registers[register].hold(result, tile.range.clone());
                }
                self.compute(&tile, &operands, &mut registers);
                registers.iter_mut().for_each(Register::store);
            }
        });
        let typed = |(result, (_, (id, dtype))): (Array, _)| Ok((id, result.reinterpreted(dtype)?));
        results.into_iter().zip(held).map(typed).collect()
    }

    /// Merges the axes that continue each other in every operand, and gives their sizes, innermost
    /// first. There are two at least.
    fn merged_operands(&mut self) -> Result<(Vec<Operand>, Dims)> {
        let arrays = Vec::from_iter(self.operands.drain(..).map(|(_, array)| array));
        let all: Vec<Strides> =
            arrays.iter().map(|it| it.broadcast_strides(&self.dims)).collect::<Result<_>>()?;
        let (mut sizes, mut axes) = (Dims::new(), Dims::new());
        for (axis, &size) in self.dims.iter().enumerate().rev().filter(|(_, size)| **size > 1) {
            match (axes.last(), sizes.last_mut()) {
                (Some(&inner), Some(merged))
                    if all.iter().all(|it| it[axis] == it[inner] * *merged as isize) =>
                {
                    *merged *= size
                }
                _ => {
                    axes.push(axis);
                    sizes.push(size);
                }
            }
        }
        sizes.push(1);
        let operand = |(array, strides): (Array, Strides)| {
            let (dtype, strides) =
                (array.dtype(), axes.iter().map(|&axis| strides[axis]).chain([0]).collect());
            Ok(Operand {
                dtype,
                strides,
                home: Home::Array(array.reinterpreted(cell_type(dtype))?),
            })
        };
        Ok((arrays.into_iter().zip(all).map(operand).collect::<Result<_>>()?, sizes))
    }

    /// The operand that a register starts from, if no other instruction reads that.
    fn sole_origin(&self, register: usize) -> Option<usize> {
        let mut loads = self.instructions.iter().filter_map(|instruction| match *instruction {
            Instruction::Load(own, source) if own == register => Some(source),
            _ => None,
        });
        let origin @ Source::Operand(index) = loads.next()? else { return None };
        let reads = |it: &&Instruction| matches!(it, Instruction::Load(_, source) | Instruction::Combine(.., source) if *source == origin);
        (self.instructions.iter().filter(reads).count() == 1).then_some(index)
    }

    /// The last register is spare.
    fn compute(&self, tile: &Tile, operands: &[Operand], registers: &mut [Register<'_>]) {
        let (len, spare) = (tile.range.len(), registers.len() - 1);
        for instruction in &self.instructions {
            match *instruction {
                Instruction::Map(register, ref map) => map(registers[register].floats),
                Instruction::Load(register, source) => {
                    load(source, register, tile, operands, registers)
                }
                Instruction::Combine(register, combine, source) => {
                    if let Source::Operand(index) = source
                        && let Some(view) = operands[index].view(tile)
                        && let Some(rows) = view.as_rows()
                    {
                        combine(registers[register].floats, view.longest_row(tile), rows);
                        continue;
                    }
                    let other = match source {
                        Source::Register(other) if other != register => other,
                        _ => {
                            load(source, spare, tile, operands, registers);
                            spare
                        }
                    };
                    let [own, other] =
                        registers.get_disjoint_mut([register, other]).expect("they differ");
                    combine(
                        own.floats,
                        len,
                        Rows { buffer: other.floats, start: 0, row_step: 0, is_repeated: false },
                    );
                }
            }
        }
    }
}

fn load(
    source: Source,
    register: usize,
    tile: &Tile,
    operands: &[Operand],
    registers: &mut [Register<'_>],
) {
    match source {
        Source::Register(source) => {
            let [own, source] =
                registers.get_disjoint_mut([register, source]).expect("they differ");
            own.floats.copy_from_slice(source.floats);
        }
        Source::Operand(index) => match operands[index].view(tile) {
            Some(view) => view.load(registers[register].floats, tile),
            None => registers[register].load_in_place(operands[index].dtype),
        },
    }
}

type Registers<'a> = SmallVec<[Register<'a>; 8]>;

/// One tile of a value.
struct Register<'a> {
    floats: &'a mut [f32],
    /// Where the floats go in the end, unless they are there already.
    result: Option<Writable<'a>>,
}

impl<'a> Register<'a> {
    fn hold(&mut self, result: &'a mut Writable<'_>, range: Range<usize>) {
        match result {
            Cells::Words(words) => self.floats = &mut words[range],
            Cells::Halves(halves) => self.result = Some(Cells::Halves(&mut halves[range])),
            Cells::Bytes(bytes) => self.result = Some(Cells::Bytes(&mut bytes[range])),
        }
    }

    /// Reads the operand that the result is written over.
    fn load_in_place(&mut self, dtype: DataType) {
        match &self.result {
            Some(Cells::Halves(halves)) => convert(&Cells::Halves(halves), dtype, 0, self.floats),
            Some(Cells::Bytes(bytes)) => convert(&Cells::Bytes(bytes), dtype, 0, self.floats),
            _ if dtype == DataType::I32 => {
                widest!(self.floats.iter_mut().for_each(|word| *word = of_integer(*word)))
            }
            _ => {}
        }
    }

    fn store(&mut self) {
        match &mut self.result {
            Some(Cells::Halves(halves)) => halves::narrow(self.floats, halves),
            Some(Cells::Bytes(bytes)) => {
                widest!(
                    bytes.iter_mut().zip(&*self.floats).for_each(|(byte, &x)| *byte = low_byte(x))
                );
            }
            _ => {}
        }
    }
}

/// Takes the sizes of the merged axes, and row-major positions.
fn tiles(sizes: &[usize], range: Range<usize>) -> impl Iterator<Item = Tile> {
    let mut next = range.start;
    std::iter::from_fn(move || {
        let (mut flat, left) = (next, range.end - next);
        let position: Dims = sizes
            .iter()
            .map(|size| {
                let position = flat % size;
                flat /= size;
                position
            })
            .collect();
        let width = (sizes[0] - position[0]).min(left).min(TILE);
        let rows = if width == sizes[0] {
            (left.min(TILE) / width).min(sizes[1] - position[1])
        } else {
            1
        };
        let start = next - range.start;
        next += rows * width;
        (width > 0).then(|| Tile { position, width, range: start..start + rows * width })
    })
}

/// What an operand holds for one tile.
struct View<'a> {
    cells: Readable<'a>,
    dtype: DataType,
    start: usize,
    step: isize,
    row_step: isize,
}

impl Operand {
    /// `None` if a result is written over it.
    fn view(&self, tile: &Tile) -> Option<View<'_>> {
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
    fn as_rows(&self) -> Option<Rows<'_>> {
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
    fn longest_row(&self, tile: &Tile) -> usize {
        if self.row_step == self.step * tile.width as isize { tile.range.len() } else { tile.width }
    }

    fn load(&self, register: &mut [f32], tile: &Tile) {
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
fn convert(cells: &Readable<'_>, dtype: DataType, start: usize, floats: &mut [f32]) {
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
fn of_integer(word: f32) -> f32 {
    word.to_bits() as i32 as f32
}
