//! Finds the floats that end up as sizes and indices, where one step off is another answer.

use rustc_hash::FxHashSet;

use super::uses::is_product;
use crate::Op;
use crate::graph::{NodeId, ROOT, ValueId, WorkGraph};

#[derive(Default)]
pub(super) struct Exact {
    /// The nodes that lead to an integer or a size with no product on the way.
    pub(super) near: FxHashSet<NodeId>,
    /// All that lead to the size of a tensor, as the network that predicts the length of a sound does.
    pub(super) sizing: FxHashSet<NodeId>,
}

impl Exact {
    pub(super) fn of(graph: &WorkGraph) -> Self {
        let (mut sizes, mut truncated) = (Vec::new(), Vec::new());
        for node in graph.nodes_within(ROOT) {
            let is_integer =
                |&it: &ValueId| graph[it].fact.dtype().is_some_and(|it| it.is_integer());
            let head = &graph[node];
            let inputs = |positions: &[usize]| -> Vec<_> {
                positions.iter().filter_map(|&position| head.input(position)).collect()
            };
            sizes.extend(inputs(size_inputs(head.op)));
            match head.op {
                Some(Op::Cast | Op::CastLike) if head.results().iter().all(is_integer) => {
                    truncated.extend(head.input(0));
                }
                Some(Op::OneHot) => truncated.extend(head.input(0)),
                _ => {}
            }
        }
        truncated.extend(&sizes);
        let near = sources(graph, truncated, |node| !is_product(graph[node].op));
        Self { near, sizing: sources(graph, sizes, |_| true) }
    }

    pub(super) fn contains(&self, node: NodeId) -> bool {
        self.near.contains(&node) || self.sizing.contains(&node)
    }
}

/// The inputs that decide the sizes of a result.
fn size_inputs(op: Option<Op>) -> &'static [usize] {
    match op {
        Some(Op::ConstantOfShape | Op::Loop) => &[0],
        Some(Op::Expand | Op::OneHot | Op::Pad | Op::Reshape | Op::Tile | Op::Upsample) => &[1],
        Some(Op::Range) => &[0, 1, 2],
        Some(Op::Resize) => &[1, 2, 3],
        Some(Op::Slice) => &[1, 2],
        _ => &[],
    }
}

/// The nodes that `pending` is computed from, as far as `passes` holds.
pub(super) fn sources(
    graph: &WorkGraph,
    mut pending: Vec<ValueId>,
    passes: impl Fn(NodeId) -> bool,
) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_new = |&node: &NodeId| carries_numbers(graph, value, node) && passes(node);
        if let Some(node) = graph[value].producer().filter(is_new).filter(|&it| found.insert(it)) {
            let head = &graph[node];
            pending.extend(head.inputs().iter().flatten());
            pending.extend(head.blocks().iter().flat_map(|&block| graph[block].output_values()));
        }
    }
    found
}

/// A shape, a comparison or the place of a maximum does not follow the last bits of its input.
fn carries_numbers(graph: &WorkGraph, result: ValueId, node: NodeId) -> bool {
    let is_float = |value: ValueId| graph[value].fact.dtype().is_some_and(|it| it.is_float());
    match graph[node].op {
        Some(Op::Shape | Op::Size) => false,
        Some(Op::Cast | Op::CastLike) => true,
        _ => is_float(result) || !graph[node].inputs().iter().flatten().any(|&it| is_float(it)),
    }
}
