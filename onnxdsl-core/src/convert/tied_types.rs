//! Finds the element types that inference cannot, from the other ports of a node.
//!
//! What an unknown operator gives has no type unless it is declared. But if a Relu reads it, and
//! the Relu's result is declared as `float`, so is it.

use crate::graph::{NodeId, ROOT, ValueId, WorkGraph};
use crate::schema::{Arity, Parameter};
use crate::{Shape, Type};

/// Goes up the graph from what is declared, and then down the other branches.
pub(super) fn spread(graph: &mut WorkGraph) {
    let nodes = graph.nodes_within(ROOT);
    nodes.iter().rev().chain(&nodes).for_each(|&node| tie(graph, node));
}

fn tie(graph: &mut WorkGraph, node: NodeId) {
    let is_known = |&value: &ValueId| graph[value].fact.ty != Type::Unknown;
    let is_done = graph[node].inputs().iter().flatten().chain(graph[node].results()).all(is_known);
    let Some(schema) = graph[node].schema().filter(|_| !is_done) else { return };
    let variable = |parameter: Option<&Parameter>| {
        let is_shared =
            |it: &&Parameter| !matches!(it.arity, Arity::Variadic { one_type: false, .. });
        Some(parameter.filter(is_shared)?.constraint)
    };
    let inputs = graph[node].inputs().iter().enumerate().map(|(at, &it)| (schema.input(at), it));
    let results =
        graph[node].results().iter().enumerate().map(|(at, &it)| (schema.output(at), Some(it)));
    let ports =
        inputs.chain(results).filter_map(|(parameter, value)| variable(parameter).zip(value));
    let (unknown, known): (Vec<_>, Vec<_>) =
        ports.partition(|&(_, it)| graph[it].fact.ty == Type::Unknown);
    for (variable, value) in unknown {
        let twin = known.iter().find(|(other, _)| *other == variable);
        if let Some(dtype) = twin.and_then(|&(_, twin)| graph[twin].fact.dtype()) {
            graph.learn(value, Type::Tensor(dtype, Shape::UNKNOWN).into());
        }
    }
}
