//! Where the values of a graph come from.

use rustc_hash::FxHashMap;

use super::{Graph, Node};
use crate::{Array, Name, Op};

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
    /// The output of a well-formed Constant node, unless it is sparse or a reference.
    pub fn constant_value(&self) -> Option<Array> {
        let (Some(Op::Constant), [attribute]) = (self.op(), &*self.attributes) else { return None };
        let spec = Op::Constant.newest().attribute(&attribute.name)?;
        attribute.value.to_constant().ok().filter(|_| spec.kind == attribute.value.kind())
    }
}
