//! Finds the checks that cannot fail.
//!
//! A trace cannot see that `x` and `x > 0` have one size if that size has no name. So the shapes
//! are inferred once more, with a name for every size.

use onnxdsl_core::graph::{BlockId, NodeId, ROOT, ValueId, WorkGraph};
use rustc_hash::FxHashSet;

/// The checks that may fail.
pub(super) fn unproven_checks(graph: &mut WorkGraph) -> FxHashSet<NodeId> {
    let mut prover = Prover { graph, unproven: FxHashSet::default(), name_count: 0 };
    prover.block(ROOT);
    prover.unproven
}

struct Prover<'a> {
    graph: &'a mut WorkGraph,
    unproven: FxHashSet<NodeId>,
    name_count: usize,
}

impl Prover<'_> {
    fn block(&mut self, block: BlockId) {
        self.graph.assume_declared(block);
        self.graph.parameters_of(block).into_iter().for_each(|it| self.name_sizes(it));
        for node in self.graph.node_list(block) {
            match self.graph.blocks_of(node) {
                blocks if blocks.is_empty() => self.graph.infer_node(node),
                blocks => blocks.into_iter().for_each(|inner| self.block(inner)),
            }
            if self.graph[node].as_check().is_some()
                && self.graph.input_fact(node, 1).ints() != Some(vec![0])
            {
                self.unproven.insert(node);
            }
            self.graph.results_of(node).into_iter().for_each(|it| self.name_sizes(it));
        }
    }

    fn name_sizes(&mut self, value: ValueId) {
        self.graph[value].fact.name_unknown_sizes(&mut self.name_count);
    }
}
