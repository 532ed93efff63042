//! Takes a graph along one route, node by node.

use rustc_hash::FxHashSet;

use super::emitter::Emitter;
use super::fit::fit;
use super::names::FreshNames;
use super::{Route, steps};
use crate::infer::Scope;
use crate::ir::{Graph, Node};
use crate::schema::NEWEST_OPSET;
use crate::{Error, Name, Op, Result, Type, ensure, error, expand};

/// Versions that were replaced by this opset follow other rules, for broadcasting above all.
const OLDEST_SOURCE: i64 = 7;

pub(super) fn convert_graph(
    graph: &mut Graph,
    mut scope: Scope<'_>,
    route: Route,
    names: &mut FreshNames,
) -> Result<()> {
    let mut nodes = Vec::with_capacity(graph.nodes.len());
    let mut released = FxHashSet::default();
    for mut node in std::mem::take(&mut graph.nodes) {
        // Inference reads the newest form: a node has it before going down, or after going up.
        if route.is_downward() {
            scope.pass(&node);
        }
        convert_subgraphs(&mut node, &scope, route, names)?;
        let first_new = nodes.len();
        match convert_node(&mut node, route, &mut scope, names) {
            Ok(None) => nodes.push(node),
            Ok(Some(replacement)) => {
                released.extend(node.inputs);
                nodes.extend(replacement);
            }
            Err(cause) => return Err(explain(cause, &node, route, &mut scope, names)),
        }
        if !route.is_downward() {
            nodes[first_new..].iter().for_each(|node| scope.pass(node));
        }
    }
    graph.nodes = nodes;
    drop_unread_constants(graph, released);
    Ok(())
}

fn convert_subgraphs(
    node: &mut Node,
    outer: &Scope<'_>,
    route: Route,
    names: &mut FreshNames,
) -> Result<()> {
    // A body need not declare the types of its inputs.
    let has_inputs = node.subgraphs().any(|graph| !graph.inputs.is_empty());
    let body = has_inputs.then(|| outer.infer_body(node)).flatten().unwrap_or_default();
    for subgraph in node.subgraphs_mut() {
        let mut scope = Scope::new(subgraph, Some(outer));
        for input in &subgraph.inputs {
            // Before going up, the rules have read the body's old nodes as new ones.
            match body.ty(&input.name) {
                Type::Unknown => {}
                ty if route.is_downward() => scope.replace(&input.name, ty.clone()),
                ty => scope.record(&input.name, ty.without_shapes().into()),
            }
        }
        convert_graph(subgraph, scope, route, names)?;
    }
    Ok(())
}

/// Fits `node` to the end of `route` in place, or gives the nodes that replace it.
pub(super) fn convert_node(
    node: &mut Node,
    route: Route,
    scope: &mut Scope<'_>,
    names: &mut FreshNames,
) -> Result<Option<Vec<Node>>> {
    if !node.domain.is_empty() {
        return Ok(None);
    }
    // What is not an operator of the standard may be a local function.
    let Some(op) = node.op() else { return Ok(None) };
    let version_at = |opset| op.at(opset).map(|schema| schema.since);
    let version = version_at(route.from);
    ensure!(version.is_some(), "it does not exist in the model's opset, {}", route.from);
    if version == version_at(route.to) {
        return Ok(None);
    }
    ensure!(
        version == version_at(route.from.max(OLDEST_SOURCE)),
        "its version from before opset {OLDEST_SOURCE} is not supported"
    );
    let steps = steps::along(op, route);
    let converted = match steps.is_empty() {
        true => fit(node, op, route.to, scope).map(|()| None),
        false => Emitter::new(node, route.to, scope, names).rewrite(op, &steps).map(Some),
    };
    if converted.is_err() && route.is_downward() && expand::find(op).is_some() {
        scope.infer(node)?;
        return Emitter::new(node, route.to, scope, names).rewrite(op, &[steps::expand]).map(Some);
    }
    converted
}

/// Adds the operator and, found by trying each, the lowest opset that can express the node.
#[cold]
fn explain(
    cause: Error,
    node: &Node,
    route: Route,
    scope: &mut Scope<'_>,
    names: &mut FreshNames,
) -> Error {
    let lowest = (route.to + 1..=NEWEST_OPSET)
        .find(|&to| convert_node(&mut node.clone(), Route::down_to(to), scope, names).is_ok());
    let remedy = lowest.map(|opset| format!("; the lowest opset that works is {opset}"));
    let error = error!(
        "{} cannot be converted to opset {}: {}{}",
        node.op_type,
        route.to,
        cause.message(),
        remedy.unwrap_or_default()
    );
    // A script's author knows the line, but not the name that the node was given.
    if node.origin.is_some() { error.at(node.origin) } else { node.blame(error) }
}

/// Removes the constants among `candidates` that no rewritten node reads any more.
fn drop_unread_constants(graph: &mut Graph, mut candidates: FxHashSet<Name>) {
    if candidates.is_empty() {
        return;
    }
    let interface = graph.inputs.iter().chain(&graph.outputs).map(|info| &info.name);
    for name in graph.nodes.iter().flat_map(Node::reads).chain(interface) {
        candidates.remove(name);
    }
    let is_unread = |name: &Name| candidates.contains(name);
    graph.initializers.retain(|stored| !is_unread(&stored.name));
    graph
        .nodes
        .retain(|node| !(node.outputs.iter().all(is_unread) && node.op() == Some(Op::Constant)));
    graph.value_info.retain(|info| !is_unread(&info.name));
}
