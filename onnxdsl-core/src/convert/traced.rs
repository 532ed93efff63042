//! Takes a script's graph down from the newest opset. Its declared types are proven.

use super::{Goal, check_target, finished, pass};
use crate::graph::{BlockId, NodeId, ROOT, WorkGraph, WorkModel};
use crate::infer::Fact;
use crate::ir::Model;
use crate::schema::NEWEST_OPSET;
use crate::{DataType, Op, Result, Type};

/// Writes a traced model, whose functions are at `target` already.
pub fn export_at(mut model: WorkModel, target: i64) -> Result<Model> {
    model.graph.avoid_names_in(&model.rest.functions);
    lower_traced(&mut model.graph, target)?;
    model.rest.opsets.set("", target);
    finished(model)
}

pub fn lower_traced(graph: &mut WorkGraph, target: i64) -> Result<()> {
    check_target(target)?;
    if target == NEWEST_OPSET {
        return Ok(());
    }
    graph.assume_declared(ROOT);
    complete_facts(graph, ROOT);
    for value in pass::convert_graph(graph, Goal::at(target))? {
        pass::drop_if_unread(graph, value, |node| node.is(Op::Constant));
    }
    Ok(())
}

fn complete_facts(graph: &mut WorkGraph, block: BlockId) {
    for node in graph.node_list(block) {
        infer_unless_declared(graph, node);
        let blocks = graph.blocks_of(node);
        // A body need not declare the types of its inputs.
        let has_inputs = blocks.iter().any(|&block| !graph[block].parameters().is_empty());
        let is_inferred = has_inputs && graph[node].is_control() && graph.conclude(node).is_ok();
        for block in blocks {
            let parameters = graph[block].parameters().iter().filter(|_| is_inferred);
            let on_entry: Vec<_> = parameters.map(|&it| (it, graph[it].fact.ty.clone())).collect();
            graph.assume_declared(block);
            for (parameter, ty) in on_entry.into_iter().filter(|(_, ty)| *ty != Type::Unknown) {
                graph[parameter].fact = ty.into();
            }
            complete_facts(graph, block);
        }
    }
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
