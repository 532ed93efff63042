//! Where the values of a graph come from.

use rustc_hash::FxHashMap;

use super::{Graph, Node, Operation};

use crate::{Array, Name};

impl Graph {
    /// The position of the first node that makes each value.
    pub fn makers(&self) -> FxHashMap<&Name, usize> {
        let nodes = self.nodes.iter().enumerate().rev();
        let made = nodes.flat_map(|(at, node)| node.outputs.iter().map(move |name| (name, at)));
        made.filter(|(name, _)| !name.is_empty()).collect()
    }

    /// For each node, the positions of the nodes whose outputs it [reads](Node::reads).
    pub fn sources(&self) -> Vec<Vec<usize>> {
        let makers = self.makers();
        let sources = |node: &Node| node.reads().filter_map(|n| makers.get(n).copied()).collect();
        self.nodes.iter().map(sources).collect()
    }
}

impl Node {
    /// See [`Operation::constant_value`].
    pub fn constant_value(&self) -> Option<Array> {
        Operation { op: self.op()?, attributes: &self.attributes, output_count: 1 }.constant_value()
    }
}
