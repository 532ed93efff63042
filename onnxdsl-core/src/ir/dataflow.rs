//! Where the values of a graph come from.

use rustc_hash::FxHashMap;

use super::{AttributeValue, Graph, Node};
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
        let text = |bytes: &Vec<u8>| String::from_utf8(bytes.clone()).ok();
        Some(match (attribute.name.as_str(), &attribute.value) {
            ("value", AttributeValue::Tensor(tensor)) => tensor.array.clone(),
            ("value_float", AttributeValue::Float(value)) => Array::scalar(*value),
            ("value_floats", AttributeValue::Floats(values)) => Array::vector(values.clone()),
            ("value_int", AttributeValue::Int(value)) => Array::scalar(*value),
            ("value_ints", AttributeValue::Ints(values)) => Array::vector(values.clone()),
            ("value_string", AttributeValue::String(bytes)) => Array::scalar(text(bytes)?),
            ("value_strings", AttributeValue::Strings(all)) => {
                Array::vector(all.iter().map(text).collect::<Option<Vec<_>>>()?)
            }
            _ => return None,
        })
    }
}
