//! Small models for unit tests.

use crate::ir::{Attributes, Function, Graph, Model, Node, Opsets, ValueInfo};
use crate::{DataType, Name, Shape, Type, attributes};

/// A node from a line such as `y = Add a b`, where `_` is an omitted name.
pub(crate) fn node(line: &str) -> Node {
    node_with(line, Attributes::NONE)
}

pub(crate) fn node_with(line: &str, attributes: Attributes) -> Node {
    let (outputs, call) = line.split_once(" = ").unwrap();
    let (operator, inputs) = call.split_once(' ').unwrap_or((call, ""));
    let (domain, op_type) = operator.rsplit_once('.').unwrap_or(("", operator));
    Node {
        domain: domain.into(),
        op_type: op_type.into(),
        inputs: names(inputs).collect(),
        outputs: names(outputs).collect(),
        attributes,
        ..Node::default()
    }
}

fn names(list: &str) -> impl Iterator<Item = Name> {
    list.split_whitespace().map(|name| if name == "_" { "" } else { name }.into())
}

/// A graph whose inputs and outputs have no types.
pub(crate) fn graph(inputs: &str, outputs: &str, nodes: impl Into<Vec<Node>>) -> Graph {
    let untyped = |list| names(list).map(|name| ValueInfo::new(name, Type::Unknown)).collect();
    let (inputs, outputs) = (untyped(inputs), untyped(outputs));
    Graph { name: "g".into(), inputs, outputs, nodes: nodes.into(), ..Graph::default() }
}

/// A model at opset 21 from `float[2] x` and `bool c` to `float[2] y`.
pub(crate) fn model(nodes: impl Into<Vec<Node>>) -> Model {
    let mut graph = graph("x c", "y", nodes);
    graph.inputs[0].ty = Type::tensor(DataType::F32, Shape::fixed(&[2]));
    graph.inputs[1].ty = Type::tensor(DataType::Bool, Shape::scalar());
    graph.outputs[0].ty = graph.inputs[0].ty.clone();
    Model { ir_version: 10, opsets: Opsets(vec![("".into(), 21)]), graph, ..Model::default() }
}

/// `y = If c`.
pub(crate) fn branch(then: Graph, otherwise: Graph) -> Node {
    node_with("y = If c", attributes!(then_branch = then, else_branch = otherwise))
}

/// A model that calls the function `local.f`, which has this body.
pub(crate) fn calling(body: Graph) -> Model {
    let mut model = model([node("y = local.f x")]);
    model.opsets.set("local", 1);
    model.functions.push(Function {
        domain: "local".into(),
        opsets: model.opsets.clone(),
        body: Graph { name: "f".into(), ..body },
        ..Function::default()
    });
    model
}
