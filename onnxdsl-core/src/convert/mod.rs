//! Converts models between opsets of the main domain.
//!
//! A `survey` first finds the types and constants of a file's graph, whatever opsets its nodes are
//! in. Then each node goes straight to the target. Most only have to fit the target's schema (`fit`).
//! Where an operator's signature or meaning changed on the way, one of the `steps` edits or replaces
//! the node. A node that still does not fit is replaced by its operator's
//! [expansion](crate::expand), if it has one.

mod declarations;
mod fit;
mod functions;
mod ir_version;
mod ml;
mod node;
mod pass;
mod quirks;
mod steps;
mod survey;
#[cfg(test)]
mod tests;
mod tied_types;
mod traced;

use std::collections::BTreeSet;
use std::mem::take;

pub(crate) use declarations::drop_stale;
pub use declarations::proven_part;
pub(crate) use functions::{check_definitions, rewrite_functions};
pub use ir_version::lowest_ir_version;
pub(crate) use node::Target;
pub(crate) use pass::convert_nodes;
pub use survey::{Belief, Survey};
pub(crate) use survey::{NewestForm, survey_with};
pub use traced::{export_at, lower_traced};

use crate::graph::{Evaluate, Folder, NodeId, ROOT, WorkGraph, WorkModel};
use crate::ir::{Function, Model, Opsets};
use crate::schema::{MICROSOFT_DOMAIN, NEWEST_OPSET};
use crate::{Result, ensure, error, proto};

/// The oldest opset that users can convert a model to.
pub const OLDEST_TARGET: i64 = 13;

/// The oldest opset that the steps reach. Versions that it replaced follow other rules, for
/// broadcasting above all.
pub const OLDEST_OPSET: i64 = 7;

/// What the nodes of a graph are to become.
#[derive(Clone, Copy)]
pub struct Goal {
    pub opset: i64,
    /// Whether onnxruntime's own operators give way to the standard's.
    pub is_standard: bool,
}

impl Goal {
    pub fn at(opset: i64) -> Self {
        Self { opset, is_standard: false }
    }

    /// Makes the imports of a model or a function those of its converted nodes.
    fn update_imports(self, opsets: &mut Opsets) {
        opsets.set("", self.opset);
        if self.is_standard {
            opsets.remove(MICROSOFT_DOMAIN);
        }
    }
}

/// Rewrites `model` to mean the same at opset `target`, and gives it the lowest IR version that
/// fits. After a failure it is of no use.
pub fn to_opset(model: &mut Model, target: i64) -> Result<()> {
    check_target(target)?;
    convert(model, Goal::at(target), None).map(drop)
}

/// Like [`to_opset`], for any goal. `evaluate` computes the constants that a step needs. Gives a
/// warning for each part of the model that the conversion made stale, or that onnxruntime does not load.
pub fn convert(model: &mut Model, goal: Goal, evaluate: Option<Evaluate>) -> Result<Vec<String>> {
    let source = model.opsets.get("");
    check_source(source)?;
    let mut work = WorkModel::import(take(model))?;
    work.freeze_listed_weights();
    let mut warnings = convert_work(&mut work, goal, evaluate)?;
    *model = finished(work)?;
    let has_changed = source != Some(goal.opset) || goal.is_standard;
    warnings.extend(has_changed.then(|| proto::drop_stale_notes(model)).into_iter().flatten());
    Ok(warnings)
}

/// Like [`convert`], in the working form. Values keep their ids.
pub(crate) fn convert_work(
    WorkModel { graph, rest }: &mut WorkModel,
    goal: Goal,
    evaluate: Option<Evaluate>,
) -> Result<Vec<String>> {
    let (source, folder) = (rest.opsets.get(""), evaluate.map(Folder));
    graph.avoid_names_in(&rest.functions);
    let mut survey =
        Survey::new(Belief::Unknowable).folding(folder).through(&rest.functions, source);
    check_definitions(&survey)?;
    let before = graph.mark();
    pass::convert_file_graph(graph, goal, &mut survey)?;
    let mut warnings = Vec::from_iter(declarations::update(graph, before, source, goal.opset));
    warnings.extend(missing_kernels(graph));
    rest.functions = functions::convert_all(graph, goal, &mut survey)?;
    goal.update_imports(&mut rest.opsets);
    Ok(warnings)
}

/// Each kind of node for which no expansion could keep onnxruntime loading the model.
fn missing_kernels(graph: &WorkGraph) -> BTreeSet<String> {
    let missing = |node: NodeId| Some(graph.missing_kernel(node, graph[node].opset?)?.to_string());
    graph.nodes_within(ROOT).into_iter().filter_map(missing).collect()
}

/// Takes a file's graph, which calls no functions, to the form that rules and kernels read.
pub(crate) fn to_newest(model: &mut WorkModel) -> Result<()> {
    let graph = &mut model.graph;
    graph.nodes_within(ROOT).into_iter().for_each(|node| quirks::remove(graph, node));
    ml::upgrade_encoders(graph)?;
    unify_opsets(model, NEWEST_OPSET)
}

/// Takes a file's graph, which calls no functions, to one opset.
pub(crate) fn unify_opsets(WorkModel { graph, rest }: &mut WorkModel, opset: i64) -> Result<()> {
    check_source(rest.opsets.get(""))?;
    pass::convert_file_graph(graph, Goal::at(opset), &mut Survey::new(Belief::Unknowable))?;
    rest.opsets.set("", opset);
    ml::settle(graph, rest)
}

/// Fails if a node is written in a version that a survey cannot read.
pub(crate) fn check_versions(graph: &WorkGraph) -> Result<()> {
    graph.nodes_within(ROOT).into_iter().try_for_each(|node| {
        node::check_version(&graph[node]).map_err(|error| graph.blame(node, error))
    })
}

/// Writes a converted model, with the versions that it needs.
fn finished(mut model: WorkModel) -> Result<Model> {
    ml::settle(&model.graph, &mut model.rest)?;
    let for_values = ir_version::for_values(&model.graph);
    let model = model.export();
    Ok(Model { ir_version: lowest_ir_version(&model).max(for_values), ..model })
}

pub fn check_target(opset: i64) -> Result<()> {
    ensure!(
        (OLDEST_TARGET..=NEWEST_OPSET).contains(&opset),
        Unsupported,
        "opset {opset} is not supported; choose one from {OLDEST_TARGET} to {NEWEST_OPSET}"
    );
    Ok(())
}

pub(crate) fn check_source(opset: Option<i64>) -> Result<()> {
    let unknown = opset.filter(|opset| !(1..=NEWEST_OPSET).contains(opset));
    unknown.map_or(Ok(()), |opset| {
        Err(error!(
            Unsupported,
            "the model has opset {opset}, but the known ones are 1 to {NEWEST_OPSET}"
        ))
    })
}

/// A function that imports no opset has its model's.
pub(crate) fn opsets_of(function: &Function, models: Option<i64>) -> Opsets {
    let mut opsets = function.opsets.clone();
    opsets.get("").or(models).into_iter().for_each(|opset| opsets.set("", opset));
    opsets
}
