//! Makes a graph smaller.
//!
//! A round is one `sweep` along the nodes, in which each meets every rewrite, and then the removal
//! of what has become unused. Nodes stay in their own opset throughout: inference and the folder
//! read a view of each in its newest form.

mod provenance;
mod rules;
mod sweep;
mod twins;

use std::mem::take;

use provenance::Provenance;

use super::dead_code::remove_dead_code_and_ports;
use super::inline_functions;
use crate::convert::{check_source, drop_stale, lowest_ir_version};
use crate::graph::{Evaluate, Folder, ROOT, WorkGraph, WorkModel};
use crate::ir::{Function, Graph, Model, Opsets};
use crate::{Context, Op, Result, ensure, proto};

/// Models settle in two or three rounds. The limit keeps the time linear for any that would not.
const MAX_ROUNDS: usize = 16;

/// Applies every rewrite to the main graph and the functions, until none changes anything.
/// `evaluate` folds constants. After a failure the model is of no use. Gives a warning for each
/// part of the model that the rewrites made stale.
pub fn optimize(model: &mut Model, evaluate: Evaluate) -> Result<Vec<String>> {
    let hides_operator = |it: &Function| Op::find(&it.domain, &it.body.name).is_some();
    if model.functions.iter().any(hides_operator) {
        inline_functions(model)?;
    }
    let folder = Folder(evaluate);
    let mut work = WorkModel::import(take(model))?;
    work.freeze_listed_weights();
    settle(&mut work.graph, &work.rest.opsets, Provenance::Model(folder))?;
    let dropped = drop_stale(&mut work.graph, |_| false);
    *model = work.export();
    for Function { body, opsets, .. } in &mut model.functions {
        *body =
            settled_body(body, opsets, folder).context(|| format!("function `{}`", body.name))?;
    }
    model.remove_uncalled_functions();
    if model.ir_version < 1 || model.lists_weights_as_inputs() {
        model.ir_version = lowest_ir_version(model);
    }
    Ok(dropped.into_iter().chain(proto::drop_stale_notes(model)).collect())
}

/// One round for a graph that a trace has just made, and that is bound for `opset`.
///
/// Its nodes are of the newest opset, its constants folded, and its declared types proven.
pub fn optimize_traced(graph: &mut WorkGraph, opset: i64) {
    round(graph, Provenance::Trace, opset);
}

fn settled_body(body: &Graph, opsets: &Opsets, folder: Folder) -> Result<Graph> {
    let mut graph = WorkGraph::import(body, opsets)?;
    settle(&mut graph, opsets, Provenance::Function(folder))?;
    graph.weights_to_nodes(ROOT, |_| true);
    Ok(graph.export())
}

fn settle(graph: &mut WorkGraph, opsets: &Opsets, provenance: Provenance) -> Result<()> {
    check_source(opsets.get(""))?;
    for node in graph.nodes_within(ROOT) {
        ensure!(
            graph[node].op_type != "Gradient",
            "{} is a Gradient, which depends on the exact form of the graph",
            graph.outline(node).label()
        );
    }
    for _ in 0..MAX_ROUNDS {
        if !round(graph, provenance, opsets.get("").unwrap_or(0)) {
            break;
        }
    }
    Ok(())
}

/// Says whether it changed anything.
fn round(graph: &mut WorkGraph, provenance: Provenance, opset: i64) -> bool {
    sweep::sweep(graph, provenance, opset) | remove_dead_code_and_ports(graph)
}
