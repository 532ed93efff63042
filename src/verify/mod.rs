//! `f::verify`: the eager result against the saved graph's.
//!
//! Where the two differ, the graph [as it was traced](traced) splits the question. It runs the
//! eager call's kernels, so it must agree with that closely, and the [`journal`] shows where it
//! does not. Conversion and other runtimes bring other kernels, for which the [`judge`] allows.

mod blame;
mod draws;
mod evaluator;
pub(crate) mod journal;
mod judge;
mod kept;
mod message;
#[cfg(feature = "ort")]
pub(crate) mod onnxruntime;
mod options;
mod pairing;
mod replay;
mod survey;
pub mod testing;
mod traced;

use onnxdsl_core::check::check;
use onnxdsl_core::{Context, Value, ensure, error, proto};

use self::draws::Skipped;
pub(crate) use self::journal::Journal;
use self::judge::Judge;
pub use self::options::Verify;
use self::traced::TracedModel;
use crate::testing::Tolerance;
use crate::trace::{Handle, OrRaise};
use crate::values::Flattened;
use crate::{Export, Model, Result, Values};

/// The inputs as they were before the eager call, which may consume or change them.
pub struct Snapshot(Result<Vec<Handle>>);

#[doc(hidden)]
impl Snapshot {
    pub fn of(inputs: &[&dyn Values]) -> Self {
        Self(Flattened::of(inputs).map(|inputs| inputs.into_handles().collect()))
    }

    pub fn call<R>(self, script: impl FnOnce() -> R) -> (R, EagerCall) {
        let ((result, draw_count), journal) = Journal::of(|| Skipped::default().repeat(script));
        (result, EagerCall { inputs: self.0, journal, draw_count })
    }
}

/// What an eager call took and did.
pub struct EagerCall {
    inputs: Result<Vec<Handle>>,
    journal: Journal,
    draw_count: usize,
}

/// What the graph is held to.
struct Eager {
    outputs: Vec<Value>,
    journal: Journal,
    draw_count: usize,
}

/// Panics unless the exported model gives the eager `result`.
#[track_caller]
pub fn verify(export: Export<'_>, call: EagerCall, result: &dyn Values) {
    compare(export, call, result).or_raise();
}

fn compare(mut export: Export<'_>, call: EagerCall, result: &dyn Values) -> Result<()> {
    let options = Verify::current();
    if let Some(version) = options.opset {
        export = export.opset(version);
    }
    let (built, unconverted) = export.build_with_unconverted()?;
    let file = reloaded(&built)?;
    let inputs = file.data_by_name(call.inputs?)?;
    let outputs = Flattened::of(result)?.into_handles().map(Handle::into_data);
    let EagerCall { journal, draw_count, .. } = call;
    let eager = Eager { outputs: outputs.collect::<Result<_>>()?, journal, draw_count };
    let judge = Judge {
        outputs: &file.ir().graph.outputs,
        expected: &eager.outputs,
        tolerance: options.tolerance.map(Tolerance::to_core),
    };
    ensure!(
        judge.outputs.len() == judge.expected.len(),
        "the graph has {} outputs, but the eager call gave {}",
        judge.outputs.len(),
        judge.expected.len()
    );
    let mut traced =
        TracedModel::new(&unconverted, built.kernels(), &inputs).context(graph_failed)?;
    #[cfg_attr(not(feature = "ort"), expect(unused_variables))]
    let evaluated = evaluator::verify(&file, &mut traced, &eager, &judge)?;
    #[cfg(feature = "ort")]
    onnxruntime::verify(&built, &traced, &judge, &evaluated)?;
    Ok(())
}

fn reloaded(built: &Model) -> Result<Model> {
    let file = proto::decode_model(&built.to_bytes()?)?;
    match check(&file).iter().find(|problem| problem.is_error()) {
        Some(problem) => Err(error!(InvalidModel, "the exported model is invalid: {problem}")),
        None => Ok(Model::with_kernels(file, built.kernels().to_vec())),
    }
}

fn graph_failed() -> &'static str {
    "the script ran eagerly, but its graph failed"
}

fn opset_of(export: &Model) -> i64 {
    export.opset().expect("an export imports the standard's operators")
}

fn abstain(runtime: &str, model: &Model, reason: &str) {
    eprintln!("note: {runtime} did not verify `{}`: {reason}", model.graph().name());
}
