//! Takes a block up to the newest opset or down from it, node by node.

use super::node::convert_node;
use crate::graph::{BlockId, Inputs, Maker, NodeId, ValueId, WorkGraph};
use crate::infer::Fact;
use crate::schema::NEWEST_OPSET;
use crate::{DataType, Error, Op, Result, Type, error};

pub(super) fn convert_block(graph: &mut WorkGraph, block: BlockId, to: i64) -> Result<()> {
    let (is_downward, mut released) = (to != NEWEST_OPSET, Vec::new());
    for node in graph.node_list(block) {
        // Inference reads the newest form: a node has it before going down, or after going up.
        if is_downward {
            infer_unless_declared(graph, node);
        }
        convert_subgraphs(graph, node, to)?;
        let (previous, next) = (graph[node].previous(), graph[node].next());
        let inputs = Inputs::from(graph[node].inputs());
        if convert_node(graph, node, to).map_err(|cause| explain(cause, graph, node, to))? {
            released.extend(inputs.into_iter().flatten());
        }
        let mut converted = graph.after(block, previous);
        while let Some(node) = converted.filter(|_| !is_downward && converted != next) {
            infer_unless_declared(graph, node);
            converted = graph[node].next();
        }
    }
    released.into_iter().for_each(|value| drop_if_unread_constant(graph, block, value));
    Ok(())
}

/// A declaration spares inference, but cannot give a constant or the elements of a list of sizes.
fn infer_unless_declared(graph: &mut WorkGraph, node: NodeId) {
    let is_complete = |fact: &Fact| {
        fact.rank().is_some_and(|rank| rank > 1 || fact.dtype() != Some(DataType::I64))
    };
    if graph[node].is(Op::Constant)
        || !graph[node].results().iter().all(|&it| is_complete(&graph[it].fact))
    {
        graph.infer_node(node);
    }
}

fn convert_subgraphs(graph: &mut WorkGraph, node: NodeId, to: i64) -> Result<()> {
    let blocks = graph.blocks_of(node);
    // A body need not declare the types of its inputs.
    let has_inputs = blocks.iter().any(|&block| !graph[block].parameters().is_empty());
    let is_inferred = has_inputs && graph[node].is_control() && graph.conclude(node).is_ok();
    for block in blocks {
        let parameters = graph[block].parameters().iter().filter(|_| is_inferred);
        let on_entry: Vec<_> = parameters.map(|&it| (it, graph[it].fact.ty.clone())).collect();
        graph.assume_declared(block);
        for (parameter, ty) in on_entry {
            // Before going up, the rules have read the body's old nodes as new ones.
            match ty {
                Type::Unknown => {}
                ty if to == NEWEST_OPSET => graph.learn(parameter, ty.without_shapes().into()),
                ty => graph[parameter].fact = ty.into(),
            }
        }
        convert_block(graph, block, to)?;
    }
    Ok(())
}

/// Adds the operator and, found by trying each, the lowest opset that can express the node.
#[cold]
fn explain(cause: Error, graph: &WorkGraph, node: NodeId, to: i64) -> Error {
    let lowest = (to + 1..=NEWEST_OPSET).find(|&opset| {
        let (mut alone, copy) = graph.isolate(node);
        convert_node(&mut alone, copy, opset).is_ok()
    });
    let remedy = lowest.map(|opset| format!("; the lowest opset that works is {opset}"));
    let error = error!(
        "{} cannot be converted to opset {to}: {}{}",
        graph[node].op_type,
        cause.message(),
        remedy.unwrap_or_default()
    );
    // A script's author knows the line, but not the name that the node was given.
    match graph[node].origin {
        Some(line) => error.at(line),
        None => graph.blame(node, error),
    }
}

fn drop_if_unread_constant(graph: &mut WorkGraph, block: BlockId, value: ValueId) {
    let is_only_result =
        |&node: &NodeId| graph[node].is(Op::Constant) && graph[node].results() == [value];
    if graph[value].uses().is_empty() {
        if let Some(node) = graph.producer_in(block, value).filter(is_only_result) {
            graph.erase(node);
        } else if graph[value].maker() == Maker::Stored(block) {
            graph.unstore(value);
        }
    }
}
