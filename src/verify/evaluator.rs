//! The evaluator's part in `f::verify`.

use onnxdsl_core::compare::Bound;
use onnxdsl_core::{Context, Error, Result, Value, error, ir};
use onnxdsl_eval::Plan;
use onnxdsl_eval::random::with_seed;

use super::blame::{self, Finding};
use super::judge::{Disagreement, Judge, Verdict};
use super::replay::Runtime;
use super::traced::TracedModel;
use super::{Eager, abstain, draws, graph_failed, opset_of};
use crate::Model;

/// Runs `file` and judges its outputs, which it gives. `traced` learns which draws to skip.
pub(super) fn verify(
    file: &Model,
    traced: &mut TracedModel<'_>,
    eager: &Eager,
    judge: &Judge<'_>,
) -> Result<Vec<Value>> {
    let skipped = draws::line_up(traced, eager, |found| judge.strictly(found).is_none());
    traced.skipped = skipped.clone().unwrap_or_default();
    let run = || Plan::with_kernels(file.ir(), file.kernels())?.run(traced.inputs.to_vec());
    let found = traced.skipped.repeat(run).0.context(graph_failed)?;
    if judge.strictly(&found).is_none() {
        return Ok(found);
    }
    if skipped.is_none() {
        abstain("the evaluator", file, "it ran, but which draws the export dropped is not known");
        return Ok(found);
    }
    verify_trace(traced, eager, judge)?;

    // A seed of its own keeps a replay from using up the draws of the run that it interrupts.
    let run = |alone: &ir::Model| with_seed(0, || Plan::new(alone)?.run(Vec::new())).ok();
    let runtime = Runtime { opset: opset_of(file), run: &run };
    match judge.allowing_for_rounding(&found, traced, &runtime)? {
        Verdict::Agrees => Ok(found),
        Verdict::WrongNode(disagreement, cause) | Verdict::NoWrongNode(disagreement, cause) => {
            Err(failure(disagreement, &cause))
        }
    }
}

/// The traced graph runs the eager call's kernels, so it gets no room for other ones.
fn verify_trace(traced: &TracedModel<'_>, eager: &Eager, judge: &Judge<'_>) -> Result<()> {
    let found = traced.run_skipping(&traced.skipped).0.context(graph_failed)?;
    let Some(disagreement) = judge.strictly(&found) else { return Ok(()) };
    match blame::find(traced, eager, &disagreement.output)? {
        Finding::Wrong(cause) => Err(failure(disagreement, &cause)),
        Finding::Slight(cause) => match judge.within(&found, Bound::ROUNDING) {
            Some(disagreement) => Err(failure(disagreement, &cause)),
            None => Ok(()),
        },
    }
}

fn failure(Disagreement { output, mismatch }: Disagreement, cause: &str) -> Error {
    error!("output `{output}` of the graph differs from the eager result: {mismatch}\n{cause}")
}
