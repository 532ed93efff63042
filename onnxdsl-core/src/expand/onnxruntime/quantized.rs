//! Operators on 8-bit numbers: products stay in integers, and the rest goes through floats.

use super::lstm::lstm;
use super::{apply_like, renamed};
use crate::DataType::F32;
use crate::expand::precision::rounded_once;
use crate::expand::sizes::reshape_like;
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::infer::Slide;
use crate::ir::{Attributes, Operation};
use crate::{Array, Op, Result, emit};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::MsDequantizeLinear, |builder, node| renamed(builder, node, Op::DequantizeLinear)),
    (Op::MsDynamicQuantizeLSTM, lstm),
    (Op::MsDynamicQuantizeMatMul, dynamic_matmul),
    (Op::MsMatMulIntegerToFloat, |builder, node| rounded_once(builder, node, matmul)),
    (Op::MsQGemm, gemm),
    (Op::MsQLinearAdd, |builder, node| through_floats(builder, node, Op::Add, 2)),
    (Op::MsQLinearAveragePool, |builder, node| pool(builder, node, Op::AveragePool)),
    (Op::MsQLinearConcat, concat),
    (Op::MsQLinearGlobalAveragePool, |builder, node| pool(builder, node, Op::GlobalAveragePool)),
    (Op::MsQLinearLeakyRelu, |builder, node| through_floats(builder, node, Op::LeakyRelu, 1)),
    (Op::MsQLinearMul, |builder, node| through_floats(builder, node, Op::Mul, 2)),
    (Op::MsQLinearSigmoid, |builder, node| through_floats(builder, node, Op::Sigmoid, 1)),
    (Op::MsQLinearSoftmax, softmax),
    (Op::MsQuantizeLinear, |builder, node| renamed(builder, node, Op::QuantizeLinear)),
];

/// The first opset whose Softmax works along one axis.
const OPSET_WITH_ONE_SOFTMAX_AXIS: i64 = 13;

/// A tensor of integers, and what they stand for.
#[derive(Clone, Copy)]
pub(super) struct Quantized<'a> {
    pub(super) numbers: &'a Operand,
    pub(super) scale: &'a Operand,
    pub(super) zero: Option<&'a Operand>,
}

impl<'a> Quantized<'a> {
    fn at(node: &Original<'a>, [numbers, scale, zero]: [usize; 3]) -> Result<Self> {
        Ok(Self {
            numbers: node.input(numbers)?,
            scale: node.input(scale)?,
            zero: node.optional_input(zero),
        })
    }

    fn integer_product(self, builder: &mut Builder<'_>, other: Self) -> Result<Operand> {
        emit!(builder, MatMulInteger(self.numbers, other.numbers, self.zero, other.zero))
    }

    fn times(self, builder: &mut Builder<'_>, other: Self) -> Result<Operand> {
        let product = self.integer_product(builder, other)?;
        emit!(builder, Mul(Cast(product, to = F32), Mul(self.scale, other.scale)))
    }
}

/// Quantises `x` over its own range, and multiplies it by `weights`.
pub(super) fn dynamic_product(
    builder: &mut Builder<'_>,
    x: &Operand,
    weights: Quantized<'_>,
) -> Result<Operand> {
    let operation =
        Operation { op: Op::DynamicQuantizeLinear, attributes: &Attributes::NONE, output_count: 3 };
    let parts = builder.emit(operation, &[Some(x)])?;
    Quantized { numbers: &parts[0], scale: &parts[1], zero: Some(&parts[2]) }
        .times(builder, weights)
}

fn dynamic_matmul(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let product = dynamic_product(builder, node.input(0)?, Quantized::at(node, [1, 2, 3])?)?;
    Ok(vec![builder.plus(&product, node.optional_input(4))?])
}

fn matmul(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let product =
        Quantized::at(node, [0, 2, 4])?.times(builder, Quantized::at(node, [1, 3, 5])?)?;
    Ok(vec![builder.plus(&product, node.optional_input(6))?])
}

