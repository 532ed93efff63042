//! Finds the place where two runs of a script part ways.

use onnxdsl_core::compare::Mismatch;
use onnxdsl_core::ir::{Model, Node};
use onnxdsl_core::{Name, Value};
use onnxdsl_eval::{CustomKernel, Plan, RunOptions};

/// Lets random operators draw the same numbers in every run of one `verify`.
pub(crate) const SEED: u64 = 0;

/// Sees a node, and the name and value of one of its outputs.
type Judge<'a> = &'a mut dyn FnMut(&Node, &str, &Value) -> Option<Mismatch>;

/// Runs the model, and describes the first value that `judge` objects to.
pub(crate) fn first(
    model: &Model,
    kernels: &[CustomKernel],
    inputs: Vec<(Name, Value)>,
    judge: Judge<'_>,
) -> Option<String> {
    let mut found = None;
    let mut observer = |node: &Node, name: &str, value: &Value| {
        if found.is_none()
            && let Some(mismatch) = judge(node, name, value)
        {
            let maker = describe(node);
            found = Some(format!("the first value that differs is `{name}`, {maker}: {mismatch}"));
        }
    };
    let mut options = RunOptions { seed: Some(SEED), ..RunOptions::default() };
    options.observer = Some(&mut observer);
    Plan::with_kernels(model, kernels).ok()?.run_with(inputs, options).ok()?;
    found
}

/// What is left to say of an output when no earlier value is to blame.
pub(crate) fn maker_of(model: &Model, output: &str) -> String {
    let makes_it = |node: &&Node| node.outputs.iter().any(|name| name == output);
    let maker = model.graph.nodes.iter().find(makes_it).map_or("an input".into(), describe);
    format!("no earlier value was found to differ; `{output}` is {maker}")
}

fn describe(node: &Node) -> String {
    let line = node.origin.map(|line| format!(" at {line}")).unwrap_or_default();
    format!("made by {}{line}", node.op_type)
}
