//! Finds the nodes that use a constant as a weight.

use rustc_hash::FxHashSet;

use crate::array::resolve_axis;
use crate::graph::{NodeId, Use, ValueId, WorkGraph};
use crate::{Arrange, Op};

/// An input that takes a weight.
#[derive(Clone, Copy)]
pub(super) struct WeightUse {
    pub(super) node: NodeId,
    pub(super) position: usize,
    /// The axis of the constant whose positions are the node's channels. `None` if the elements are
    /// rearranged on their way.
    pub(super) channels: Option<usize>,
    /// Whether the node gets the constant's two axes swapped.
    pub(super) is_transposed: bool,
}

/// How a constant reaches a reader.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    AsStored,
    Transposed,
    Rearranged,
}

/// In the order in which the nodes were made.
pub(super) fn weight_uses(graph: &WorkGraph, constant: ValueId) -> Vec<WeightUse> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(constant, Way::AsStored)];
    while let Some((value, way)) = pending.pop() {
        for &site in graph[value].uses() {
            let Use::Input(node, position) = site else { continue };
            let position = position as usize;
            if graph.is_opaque(graph[node].parent()) {
                continue;
            }
            if let Some(axis) = channel_axis(graph, node, position) {
                let channels = match way {
                    Way::AsStored => Some(axis),
                    Way::Transposed => Some(1 - axis),
                    Way::Rearranged => None,
                };
                let is_transposed = way == Way::Transposed;
                found.push(WeightUse { node, position, channels, is_transposed });
            } else if let Some(way) = way_through(graph, node, position, way)
                && seen.insert(node)
            {
                pending.extend(graph[node].results().iter().map(|&result| (result, way)));
            }
        }
    }
    found.arrange_by_key(|it| (it.node, it.position));
    found
}

fn way_through(graph: &WorkGraph, node: NodeId, position: usize, way: Way) -> Option<Way> {
    let operation = graph.operation(node).filter(|it| position == 0 || it.op == Op::Concat)?;
    let swaps = graph.input_fact(node, 0).rank() == Some(2)
        && operation.optional_ints("perm").is_none_or(|order| order == [1, 0]);
    match (operation.op, way) {
        (Op::Identity, _) => Some(way),
        (Op::Cast, _) => operation.dtype("to").ok().filter(|it| it.is_float()).map(|_| way),
        (Op::Transpose, Way::AsStored) if swaps => Some(Way::Transposed),
        (Op::Transpose, Way::Transposed) if swaps => Some(Way::AsStored),
        (op, _) => op.only_moves().then_some(Way::Rearranged),
    }
}

/// The axis of an input that a weight's channels lie along, or `None` if no weight goes there.
fn channel_axis(graph: &WorkGraph, node: NodeId, position: usize) -> Option<usize> {
    let operation = graph.operation(node)?;
    let rank = graph.input_fact(node, position).rank().unwrap_or(2).max(1);
    let (rows, columns) = (rank.saturating_sub(2), rank - 1);
    Some(match (operation.op, position) {
        (Op::MatMul | Op::Gemm | Op::MsFusedMatMul | Op::MsFusedGemm, 0 | 1) => {
            let is_transposed = operation.flag(["transA", "transB"][position]);
            if (position == 1) != is_transposed { columns } else { rows }
        }
        (Op::MsAttention, 1) => columns,
        (Op::RNN | Op::GRU | Op::LSTM, 1 | 2) => rows,
        (Op::ConvTranspose, 1) if operation.optional_int("group") == Some(1) => columns.min(1),
        (Op::Conv | Op::ConvTranspose | Op::DeformConv | Op::MsFusedConv, 1) => 0,
        (Op::Einsum, _) | (Op::MsEmbedLayerNormalization, 2..=4) => 0,
        (Op::Gather, 0) => resolve_axis(operation.int("axis").ok()?, rank).ok()?,
        _ => return None,
    })
}

/// Whether the node sums many products. These do most of a model's work.
#[rustfmt::skip]
pub(super) fn is_product(op: Option<Op>) -> bool {
    use Op::*;
    matches!(
        op,
        Some(
            MatMul | Gemm | Einsum | Conv | ConvTranspose | DeformConv | RNN | GRU | LSTM | Attention
                | MsAttention | MsMultiHeadAttention | MsGroupQueryAttention | MsFusedMatMul
                | MsFusedGemm | MsFusedConv
        )
    )
}