fn gemm(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (a, b) = (Quantized::at(node, [0, 1, 2])?, Quantized::at(node, [3, 4, 5])?);
    let mut turned = |x: &Operand, flag| {
        if node.flag(flag) { emit!(builder, Transpose(x)) } else { Ok(x.clone()) }
    };
    let (left, right) = (turned(a.numbers, "transA")?, turned(b.numbers, "transB")?);
    let product = Quantized { numbers: &left, ..a }
        .integer_product(builder, Quantized { numbers: &right, ..b })?;
    let sum = builder.plus(&product, node.optional_input(6))?;
    let y =
        emit!(builder, Mul(Cast(sum, to = F32), Mul(Mul(a.scale, node.float("alpha")?), b.scale)))?;
    Ok(vec![if node.optional_input(7).is_some() { quantized(builder, node, &y, 7)? } else { y }])
}

/// The floats of the input at `position`, which its scale and zero point follow.
fn dequantized(builder: &mut Builder<'_>, node: &Original<'_>, position: usize) -> Result<Operand> {
    let x = Quantized::at(node, [position, position + 1, position + 2])?;
    emit!(builder, DequantizeLinear(x.numbers, x.scale, x.zero))
}

/// Quantises a result by the scale at `position`, and by the zero point that follows it.
fn quantized(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    y: &Operand,
    position: usize,
) -> Result<Operand> {
    let zero = match node.optional_input(position + 1) {
        Some(zero) => zero.clone(),
        None => builder.constant_like(Array::scalar(0_i64), node.input(0)?)?,
    };
    emit!(builder, QuantizeLinear(y, node.input(position)?, zero))
}

fn through_floats(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    op: Op,
    count: usize,
) -> Result<Vec<Operand>> {
    let inputs =
        (0..count).map(|k| dequantized(builder, node, 3 * k)).collect::<Result<Vec<_>>>()?;
    let y = apply_like(builder, node, op, &Vec::from_iter(inputs.iter().map(Some)))?;
    Ok(vec![quantized(builder, node, &y, 3 * count)?])
}

fn concat(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let parts =
        (2..node.inputs.len()).step_by(3).map(|position| dequantized(builder, node, position));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let y = apply_like(builder, node, Op::Concat, &Vec::from_iter(parts.iter().map(Some)))?;
    Ok(vec![quantized(builder, node, &y, 0)?])
}

fn pool(builder: &mut Builder<'_>, node: &Original<'_>, op: Op) -> Result<Vec<Operand>> {
    let moved = |builder: &mut Builder<'_>, x: Operand, turn: fn(&mut [i64], usize)| {
        if !node.flag("channels_last") {
            return Ok(x);
        }
        let mut order = Vec::from_iter(0..node.input(0)?.rank()? as i64);
        turn(&mut order[1..], 1);
        emit!(builder, Transpose(x, perm = order))
    };
    let x = dequantized(builder, node, 0)?;
    let x = moved(builder, x, <[i64]>::rotate_right)?;
    let y = builder.apply_with(op, &[&x], &pool_attributes(node, op)?)?;
    let y = moved(builder, y, <[i64]>::rotate_left)?;
    Ok(vec![quantized(builder, node, &y, 3)?])
}

/// Where padding counts, so does what `ceil_mode` adds to it, unlike in AveragePool.
fn pool_attributes(node: &Original<'_>, op: Op) -> Result<Attributes> {
    let mut attributes = node.attributes_for(op);
    if node.flag("count_include_pad") {
        let slides = Slide::declared(node)?;
        if slides.iter().any(|slide| slide.rounds_up) {
            let begins = slides.iter().map(|slide| Ok(slide.pads[0]));
            let ends = slides.iter().map(Slide::end_pad_for_rounding_down);
            attributes.set("pads", begins.chain(ends).collect::<Result<Vec<_>>>()?);
            attributes.remove("ceil_mode");
        }
    }
    Ok(attributes)
}

/// onnxruntime multiplies by the inverse of the scale, which it first rounds down to a whole number.
fn softmax(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, axis) = (dequantized(builder, node, 0)?, node.int("axis")?);
    let y = if node.int("opset")? < OPSET_WITH_ONE_SOFTMAX_AXIS && axis != -1 {
        let rows = emit!(builder, Softmax(Flatten(x, axis = axis)))?;
        reshape_like(builder, &rows, &x)?
    } else {
        emit!(builder, Softmax(x, axis = axis))?
    };
    let steps = emit!(builder, Mul(y, Floor(Reciprocal(node.input(3)?))))?;
    Ok(vec![emit!(builder, QuantizeLinear(steps, Array::scalar(1_f32), node.input(4)?))?])
}
