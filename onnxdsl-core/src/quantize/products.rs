//! Matrix products that read a weight as it is stored, in the forms that onnxruntime fuses.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::uses::WeightUse;
use super::weight::{Parts, Weight};
use crate::graph::{BlockId, Builder, NodeId, Operand, Operands, ValueId, WorkGraph};
use crate::ir::{Attributes, Operation};
use crate::{Array, DataType, Op, Result, emit, error};

/// With fewer rows or columns, quantising the other operand takes the time that integers save.
const LEAST_SIZE: usize = 64;

/// Whether the use is the right operand of a plain product of matrices.
pub(super) fn is_matrix_product(graph: &WorkGraph, weight: &Array, at: WeightUse) -> bool {
    matches!(graph[at.node].op, Some(Op::MatMul | Op::Gemm))
        && at.position == 1
        && at.channels.is_some()
        && weight.rank() == 2
        && graph.input_fact(at.node, 0).constant().is_none()
        && graph.input_fact(at.node, 0).dtype().is_some()
}

/// Whether the product is faster in integers, and its sums fit in 32 bits.
pub(super) fn gains(graph: &WorkGraph, weight: &Array, at: WeightUse) -> bool {
    const LONGEST_SUM: usize = i32::MAX as usize / (255 * 127);
    let dims = weight.dims();
    is_matrix_product(graph, weight, at)
        && dims.iter().all(|&size| size >= LEAST_SIZE)
        && at.channels.is_some_and(|channels| dims[1 - channels] <= LONGEST_SUM)
}

/// Whether onnxruntime multiplies with the blocks as they are stored. It would otherwise dequantise
/// them on every run, which is slower than widening them once.
pub(super) fn is_fused(graph: &WorkGraph, weight: &Weight, at: WeightUse) -> bool {
    let mut products =
        weight.uses.iter().filter(|&&at| is_matrix_product(graph, &weight.array, at));
    let (size, channels) = (weight.blocks.size, weight.array.dims()[weight.channels]);
    let is_bias =
        |addend: ValueId| graph[addend].fact.constant().is_some_and(|it| it.dims() == [channels]);
    size.is_power_of_two()
        && (16..=256).contains(&size)
        && graph[at.node].parent() == weight.home
        && products.nth(1).is_none()
        && addend(graph, at.node)
            .is_none_or(|addend| is_bias(addend) && !has_transposed_left(graph, at.node))
}

/// The Add that onnxruntime joins with a product of matrices, and the position of its other operand.
/// The two become a Gemm, which has integer kernels only for a plain bias and no transposition.
pub(super) fn joined_sum(graph: &WorkGraph, node: NodeId) -> Option<(NodeId, usize)> {
    let result = graph[node].results()[0];
    let sum = graph.only_reader(result).filter(|&it| graph[it].is(Op::Add))?;
    let is_matrix = graph[result].fact.rank().is_none_or(|rank| rank == 2);
    is_matrix.then_some((sum, usize::from(graph[sum].input(0) == Some(result))))
}

fn has_transposed_left(graph: &WorkGraph, node: NodeId) -> bool {
    let maker = graph[node].input(0).and_then(|left| graph[left].producer());
    maker.is_some_and(|maker| graph[maker].is(Op::Transpose))
        != graph.operation(node).is_some_and(|it| it.flag("transA"))
}

/// What is added to a product.
fn addend(graph: &WorkGraph, node: NodeId) -> Option<ValueId> {
    let own = graph[node]
        .input(2)
        .filter(|_| graph.operation(node).and_then(|it| it.optional_float("beta")) != Some(0.0));
    own.or_else(|| joined_sum(graph, node).and_then(|(sum, position)| graph[sum].input(position)))
}

/// The operands that have been quantised at run time, so that products share them.
#[derive(Default)]
pub(super) struct DynamicOperands(FxHashMap<(Option<ValueId>, BlockId), Operands>);

impl DynamicOperands {
    /// `left` times a weight of `int8`.
    pub(super) fn multiply(
        &mut self,
        builder: &mut Builder<'_>,
        left: &Operand,
        weight: &Weight,
        parts: &Parts,
    ) -> Result<Operand> {
        let quantized = match self.0.entry((left.value, builder.block())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let (op, attributes) = (Op::DynamicQuantizeLinear, &Attributes::NONE);
                let wide = builder.cast(left, DataType::F32)?;
                place.insert(
                    builder.emit(Operation { op, attributes, output_count: 3 }, &[Some(&wide)])?,
                )
            }
        };
        let (steps, scale, zero) = (&quantized[0], &quantized[1], &quantized[2]);
        let right = by_columns(builder, &parts.steps, weight)?;
        let sums = emit!(builder, Cast(MatMulInteger(steps, right, zero), to = DataType::F32))?;
        emit!(builder, Mul(sums, Mul(scale, parts.scales)))
    }
}

/// `left` times a weight in blocks.
pub(super) fn multiply_blocks(
    builder: &mut Builder<'_>,
    left: &Operand,
    weight: &Weight,
    parts: &Parts,
) -> Result<Operand> {
    let (Some(scales), Some(zeros)) = (&parts.scales, &parts.zeros) else {
        return Err(error!("a weight in blocks has scales and zero points"));
    };
    let scales = builder.cast(scales, DataType::F32)?;
    let [steps, scales, zeros] =
        [&parts.steps, &scales, zeros].map(|part| by_columns(builder, part, weight));
    let (left, size) = (builder.cast(left, DataType::F32)?, weight.blocks.size as i64);
    emit!(
        builder,
        MatMul(left, DequantizeLinear(steps?, scales?, zeros?, axis = 0, block_size = size))
    )
}

/// With a column for each channel. onnxruntime folds the Transpose before it fuses.
fn by_columns(builder: &mut Builder<'_>, part: &Operand, weight: &Weight) -> Result<Operand> {
    if weight.channels == 1 { Ok(part.clone()) } else { emit!(builder, Transpose(part)) }
}

/// Replaces a MatMul or a Gemm. `multiply` takes its left operand, and gives the product as `f32`.
pub(super) fn replace(
    builder: &mut Builder<'_>,
    node: NodeId,
    multiply: impl FnOnce(&mut Builder<'_>, &Operand) -> Result<Operand>,
) -> Result<()> {
    let graph = &*builder.graph;
    let operation = graph.operation(node).ok_or_else(|| error!("its operator is not known"))?;
    let [alpha, beta] = ["alpha", "beta"].map(|it| operation.optional_float(it).unwrap_or(1.0));
    let (is_transposed, read) = (operation.flag("transA"), graph.reads(node));
    let [left, bias] = [0, 2].map(|at| Some(graph.operand(graph[node].input(at)?)));
    let mut left = left.ok_or_else(|| error!("it has no inputs"))?;

    let dtype = left.dtype()?;
    if is_transposed {
        left = emit!(builder, Transpose(left))?;
    }
    let product = multiply(builder, &left)?;
    let product = scaled(builder, product, alpha)?;
    let product = builder.cast(&product, dtype)?;
    let bias = bias.filter(|_| beta != 0.0).map(|bias| scaled(builder, bias, beta)).transpose()?;
    let result = builder.plus(&product, bias.as_ref())?;
    builder.replace(node, &[result])?;
    builder.graph.release(read.into_iter().flatten().collect());
    Ok(())
}

fn scaled(builder: &mut Builder<'_>, operand: Operand, factor: f32) -> Result<Operand> {
    if factor == 1.0 { Ok(operand) } else { emit!(builder, Mul(operand, factor)) }
}
