//! Takes one node to another opset.

use super::Route;
use super::fit::fit;
use super::steps::{self, Draft, Outcome, Step};
use crate::graph::{Builder, Conversion, Label, NodeId, WorkGraph};
use crate::ir::{Attribute, AttributeKind, AttributeValue};
use crate::{Op, Result, ensure, expand};

/// Versions that were replaced by this opset follow other rules, for broadcasting above all.
const OLDEST_SOURCE: i64 = 7;

/// What a builder needs in order to convert the nodes that a step writes.
struct Steps;

impl Conversion for Steps {
    fn lower(&self, graph: &mut WorkGraph, node: NodeId, opset: i64) -> Result<()> {
        convert_node(graph, node, opset).map(drop)
    }
}

/// Edits or replaces `node`, but not the nodes in its blocks. Says whether that took a step, after
/// which it may read other values. After a failure it is as it was.
pub(super) fn convert_node(graph: &mut WorkGraph, node: NodeId, to: i64) -> Result<bool> {
    let Some(from) = graph[node].opset.filter(|_| graph[node].domain.is_empty()) else {
        return Ok(false);
    };
    // What is not an operator of the standard may be a local function.
    let op = graph[node].op;
    let version_at = |opset| Some(op?.at(opset)?.since);
    ensure!(
        op.is_none() || version_at(from).is_some(),
        "it does not exist in the model's opset, {from}"
    );
    let Some(op) = op.filter(|_| version_at(from) != version_at(to)) else {
        graph[node].opset = Some(to);
        return Ok(false);
    };
    ensure!(
        version_at(from) == version_at(from.max(OLDEST_SOURCE)),
        "its version from before opset {OLDEST_SOURCE} is not supported"
    );
    let route = Route { from, to };
    let steps = steps::along(op, route);
    let converted = match steps.is_empty() {
        true => {
            let (attributes, inputs) =
                (graph[node].attributes.clone(), graph[node].inputs().into());
            fit(graph, node, op, attributes, inputs, to).map(|()| false)
        }
        false => rewrite(graph, node, op, &steps, to).map(|()| true),
    };
    if converted.is_err() && route.is_downward() && expand::find(op).is_some() {
        graph.conclude(node)?;
        return rewrite(graph, node, op, &[steps::expand], to).map(|()| true);
    }
    converted
}

fn rewrite(graph: &mut WorkGraph, node: NodeId, op: Op, steps: &[Step], target: i64) -> Result<()> {
    let original = &graph[node];
    let stem = original.results().first().map(|&first| graph[first].name().clone());
    let label = Label {
        node: original.name.clone(),
        values: Some(stem.unwrap_or_default()),
        origin: original.origin,
    };
    let draft = Draft {
        op,
        attributes: original.attributes.clone(),
        inputs: original.inputs().iter().map(|input| input.map(|it| graph.operand(it))).collect(),
        blocks: original.blocks().into(),
        output_count: original.results().len(),
        target,
    };
    let place = graph.before(node);
    let mut builder = Builder::new(graph, place).labelled(label).at_opset(target, &Steps);
    take_steps(&mut builder, node, draft, steps).inspect_err(|_| builder.undo())
}

fn take_steps(
    builder: &mut Builder<'_>,
    node: NodeId,
    mut draft: Draft,
    steps: &[Step],
) -> Result<()> {
    for step in steps {
        let outcome = step(builder, &mut draft);
        let is_left = |given: &Attribute| {
            matches!(outcome, Ok(Outcome::Kept)) && draft.attributes.contains(given)
                || builder.own_nodes().any(|new| builder.graph[new].attributes.contains(given))
        };
        let original = &builder.graph[node];
        ensure!(
            original.attributes.iter().all(|given| survives(given, is_left)),
            "its attributes depend on the function's caller"
        );
        if let Outcome::Replaced(results) = outcome? {
            let name_and_notes = (original.name.clone(), original.notes.clone());
            if let Some(last) = builder.replace(node, &results)? {
                (builder.graph[last].name, builder.graph[last].notes) = name_and_notes;
            }
            return Ok(());
        }
    }
    let inputs = draft.inputs.iter().map(|input| input.as_ref()?.value).collect();
    fit(builder.graph, node, draft.op, draft.attributes, inputs, draft.target)?;
    builder.graph.edit_blocks(node, |blocks| *blocks = draft.blocks);
    Ok(())
}

/// A step cannot read a reference. No step decides anything by a float that it leaves in place or
/// hands on to a new node.
fn survives(attribute: &Attribute, is_left: impl Fn(&Attribute) -> bool) -> bool {
    match attribute.value {
        AttributeValue::Reference(_, AttributeKind::Float) => is_left(attribute),
        AttributeValue::Reference(..) => false,
        _ => true,
    }
}
