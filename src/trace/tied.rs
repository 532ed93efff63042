//! Stores a matrix once where a graph uses both it and its transpose.

use onnxdsl_core::graph::{Builder, Head, ROOT, ValueId, WorkGraph};
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, Op};

/// Below this many elements, a second copy is simpler than a node.
const WORTH_SHARING: usize = 1024;

pub(super) fn share_transposes(graph: &mut WorkGraph) {
    let is_large = |array: &&Array| array.rank() == 2 && array.len() >= WORTH_SHARING;
    let large =
        |value: ValueId| Some((value, graph[value].stored_constant().filter(is_large)?.clone()));
    let (dense, views): (Vec<_>, Vec<_>) =
        graph.stored(ROOT).into_iter().filter_map(large).partition(|(_, array)| array.is_dense());
    let start = graph.start_of(ROOT);
    for (value, view) in views {
        let Ok(flipped) = view.permuted(&[1, 0]) else { continue };
        if let Some(&(original, _)) = dense.iter().find(|(_, array)| array.is_same_view(&flipped)) {
            let transpose = Head::new(Op::Transpose, Attributes::NONE);
            Builder::new(graph, start).remake(value, transpose, [original]);
        }
    }
}
