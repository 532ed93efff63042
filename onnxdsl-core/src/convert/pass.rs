//! Takes each node of a graph to a goal.

use super::node::{convert_node, is_there};
use super::{Belief, Goal, Survey, check_source};
use crate::graph::{BlockId, Inputs, Maker, NodeId, ROOT, ValueId, WorkGraph};
use crate::schema::NEWEST_OPSET;
use crate::{Error, Op, Result, error};

/// Surveys the graph first. The ranks that it declares may be stale, so they serve only the nodes
/// that cannot be converted without them.
pub(super) fn convert_file_graph(
    graph: &mut WorkGraph,
    goal: Goal,
    survey: &mut Survey<'_>,
) -> Result<()> {
    check_opsets(graph)?;
    let nodes = graph.nodes_within(ROOT);
    if !survey.has_functions() && nodes.iter().all(|&node| is_there(&graph[node], goal)) {
        return Ok(());
    }
    let first_new = graph.mark();
    survey.infer(graph)?;
    if convert_block(graph, ROOT, goal).is_some() {
        survey.believing(Belief::Ranks, |survey| survey.infer(graph))?;
        convert_graph(graph, goal)?;
    }
    drop_spare_nodes(graph, first_new);
    Ok(())
}

/// Steps leave nodes that nothing reads, such as a constant that has become an attribute.
fn drop_spare_nodes(graph: &mut WorkGraph, first_new: NodeId) {
    for node in graph.nodes_within(ROOT).into_iter().rev().filter(|&node| node >= first_new) {
        if graph[node].results().iter().all(|&result| graph[result].uses().is_empty()) {
            let inputs = Inputs::from(graph[node].inputs());
            graph.erase(node);
            inputs.into_iter().flatten().for_each(|input| drop_if_unread_weight(graph, input));
        }
    }
}

fn drop_if_unread_weight(graph: &mut WorkGraph, value: ValueId) {
    if graph[value].uses().is_empty() && matches!(graph[value].maker(), Maker::Stored(_)) {
        graph.unstore(value);
    }
}

fn check_opsets(graph: &WorkGraph) -> Result<()> {
    for node in graph.nodes_within(ROOT).into_iter().filter(|&it| graph[it].domain.is_empty()) {
        let missing = || error!("the model imports no opset for {}", graph[node].op_type);
        check_source(Some(graph[node].opset.ok_or_else(|| graph.blame(node, missing()))?))?;
    }
    Ok(())
}

/// Relies on the facts that the values have.
pub(super) fn convert_graph(graph: &mut WorkGraph, goal: Goal) -> Result<()> {
    convert_block(graph, ROOT, goal)
        .map_or(Ok(()), |(node, cause)| Err(explain(cause, graph, node, goal)))
}

/// Converts the nodes that it can, and gives the first that it cannot.
fn convert_block(graph: &mut WorkGraph, block: BlockId, goal: Goal) -> Option<(NodeId, Error)> {
    let (mut refused, mut released) = (None, Vec::new());
    for node in graph.node_list(block) {
        let blocks = graph.blocks_of(node).into_iter();
        // A step may copy the node's blocks, so it waits until they are done.
        if let Some(inner) =
            blocks.filter_map(|it| convert_block(graph, it, goal)).reduce(|first, _| first)
        {
            refused.get_or_insert(inner);
            continue;
        }
        let inputs = Inputs::from(graph[node].inputs());
        match convert_node(graph, node, goal) {
            Ok(took_step) => released.extend(inputs.into_iter().flatten().filter(|_| took_step)),
            Err(cause) => _ = refused.get_or_insert((node, cause)),
        }
    }
    drop_unread_constants(graph, block, released);
    refused
}

/// Adds the operator and, found by trying each, the lowest opset that can express the node.
#[cold]
fn explain(cause: Error, graph: &WorkGraph, node: NodeId, goal: Goal) -> Error {
    let lowest = (goal.opset + 1..=NEWEST_OPSET).find(|&opset| {
        let (mut alone, copy) = graph.isolate(node);
        convert_node(&mut alone, copy, Goal { opset, ..goal }).is_ok()
    });
    let remedy = lowest.map(|opset| format!("; the lowest opset that works is {opset}"));
    let error = error!(
        "{} cannot be converted to opset {}: {}{}",
        graph[node].op_type,
        goal.opset,
        cause.message(),
        remedy.unwrap_or_default()
    );
    // A script's author knows the line, but not the name that the node was given.
    match graph[node].origin {
        Some(line) => error.at(line),
        None => graph.blame(node, error),
    }
}

/// Also drops the nodes that computed them from other constants.
fn drop_unread_constants(graph: &mut WorkGraph, block: BlockId, mut pending: Vec<ValueId>) {
    while let Some(value) = pending.pop() {
        let makes_only_it = |&node: &NodeId| {
            let is_constant =
                graph[node].is(Op::Constant) || graph[value].fact.constant().is_some();
            is_constant && graph[node].results() == [value]
        };
        if !graph[value].uses().is_empty() {
            continue;
        }
        if let Some(node) = graph.producer_in(block, value).filter(makes_only_it) {
            pending.extend(graph[node].inputs().iter().flatten());
            graph.erase(node);
        } else if graph[value].maker() == Maker::Stored(block) {
            graph.unstore(value);
        }
    }
}
