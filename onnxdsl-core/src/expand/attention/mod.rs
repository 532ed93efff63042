//! Attention, and the layers that go with it or stand in for it.

mod dot_product;
mod layers;
mod linear;
mod mask;

pub(super) use dot_product::{product_by_head, scaled_products, side_by_side, soft_capped, turned};
pub(crate) use mask::{key_count, padded_mask};

use super::Expansion;
use super::precision::rounded_once;
use crate::Op;

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Attention, |builder, node| rounded_once(builder, node, dot_product::attention)),
    (Op::CausalConvWithState, layers::causal_convolution),
    (Op::FlexAttention, dot_product::flex_attention),
    (Op::GroupedMatMul, layers::grouped_matmul),
    (Op::LinearAttention, linear::linear_attention),
    (Op::RotaryEmbedding, |builder, node| rounded_once(builder, node, layers::rotary_embedding)),
];
