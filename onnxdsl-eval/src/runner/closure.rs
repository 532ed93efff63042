//! Runs a kernel whose subgraphs read values from outside, such as FlexAttention's.

use onnxdsl_core::ir::{Initializer, Node, Operation};
use onnxdsl_core::{Name, Op, Result, Value};

use crate::{Outputs, execute};

/// `operands` holds the inputs and then the captured values, which the subgraphs get to store.
pub(super) fn run(
    op: Op,
    node: &Node,
    captures: &[Name],
    operands: &mut [Option<Value>],
) -> Result<Outputs> {
    let (inputs, captured) = operands.split_at_mut(node.inputs.len());
    let mut closed = node.clone();
    for graph in closed.subgraphs_mut() {
        for (name, value) in captures.iter().zip(&*captured) {
            if let Some(value) = value {
                graph
                    .initializers
                    .insert(0, Initializer::new(name.clone(), value.as_tensor()?.clone()));
            }
        }
    }
    let output_count = node.outputs.len();
    execute(Operation { op, attributes: &closed.attributes, output_count }, inputs)
}
