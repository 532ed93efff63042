//! Converts models between opsets of the main domain.
//!
//! Every conversion goes through the newest opset, which is the only one that inference speaks:
//! first up to it, then down. Most nodes only have to fit the target's schema (`fit`). Where an
//! operator's signature or meaning changed, one of the `steps` edits or replaces the node. A node
//! that still does not fit is replaced by its operator's [expansion](crate::expand), if it has one.

mod fit;
mod ir_version;
mod ml;
mod node;
mod pass;
mod steps;
#[cfg(test)]
mod tests;

use std::mem::take;

pub use ir_version::lowest_ir_version;

use crate::graph::{NodeId, ROOT, WorkGraph, WorkModel};
use crate::ir::{Function, Model, Opsets};
use crate::schema::NEWEST_OPSET;
use crate::{Context, Result, ensure, error};

/// The oldest opset that a model can be converted to.
pub const OLDEST_TARGET: i64 = 13;

/// Rewrites `model` to mean the same at opset `target`, and gives it the lowest IR version that
/// fits. After a failure it is of no use.
pub fn to_opset(model: &mut Model, target: i64) -> Result<()> {
    *model = export_at(WorkModel::import(take(model))?, target)?;
    Ok(())
}

/// Like [`to_opset`], from the working form.
pub fn export_at(mut model: WorkModel, target: i64) -> Result<Model> {
    convert_model(&mut model, target)?;
    let for_values = ir_version::for_values(&model.graph);
    let model = model.export();
    Ok(Model { ir_version: lowest_ir_version(&model).max(for_values), ..model })
}

/// Takes each node from the opset that it is written in to `target`.
pub fn convert_model(WorkModel { graph, rest }: &mut WorkModel, target: i64) -> Result<()> {
    check_target(target)?;
    let source = rest.opsets.get("");
    check_source(source)?;
    graph.avoid_names_in(&rest.functions);
    convert(graph, target)?;
    rest.opsets.set("", target);
    for function in &mut rest.functions {
        convert_function(function, source, target)
            .context(|| format!("function `{}`", function.body.name))?;
    }
    ml::settle(graph, rest)
}

pub fn check_target(opset: i64) -> Result<()> {
    ensure!(
        (OLDEST_TARGET..=NEWEST_OPSET).contains(&opset),
        "opset {opset} is not supported; choose one from {OLDEST_TARGET} to {NEWEST_OPSET}"
    );
    Ok(())
}

pub(crate) fn check_source(opset: Option<i64>) -> Result<()> {
    let unknown = opset.filter(|opset| !(1..=NEWEST_OPSET).contains(opset));
    unknown.map_or(Ok(()), |opset| {
        Err(error!("the model has opset {opset}, but the known ones are 1 to {NEWEST_OPSET}"))
    })
}

/// A function that imports no opset has its model's.
pub(crate) fn opsets_of(function: &Function, models: Option<i64>) -> Opsets {
    let mut opsets = function.opsets.clone();
    opsets.get("").or(models).into_iter().for_each(|opset| opsets.set("", opset));
    opsets
}

fn convert_function(function: &mut Function, models: Option<i64>, target: i64) -> Result<()> {
    let mut body = WorkGraph::import(&function.body, &opsets_of(function, models))?;
    convert(&mut body, target)?;
    function.body = body.export();
    function.opsets.set("", target);
    Ok(())
}

/// A graph of its own that does what `node` does, in the form that rules and kernels read. It
/// declares no shapes, and `graph` stays as it is.
pub(crate) fn newest_form(graph: &WorkGraph, node: NodeId) -> Result<WorkGraph> {
    // Only the main domain has conversions.
    ensure!(graph[node].domain.is_empty() || graph[node].is_newest(), "its version is too old");
    let (mut view, _) = graph.isolate(node);
    view.edit_declarations(|ty, _| ty.without_shapes());
    convert(&mut view, NEWEST_OPSET)?;
    view.assume_declared(ROOT);
    Ok(view)
}

/// Leaves a graph alone if all of it is at `target` already.
pub fn convert(graph: &mut WorkGraph, target: i64) -> Result<()> {
    let (mut is_there, mut is_newest) = (true, true);
    for node in graph.nodes_within(ROOT).into_iter().filter(|&node| graph[node].domain.is_empty()) {
        let Some(opset) = graph[node].opset else {
            return Err(
                graph.blame(node, error!("the model imports no opset for {}", graph[node].op_type))
            );
        };
        check_source(Some(opset))?;
        is_there &= opset == target;
        is_newest &= opset == NEWEST_OPSET;
    }
    for (is_needless, to) in [(is_newest, NEWEST_OPSET), (target == NEWEST_OPSET, target)] {
        if !is_there && !is_needless {
            graph.assume_declared(ROOT);
            pass::convert_block(graph, ROOT, to)?;
        }
    }
    ml::upgrade_encoders(graph)
}

/// One leg of a node's conversion. One of its ends is the newest opset.
#[derive(Clone, Copy)]
struct Route {
    from: i64,
    to: i64,
}

impl Route {
    fn is_downward(self) -> bool {
        self.to < self.from
    }

    /// Whether a change made in `opset` lies between the two ends.
    fn crosses(self, opset: i64) -> bool {
        (self.from < opset) != (self.to < opset)
    }
}
