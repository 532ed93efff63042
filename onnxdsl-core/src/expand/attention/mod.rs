//! Attention, and the layers that go with it or stand in for it.

mod dot_product;
mod layers;
mod linear;
mod mask;

pub(crate) use mask::{key_count, padded_mask};

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{DataType, Op, Result};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Attention, |builder, node| rounded_once(builder, node, dot_product::attention)),
    (Op::CausalConvWithState, layers::causal_convolution),
    (Op::FlexAttention, dot_product::flex_attention),
    (Op::GroupedMatMul, layers::grouped_matmul),
    (Op::LinearAttention, linear::linear_attention),
    (Op::RotaryEmbedding, |builder, node| rounded_once(builder, node, layers::rotary_embedding)),
];

/// Computes f16 and bf16 in f32, as onnxruntime does.
fn rounded_once(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    expansion: Expansion,
) -> Result<Vec<Operand>> {
    /// Attention's third output has the type of its third input, and all others that of the first.
    const VALUES: usize = 2;
    let half_type = |input: &Operand| {
        input.fact.dtype().filter(|dtype| matches!(dtype, DataType::F16 | DataType::BF16))
    };
    let mut inputs = node.inputs.to_vec();
    for input in inputs.iter_mut().flatten().filter(|input| half_type(input).is_some()) {
        *input = builder.cast(input, DataType::F32)?;
    }
    let mut results = expansion(builder, &Original { operation: node.operation, inputs: &inputs })?;
    for (position, result) in results.iter_mut().enumerate().take(node.output_count) {
        if let Some(dtype) = half_type(node.input(if position == VALUES { VALUES } else { 0 })?) {
            *result = builder.cast(result, dtype)?;
        }
    }
    Ok(results)
}
