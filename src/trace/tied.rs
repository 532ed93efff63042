//! Stores a matrix once where a graph uses both it and its transpose.

use onnxdsl_core::ir::{Attributes, Graph, Initializer, Node};
use onnxdsl_core::{Array, Op};

/// Below this many elements, a second copy is simpler than a node.
const WORTH_SHARING: usize = 1024;

pub(super) fn share_transposes(graph: &mut Graph) {
    let is_large = |array: &Array| array.rank() == 2 && array.len() >= WORTH_SHARING;
    let originals: Vec<Initializer> = graph
        .initializers
        .iter()
        .filter(|stored| is_large(&stored.array) && stored.array.is_dense())
        .cloned()
        .collect();
    let mut transposes = Vec::new();
    graph.initializers.retain(|stored| {
        let flipped = stored
            .array
            .permuted(&[1, 0])
            .ok()
            .filter(|_| is_large(&stored.array) && !stored.array.is_dense());
        let original = flipped.and_then(|flipped| {
            originals.iter().find(|original| original.array.is_same_view(&flipped))
        });
        transposes.extend(original.map(|original| {
            Node::new(
                Op::Transpose,
                [original.name.clone()],
                [stored.name.clone()],
                Attributes::NONE,
            )
        }));
        original.is_none()
    });
    graph.nodes.splice(..0, transposes);
}
