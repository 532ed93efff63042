//! Whether a node is valid under another version of its operator.

use super::quirks;
use crate::graph::{Inputs, NodeId, WorkGraph};
use crate::ir::Attributes;
use crate::{Name, Op, Result, bail, ensure};

/// Makes `node` apply `op` of `opset` to `inputs`, unless that is invalid.
///
/// It drops what says nothing and has no place there: trailing omitted inputs and outputs, and
/// attributes at their default.
pub(super) fn fit(
    graph: &mut WorkGraph,
    node: NodeId,
    op: Op,
    mut attributes: Attributes,
    mut inputs: Inputs,
    opset: i64,
) -> Result<()> {
    let Some(schema) = op.at(opset).filter(|schema| schema.is_standard || schema.deprecated) else {
        bail!("it does not exist there");
    };
    ensure!(!schema.deprecated, "it was withdrawn in opset {}", schema.since);

    attributes.0.retain(|given| {
        schema.attribute(&given.name).is_some() || !given.is_default_of(op.newest())
    });
    schema.check_attributes(&attributes)?;

    while inputs.len() > schema.inputs.len() && inputs.last() == Some(&None) {
        inputs.pop();
    }
    let mut results = graph[node].results();
    // The number of BatchNormalization's outputs must suit its mode.
    if results.len() > schema.outputs.len() || op == Op::BatchNormalization {
        results = &results[..quirks::output_count(graph, node)];
    }
    let types = inputs.iter().map(|input| input.map(|value| &graph[value].fact.ty));
    drop(schema.check_types(types, results.len())?);
    for (position, ty) in results.iter().map(|&result| &graph[result].fact.ty).enumerate() {
        let allowed = schema.output(position).map(|output| &schema.constraints[output.constraint]);
        ensure!(allowed.is_some_and(|set| set.allows(ty)), "it cannot give {ty}");
    }

    let result_count = results.len();
    graph.edit_results(node, |results| results.truncate(result_count));
    graph.edit_inputs(node, |old| *old = inputs);
    let head = &mut graph[node];
    (head.op, head.op_type) = (Some(op), Name::new_static(op.name()));
    (head.attributes, head.opset) = (attributes, Some(opset));
    Ok(())
}
