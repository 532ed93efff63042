//! Short ways to write graphs and data.

use onnxdsl_core::ir::{Attributes, Graph, Model, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Dim, Op, Type, attributes};

/// The names in a list with spaces, where `_` is an omitted one.
fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split_whitespace().map(|name| if name == "_" { "" } else { name })
}

/// `ports` is `inputs -> outputs`.
pub(super) fn node_with(op: Op, ports: &str, attributes: Attributes) -> Node {
    let (inputs, outputs) = ports.split_once("->").unwrap();
    Node::new(op, names(inputs), names(outputs), attributes)
}

pub(super) fn node(op: Op, ports: &str) -> Node {
    node_with(op, ports, attributes!())
}

pub(super) fn constant(name: &str, value: Array) -> Node {
    node_with(Op::Constant, &format!("-> {name}"), attributes!(value = value))
}

/// Declares no types.
pub(super) fn graph(ports: &str, nodes: impl Into<Vec<Node>>) -> Graph {
    let untyped = |list| names(list).map(|name| ValueInfo::new(name, Type::Unknown)).collect();
    let (inputs, outputs) = ports.split_once("->").unwrap();
    Graph {
        inputs: untyped(inputs),
        outputs: untyped(outputs),
        nodes: nodes.into(),
        ..Graph::default()
    }
}

pub(super) fn model(opset: i64, ports: &str, nodes: impl Into<Vec<Node>>) -> Model {
    Model { graph: graph(ports, nodes), ..super::model(opset, Vec::new(), Vec::new(), &[]) }
}

pub(super) fn branch(ports: &str, if_true: Graph, if_false: Graph) -> Node {
    node_with(Op::If, ports, attributes!(then_branch = if_true, else_branch = if_false))
}

pub(super) fn repeat(ports: &str, body: Graph) -> Node {
    node_with(Op::Loop, ports, attributes!(body = body))
}

pub(super) fn ints(dims: &[usize], values: &[i64]) -> Array {
    Array::from_vec(dims, values.to_vec()).unwrap()
}

pub(super) fn int(value: i64) -> Array {
    Array::scalar(value)
}

/// `sizes` holds numbers and names.
pub(super) fn ints_of(sizes: &str) -> Type {
    let size = |text: &str| text.parse().map_or_else(|_| Dim::named(text), Dim::Fixed);
    Type::tensor(DataType::I64, names(sizes).map(size).collect::<Vec<_>>())
}
