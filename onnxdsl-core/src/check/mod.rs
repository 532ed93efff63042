//! Finds what is wrong with a model: its structure, and each node against its operator's schema.

mod functions;
mod graph;
mod inferred;
mod node;
mod onnxruntime;
mod problem;
#[cfg(test)]
mod tests;
mod versions;

pub use problem::{Problem, Severity};

use crate::ir::{FunctionIndex, Model};
use graph::{GraphChecker, Role};
use problem::Report;

/// Every problem that can be found without inferring shapes. A valid model has no errors.
pub fn check(model: &Model) -> Vec<Problem> {
    check_structure(model).into_problems()
}

/// What [`check`] finds, then wrong types and shapes, and what onnxruntime refuses.
pub fn check_fully(model: &Model) -> Vec<Problem> {
    let mut report = check_structure(model);
    onnxruntime::check_versions(model, &mut report);
    inferred::check_model(model, &mut report);
    report.into_problems()
}

fn check_structure(model: &Model) -> Report {
    let mut report = Report::default();
    versions::check_model(model, &mut report);
    let metadata = model.notes.metadata.iter();
    for key in repeated(metadata.map(|(key, _)| key.as_str())) {
        report.error(format!("the metadata key `{key}` appears twice"));
    }
    let functions = FunctionIndex::new(&model.functions);
    functions::check_definitions(&functions, &mut report);
    GraphChecker::new(model, &functions, None, &mut report).graph(&model.graph, Role::Main);
    for function in &model.functions {
        report.enter(format!("function `{}`", function.body.name), None);
        functions::check_signature(function, &mut report);
        versions::check_imports(&function.opsets, &mut report);
        let mut checker = GraphChecker::new(model, &functions, Some(function), &mut report);
        checker.graph(&function.body, Role::Function);
        report.leave();
    }
    report
}

/// Each name that has come before, except the empty one.
fn repeated<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = rustc_hash::FxHashSet::default();
    names.filter(move |name| !name.is_empty() && !seen.insert(*name))
}
