//! Attention, and the layers that go with it or stand in for it.

mod dot_product;
mod layers;
mod linear;
mod mask;

pub(crate) use mask::{key_count, padded_mask};

use super::Expansion;
use crate::Op;

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Attention, dot_product::attention),
    (Op::CausalConvWithState, layers::causal_convolution),
    (Op::FlexAttention, dot_product::flex_attention),
    (Op::GroupedMatMul, layers::grouped_matmul),
    (Op::LinearAttention, linear::linear_attention),
    (Op::RotaryEmbedding, layers::rotary_embedding),
];
