//! Pack and Unpack as gathers and `int64` arithmetic.

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::infer::Packing;
use crate::{DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[(Op::Pack, pack), (Op::Unpack, unpack)];

fn pack(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (packing, word) = (Packing::of(node)?, node.dtype("output_type")?);
    let (axis, size) = (Axis::of(node)?, packing.group_size);
    let mut numbers = builder.cast(node.input(0)?, DataType::I64)?;
    let mut count = emit!(builder, Gather(Shape(numbers), axis.0))?;
    if size > 1 {
        let starts = emit!(builder, Unsqueeze(Range(0_i64, count, size), [1_i64]))?;
        let positions = emit!(builder, Add(starts, Range(0_i64, size, 1_i64)))?;
        let digits = axis.padded_gather(builder, &numbers, &positions)?;
        let weights = builder.ints(&powers(packing.radix, size))?;
        let weights = axis.align(builder, weights)?;
        let terms = emit!(builder, Mul(digits, weights))?;
        numbers = axis.sum(builder, &terms)?;
        count = rounded_up(builder, &count, size)?;
    }
    let bits = emit!(builder, Mul(count, packing.width))?;
    let count = rounded_up(builder, &bits, bits_of(word))?;
    let words = axis.regroup(builder, &numbers, [packing.width, bits_of(word)], &count)?;
    Ok(vec![builder.cast(&words, word)?])
}

fn unpack(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (packing, axis) = (Packing::of(node)?, Axis::of(node)?);
    let (words, count, size) = (node.input(0)?, node.input(1)?, packing.group_size);
    let widths = [bits_of(words.dtype()?), packing.width];
    let (words, groups) = (builder.cast(words, DataType::I64)?, rounded_up(builder, count, size)?);
    let mut codes = axis.regroup(builder, &words, widths, &groups)?;
    if size > 1 {
        let positions = emit!(builder, Range(0_i64, count, 1_i64))?;
        let weights = powers(packing.radix, size);
        let weights = emit!(builder, Gather(weights, Mod(positions, size)))?;
        let weights = axis.align(builder, weights)?;
        let numbers = emit!(builder, Gather(codes, Div(positions, size), axis = axis.0))?;
        codes = emit!(builder, Mod(Div(numbers, weights), packing.radix))?;
    }
    Ok(vec![builder.cast(&codes, DataType::U8)?])
}

fn bits_of(word: DataType) -> i64 {
    8 * word.size_in_memory() as i64
}

fn powers(base: i64, count: i64) -> Vec<i64> {
    (0..count as u32).map(|exponent| base.pow(exponent)).collect()
}

fn rounded_up(builder: &mut Builder<'_>, dividend: &Operand, divisor: i64) -> Result<Operand> {
    emit!(builder, Div(Add(dividend, divisor - 1), divisor))
}

/// The axis that rows lie along, counted from the end.
#[derive(Clone, Copy)]
struct Axis(i64);

impl Axis {
    fn of(node: &Original<'_>) -> Result<Self> {
        let axis = node.int("axis")?;
        Ok(Self(if axis < 0 { axis } else { axis - node.input(0)?.rank()? as i64 }))
    }

    /// Makes a table whose last axis runs along this one broadcast over the axes that follow.
    fn align(self, builder: &mut Builder<'_>, table: Operand) -> Result<Operand> {
        let following: Vec<i64> = (self.0 + 1..0).collect();
        if following.is_empty() { Ok(table) } else { emit!(builder, Unsqueeze(table, following)) }
    }

    /// Reads zero at the positions beyond the end.
    fn padded_gather(
        self,
        builder: &mut Builder<'_>,
        x: &Operand,
        at: &Operand,
    ) -> Result<Operand> {
        let last = emit!(builder, Sub(Gather(Shape(x), self.0), 1_i64))?;
        let is_inside = emit!(builder, Cast(LessOrEqual(at, last), to = DataType::I64))?;
        let is_inside = self.align(builder, is_inside)?;
        emit!(builder, Mul(Gather(x, Min(at, last), axis = self.0), is_inside))
    }

    /// Not ReduceSum, which onnxruntime rounds to 53 bits.
    fn sum(self, builder: &mut Builder<'_>, terms: &Operand) -> Result<Operand> {
        emit!(builder, Gather(CumSum(terms, self.0), -1_i64, axis = self.0))
    }

    /// Reads a row of numbers of `from` bits as `count` numbers of `to` bits.
    fn regroup(
        self,
        builder: &mut Builder<'_>,
        numbers: &Operand,
        [from, to]: [i64; 2],
        count: &Operand,
    ) -> Result<Operand> {
        // For each result, a row of the sources that it may overlap.
        let overlaps: Vec<i64> = (0..=(to + from - 2) / from).collect();
        let starts = emit!(builder, Unsqueeze(Mul(Range(0_i64, count, 1_i64), to), [1_i64]))?;
        let sources = emit!(builder, Add(Div(starts, from), overlaps))?;
        let offsets = emit!(builder, Sub(Mul(sources, from), starts))?;
        let kept = emit!(builder, Sub(to, Max(offsets, 0_i64)))?;
        let skipped = emit!(builder, Neg(offsets))?;

        let table = builder.ints(&powers(2, 63))?;
        let mut power = |exponents: &Operand| {
            let powers = emit!(builder, Gather(table, Min(Max(exponents, 0_i64), 62_i64)))?;
            self.align(builder, powers)
        };
        let (down, modulus, up) = (power(&skipped)?, power(&kept)?, power(&offsets)?);
        let parts = self.padded_gather(builder, numbers, &sources)?;
        let terms = emit!(builder, Mul(Mod(Div(parts, down), modulus), up))?;
        self.sum(builder, &terms)
    }
}
