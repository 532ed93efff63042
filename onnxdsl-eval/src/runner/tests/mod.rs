//! Tests that run whole models.

mod arranged;
mod build;
mod chains;
mod control;
mod converted;
mod converted_math;
mod functions;
mod inference;
mod layers;
mod ml;
mod options;
mod plan;
mod runtime_operators;
mod threads;
mod vision;
mod weights;

use onnxdsl_core::ir::{Graph, Model, Node, Opsets, ValueInfo};
use onnxdsl_core::{Array, Result, Type, Value};

use super::Plan;

fn model(opset: i64, inputs: Vec<ValueInfo>, nodes: Vec<Node>, outputs: &[&str]) -> Model {
    let outputs = outputs.iter().map(|&name| ValueInfo::new(name, Type::Unknown)).collect();
    let graph = Graph { inputs, nodes, outputs, ..Graph::default() };
    Model { opsets: Opsets(vec![("".into(), opset)]), graph, ..Model::default() }
}

fn run<'a>(
    model: &Model,
    inputs: impl IntoIterator<Item = (&'a str, Array)>,
) -> Result<Vec<Array>> {
    let inputs = inputs.into_iter().map(|(name, array)| (name.into(), array.into())).collect();
    Plan::new(model)?.run(inputs)?.into_iter().map(Value::into_tensor).collect()
}
