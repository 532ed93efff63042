//! Takes one node to another opset.

use super::fit::fit;
use super::steps::{self, Draft, Outcome, Step};
use super::{Belief, Goal, OLDEST_OPSET, Survey, quirks};
use crate::graph::{Builder, Conversion, Head, Label, NodeId, WorkGraph, must_stay};
use crate::ir::{Attribute, AttributeKind, AttributeValue};
use crate::schema::{MICROSOFT_DOMAIN, NEWEST_ONNXRUNTIME_OPSET, NEWEST_OPSET};
use crate::{Op, Result, ensure, error, expand};

/// Where the nodes that replace another must fit. A builder needs it in order to convert them.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    opset: i64,
    /// Whether onnxruntime must load them, because it loaded that node.
    needs_kernels: bool,
}

impl Target {
    pub(crate) fn at(opset: i64) -> Self {
        Self { opset, needs_kernels: false }
    }
}

impl Conversion for Target {
    fn lower(&self, graph: &mut WorkGraph, node: NodeId) -> Result<()> {
        if !expand_for_kernel(graph, node, *self) {
            take_to(graph, node, *self)?;
        }
        Ok(())
    }
}

fn has_kernel(graph: &WorkGraph, node: NodeId) -> bool {
    let loads =
        |opset| opset <= NEWEST_ONNXRUNTIME_OPSET && graph.missing_kernel(node, opset).is_none();
    graph[node].opset.is_some_and(loads)
}

/// Replaces a node that onnxruntime would no longer load, if it can. Says whether it did.
fn expand_for_kernel(graph: &mut WorkGraph, node: NodeId, target: Target) -> bool {
    // It has no kernels for the draws that a random operator would be expanded into either.
    let can_expand =
        |&op: &Op| target.needs_kernels && expand::find(op).is_some() && !must_stay(op);
    let op = graph[node]
        .op
        .filter(can_expand)
        .filter(|_| graph.missing_kernel(node, target.opset).is_some());
    op.is_some_and(|op| expand(graph, node, op, target).is_ok())
}

/// Whether a node needs neither a change nor another opset.
pub(super) fn is_there(node: &Head, goal: Goal) -> bool {
    (!node.domain.is_empty() || node.opset == Some(goal.opset)) && !must_give_way(node, goal)
}

/// Whether the node is one of onnxruntime's own, and the goal has no place for it. The main domain
/// has none at the newest opset, which onnxruntime does not load.
fn must_give_way(node: &Head, goal: Goal) -> bool {
    match node.domain.is_empty() {
        true => {
            (goal.is_standard || goal.opset == NEWEST_OPSET)
                && node.schema().is_some_and(|schema| !schema.is_standard)
        }
        false => goal.is_standard && node.domain.starts_with(MICROSOFT_DOMAIN),
    }
}

/// Edits or replaces `node`, but not the nodes in its blocks. Says whether that took a step, after
/// which it may read other values. After a failure it is as it was.
pub(super) fn convert_node(graph: &mut WorkGraph, node: NodeId, goal: Goal) -> Result<bool> {
    let (head, target) =
        (&graph[node], Target { opset: goal.opset, needs_kernels: has_kernel(graph, node) });
    if !must_give_way(head, goal) {
        return Ok(head.domain.is_empty()
            && (expand_for_kernel(graph, node, target) || take_to(graph, node, target)?));
    }
    let op = head
        .op
        .ok_or_else(|| error!("the standard has no such operator, and its meaning is not known"))?;
    match op.at(goal.opset).is_some_and(|schema| schema.is_standard) {
        true => take_to(graph, node, target),
        false => expand(graph, node, op, target),
    }
}

/// Like [`convert_node`], for a node of the main domain that need not give way.
fn take_to(graph: &mut WorkGraph, node: NodeId, target: Target) -> Result<bool> {
    let (head, to) = (&graph[node], target.opset);
    // What is not a known operator may be a local function.
    let (Some(op), Some(from)) = (head.op, head.opset) else {
        graph[node].opset = Some(to);
        return Ok(false);
    };
    let version_at = |opset| Some(op.at(opset)?.since);
    ensure!(
        version_at(from).is_some(),
        InvalidModel,
        "it does not exist in the model's opset, {from}"
    );
    if version_at(from) == version_at(to) {
        graph[node].opset = Some(to);
        return Ok(false);
    }
    check_version(head)?;
    let steps = steps::between(op, from, to);
    let converted = match steps.is_empty() {
        true => {
            let (attributes, inputs) = (head.attributes.clone(), head.inputs().into());
            fit(graph, node, op, attributes, inputs, to).map(|()| false)
        }
        false => rewrite(graph, node, op, &steps, target).map(|()| true),
    };
    let is_withdrawn = || steps.is_empty() && op.at(to).is_some_and(|schema| schema.deprecated);
    match converted {
        Err(_) if expand::find(op).is_some() && (to < from || is_withdrawn()) => {
            expand(graph, node, op, target)
        }
        converted => converted,
    }
}

/// Fails for a version that no step knows.
pub(super) fn check_version(node: &Head) -> Result<()> {
    let oldest = || node.op.filter(|op| op.domain().is_empty())?.at(OLDEST_OPSET);
    ensure!(
        node.schema().zip(oldest()).is_none_or(|(own, oldest)| own.since >= oldest.since),
        Unsupported,
        "its version from before opset {OLDEST_OPSET} is not supported"
    );
    Ok(())
}

/// An expansion takes a node that has its newest form, and has passed its shape rule.
fn expand(graph: &mut WorkGraph, node: NodeId, op: Op, target: Target) -> Result<bool> {
    graph.conclude_as(node, &mut Survey::new(Belief::Checked))?;
    let mut steps = steps::between(op, graph[node].opset.unwrap_or(NEWEST_OPSET), NEWEST_OPSET);
    steps.push(steps::expand);
    rewrite(graph, node, op, &steps, target).map(|()| true)
}

fn rewrite(
    graph: &mut WorkGraph,
    node: NodeId,
    op: Op,
    steps: &[Step],
    target: Target,
) -> Result<()> {
    let original = &graph[node];
    let stem = original.results().first().map(|&first| graph[first].name().clone());
    let label = Label {
        node: original.name.clone(),
        values: Some(stem.unwrap_or_default()),
        origin: original.origin,
    };
    let mut attributes = original.attributes.clone();
    quirks::remove_from_attributes(op, &mut attributes);
    let draft = Draft {
        op,
        attributes,
        inputs: original.inputs().iter().map(|input| input.map(|it| graph.operand(it))).collect(),
        blocks: original.blocks().into(),
        output_count: quirks::output_count(graph, node),
        target: target.opset,
    };
    let place = graph.before(node);
    let mut builder = Builder::new(graph, place).labelled(label).converting(&target);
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
