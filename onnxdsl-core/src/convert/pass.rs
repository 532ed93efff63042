//! Takes each node of a graph to a goal.

use super::node::{convert_node, is_there};
use super::{Belief, Goal, Survey, check_source};
use crate::graph::{Head, Inputs, Maker, NodeId, ROOT, ValueId, WorkGraph};
use crate::schema::NEWEST_OPSET;
use crate::{Error, ErrorKind, Result, error};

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
    let (first_new, mut released) = (graph.mark(), Vec::new());
    survey.infer(graph)?;
    if convert_each(graph, graph.node_list(ROOT), goal, &mut released).is_some() {
        survey.believing(Belief::Ranks, |survey| survey.infer(graph))?;
        released.extend(convert_graph(graph, goal)?);
    }
    released.extend(drop_spare_nodes(graph, first_new));
    while let Some(value) = released.pop() {
        let is_constant = graph[value].fact.constant().is_some();
        released.extend(drop_if_unread(graph, value, |_| is_constant).into_iter().flatten());
    }
    Ok(())
}

/// Steps leave nodes that nothing reads, such as a constant that has become an attribute. Gives what
/// they read.
fn drop_spare_nodes(graph: &mut WorkGraph, first_new: NodeId) -> Vec<ValueId> {
    let mut released = Vec::new();
    for node in graph.nodes_within(ROOT).into_iter().rev().filter(|&node| node >= first_new) {
        if graph[node].results().iter().all(|&result| graph[result].uses().is_empty()) {
            released.extend(graph[node].inputs().iter().flatten());
            graph.erase(node);
        }
    }
    released
}

/// Drops an unread weight, or the node that makes only this value if `is_meant`. Gives what that read.
pub(super) fn drop_if_unread(
    graph: &mut WorkGraph,
    value: ValueId,
    is_meant: impl Fn(&Head) -> bool,
) -> Inputs {
    match graph[value].maker() {
        _ if !graph[value].uses().is_empty() => {}
        Maker::Stored(_) => _ = graph.unstore(value),
        Maker::Node(node, _) if graph[node].results() == [value] && is_meant(&graph[node]) => {
            let inputs = graph[node].inputs().into();
            graph.erase(node);
            return inputs;
        }
        _ => {}
    }
    Inputs::new()
}

fn check_opsets(graph: &WorkGraph) -> Result<()> {
    for node in graph.nodes_within(ROOT).into_iter().filter(|&it| graph[it].domain.is_empty()) {
        let missing =
            || error!(InvalidModel, "the model imports no opset for {}", graph[node].op_type);
        check_source(Some(graph[node].opset.ok_or_else(|| graph.blame(node, missing()))?))?;
    }
    Ok(())
}

/// Relies on the facts that the values have. Gives those that a node of their own block may have stopped reading.
pub(super) fn convert_graph(graph: &mut WorkGraph, goal: Goal) -> Result<Vec<ValueId>> {
    convert_nodes(graph, graph.node_list(ROOT), goal)
}

/// Like [`convert_graph`], for some nodes and their blocks.
pub(crate) fn convert_nodes(
    graph: &mut WorkGraph,
    nodes: Vec<NodeId>,
    goal: Goal,
) -> Result<Vec<ValueId>> {
    let mut released = Vec::new();
    match convert_each(graph, nodes, goal, &mut released) {
        Some((node, cause)) => Err(explain(cause, graph, node, goal)),
        None => Ok(released),
    }
}

/// Converts the nodes that it can, and gives the first that it cannot.
fn convert_each(
    graph: &mut WorkGraph,
    nodes: Vec<NodeId>,
    goal: Goal,
    released: &mut Vec<ValueId>,
) -> Option<(NodeId, Error)> {
    let mut refused = None;
    for node in nodes {
        let block = graph[node].parent();
        let inner = graph
            .blocks_of(node)
            .into_iter()
            .filter_map(|it| convert_each(graph, graph.node_list(it), goal, released));
        // A step may copy the node's blocks, so it waits until they are done.
        if let Some(inner) = inner.reduce(|first, _| first) {
            refused.get_or_insert(inner);
            continue;
        }
        let inputs = Inputs::from(graph[node].inputs());
        match convert_node(graph, node, goal) {
            Ok(true) => released.extend(
                inputs.into_iter().flatten().filter(|&it| graph.block_of(it) == Some(block)),
            ),
            Ok(false) => {}
            Err(cause) => _ = refused.get_or_insert((node, cause)),
        }
    }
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
    let error = cause.reworded(format!(
        "{} cannot be converted to opset {}: {}{}",
        graph[node].op_type,
        goal.opset,
        cause.message(),
        remedy.unwrap_or_default()
    ));
    let error = error.or_kind(ErrorKind::Unsupported);
    // A script's author knows the line, but not the name that the node was given.
    match graph[node].origin {
        Some(line) => error.at(line),
        None => graph.blame(node, error),
    }
}
