//! Takes the instructions of a chain over its tensors.

use std::ops::Range;

use onnxdsl_core::array::Strides;
use onnxdsl_core::{Array, DataType, Dims, Result};
use smallvec::SmallVec;

use super::operand::{Cells, Home, Operand, Tile, Writable, cell_type};
use super::register::Register;
use super::{Chain, Id, Instruction, Source};
use crate::kernels::stages::Rows;
use crate::kernels::unravel;
use crate::threads;
use crate::vector::LANES;
use crate::vector::lanes::Line;

/// The most elements in a tile.
const TILE: usize = 1536;
/// That of one instruction on one element, in multiply-adds of a matrix product.
const COST: usize = 8;

impl Chain {
    /// Gives the results that later nodes read. An operand that only the chain holds is written over.
    pub(crate) fn run(mut self) -> Result<Vec<(Id, Array)>> {
        let (mut operands, sizes) = self.merged_operands()?;
        let held = self.registers.iter().enumerate();
        let held = Vec::from_iter(held.filter_map(|(register, held)| Some((register, (*held)?))));
        let mut results = Vec::new();
        for &(register, (_, dtype)) in &held {
            let is_spent = |home: &&mut Home| {
                let Home::Array(it) = home else { return false };
                it.is_writable() && it.dtype() == cell_type(dtype) && it.dims() == &self.dims[..]
            };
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
                let mut registers: SmallVec<[_; 8]> =
                    spare.map(|it| Register::new(&mut it[..tile.range.len()])).collect();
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
        let reads = |it: &&Instruction| match it {
            Instruction::Load(_, source) | Instruction::Combine(.., source) => *source == origin,
            _ => false,
        };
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

/// Takes the sizes of the merged axes, and row-major positions.
fn tiles(sizes: &[usize], range: Range<usize>) -> impl Iterator<Item = Tile> {
    let mut next = range.start;
    std::iter::from_fn(move || {
        let left = range.end - next;
        let position: Dims = unravel(next, sizes.iter().rev().copied()).collect();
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
