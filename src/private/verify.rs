//! `f::verify`: the eager result against the saved graph's.

use onnxdsl_core::check::check;
use onnxdsl_core::compare::compare_values;
use onnxdsl_core::{Context, bail, ensure, error};

use crate::failure::OrRaise;
use crate::handle::Handle;
use crate::values::Flattened;
use crate::{Export, Model, Result, Values};

/// The inputs as they were before the eager call, which may consume or change them.
pub struct Snapshot(Result<Vec<Handle>>);

impl Snapshot {
    pub fn of(inputs: &[&dyn Values]) -> Self {
        Self(Flattened::of(inputs).map(|inputs| inputs.into_handles().collect()))
    }
}

/// Lets random operators draw the same numbers eagerly and in the graph.
pub fn seeded<R>(code: impl FnOnce() -> R) -> R {
    onnxdsl_eval::random::with_seed(0, code)
}

#[track_caller]
pub fn verify(export: Export<'_>, inputs: Snapshot, eager: &dyn Values) {
    compare(export, inputs, eager).or_raise();
}

fn compare(export: Export<'_>, inputs: Snapshot, eager: &dyn Values) -> Result<()> {
    let built = export.build()?;
    let reloaded = onnxdsl_core::proto::decode_model(&built.to_bytes()?)?;
    let model = Model::with_kernels(reloaded, built.kernels().to_vec());
    if let Some(problem) = check(model.ir()).iter().find(|problem| problem.is_error()) {
        return Err(error!("the exported model is invalid: {problem}"));
    }
    let exported = seeded(|| model.run_by_position(inputs.0?))
        .context(|| "the script ran eagerly, but its graph failed")?;
    let eager = Flattened::of(eager)?.into_handles();
    ensure!(
        eager.len() == exported.len(),
        "the graph has {} outputs, but the eager call gave {}",
        exported.len(),
        eager.len()
    );
    for ((output, exported), eager) in model.graph().outputs().zip(&exported).zip(eager) {
        if let Some(mismatch) = compare_values(exported.data()?, eager.data()?, None) {
            bail!(
                "output `{}` of the graph differs from the eager result: {mismatch}",
                output.name()
            );
        }
    }
    Ok(())
}
