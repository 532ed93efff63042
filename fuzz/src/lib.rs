//! What the targets do with a model once they have read it.

use onnxdsl_core::convert::{Goal, convert};
use onnxdsl_core::fuse::fuse;
use onnxdsl_core::ir::Model;
use onnxdsl_core::{Array, Error, Name, Value, check, passes};
use onnxdsl_eval::{Plan, RunOptions, execute};

const MEMORY_LIMIT: usize = 1 << 20;
const TRIP_LIMIT: u64 = 100;

/// Checks, optimises, fuses, converts and runs it. Each may refuse, but none may panic, and a rewrite
/// of a model that runs must still be well formed.
pub fn exercise(model: &Model) {
    // A mistake at one of onnxruntime's own operators is only a warning, until it is replaced.
    let was_sound = check::check_fully(model).is_empty() & runs(model);

    let mut rewritten = Vec::new();
    let mut smaller = model.clone();
    rewritten.extend(passes::optimize(&mut smaller, execute).map(|_| smaller));
    let mut fused = model.clone();
    let untried = |_, _| Err(Error::new("the runs below stand in for the trials"));
    rewritten.extend(fuse(&mut fused, execute, &untried).map(|_| fused));
    for goal in [Goal::at(13), Goal { opset: 23, is_standard: true }] {
        let mut converted = model.clone();
        rewritten.extend(convert(&mut converted, goal, Some(execute)).map(|_| converted));
    }
    for model in rewritten {
        let problems = check::check(&model);
        let is_valid = problems.iter().all(|problem| !problem.is_error());
        assert!(!was_sound || is_valid, "a rewrite broke it: {problems:?}");
        runs(&model);
    }
}

/// On inputs of zeros, with 2 for each size that is not fixed.
fn runs(model: &Model) -> bool {
    let zeros = model.graph.required_inputs().map(|input| -> Option<(Name, Value)> {
        let sizes = input.ty.shape().dims().unwrap_or_default().iter();
        let dims: Vec<usize> = sizes.map(|size| size.fixed().unwrap_or(2) as usize).collect();
        let count = dims.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        count.filter(|&count| count <= MEMORY_LIMIT / 16)?;
        Some((input.name.clone(), Array::zeros(input.ty.dtype()?, &dims).ok()?.into()))
    });
    let limits = RunOptions {
        memory_limit: Some(MEMORY_LIMIT),
        trip_limit: Some(TRIP_LIMIT),
        threads: 1,
        ..RunOptions::default()
    };
    let run = |plan: Plan| plan.run_with(zeros.collect::<Option<_>>()?, limits).ok();
    Plan::new(model).ok().and_then(run).is_some()
}
