//! onnxruntime's part in `f::verify`.

mod session;
mod values;

use onnxdsl_core::compare::Bound;
use onnxdsl_core::{Name, Op, Value, bail, error, ir};
use onnxdsl_eval::{Plan, RunOptions};

use self::session::environment;
pub(crate) use self::session::{Failure, Session};
use super::judge::{Disagreement, Judge, Verdict};
use super::replay::Runtime;
use super::traced::TracedModel;
use super::{abstain, opset_of};
use crate::{Model, Result};

/// Judges onnxruntime's outputs, where it can have an opinion.
pub(super) fn verify(
    model: &Model,
    traced: &TracedModel<'_>,
    judge: &Judge<'_>,
    evaluated: &[Value],
) -> Result<()> {
    environment()?;
    let theirs = match run(model, traced.inputs) {
        Ok(theirs) => theirs,
        Err(failure @ Failure::Unsupported(_)) => {
            abstain("onnxruntime", model, &failure.into_error(model.ir()).to_string());
            return Ok(());
        }
        Err(failure) => {
            return Err(failure.into_error(model.ir()).within("the graph failed in onnxruntime"));
        }
    };
    if model.is_random() {
        abstain("onnxruntime", model, "it ran there, but with other random numbers");
        return Ok(());
    }
    // The evaluator has run the same expansions, so its outputs may be nearer than the eager ones.
    let by_evaluator = Judge { expected: evaluated, ..*judge };
    if judge.tolerance.is_none() && by_evaluator.within(&theirs, Bound::ROUNDING).is_none() {
        return Ok(());
    }
    let unoptimised =
        |model: &ir::Model, inputs| Session::with_optimiser(model, false).ok()?.run(inputs).ok();
    let runtime = Runtime { opset: opset_of(model), run: &|alone| unoptimised(alone, &[]) };
    let (Disagreement { output, mismatch }, cause) = match judge
        .allowing_for_rounding(&theirs, traced, &runtime)?
    {
        Verdict::Agrees => return Ok(()),
        Verdict::WrongNode(disagreement, node) => (disagreement, node),
        Verdict::NoWrongNode(disagreement, rounding) => {
            let plain = unoptimised(model.ir(), traced.inputs);
            let cause = match plain.is_some_and(|it| judge.within(&it, Bound::ROUNDING).is_none()) {
                true => "they agree when onnxruntime's optimiser is off",
                false => &rounding,
            };
            let maker = traced.maker_of(&disagreement.output);
            (disagreement, format!("{cause}; {maker}"))
        }
    };
    bail!("output `{output}` in onnxruntime differs from the eager result: {mismatch}\n{cause}");
}

fn run(model: &Model, inputs: &[(Name, Value)]) -> Result<Vec<Value>, Failure> {
    if may_overflow_a_division(model, inputs) {
        let reason = error!("dividing the lowest integer by -1 would kill the process there");
        return Err(Failure::Unsupported(reason));
    }
    let session = Session::new(model.ir()).map_err(|failure| match failure {
        // It knows some operators outside the standard, but not the user's own.
        Failure::Failed(error) if model.kernels().iter().any(|it| !it.is_refusal()) => {
            Failure::Unsupported(error)
        }
        failure => failure,
    });
    session?.run(inputs)
}

/// Here `MIN / -1` wraps to `MIN`.
fn may_overflow_a_division(model: &Model, inputs: &[(Name, Value)]) -> bool {
    let has_lowest = |value: &Value| {
        value.as_tensor().is_ok_and(|array| {
            array.values::<i32>().is_ok_and(|values| values.contains(&i32::MIN))
                || array.values::<i64>().is_ok_and(|values| values.contains(&i64::MIN))
        })
    };
    let mut found = false;
    if model.has_node(|node| node.op() == Some(Op::Div)) {
        let mut observer = |node: &ir::Node, _: &str, value: &Value| {
            found |= node.op() == Some(Op::Div) && has_lowest(value);
        };
        let options =
            RunOptions { seed: Some(0), observer: Some(&mut observer), ..RunOptions::default() };
        let plan = Plan::with_kernels(model.ir(), model.kernels());
        // With other draws than the eager call's it may fail, and has then shown all that it can.
        let _ = plan.and_then(|plan| plan.run_with(inputs.to_vec(), options));
    }
    found
}
