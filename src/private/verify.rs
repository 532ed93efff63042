//! `f::verify`: the eager result against the saved graph's.

use onnxdsl_core::check::check;
use onnxdsl_core::compare::compare_values;
use onnxdsl_core::{Context, Name, Value, bail, ensure, error, infer, ir};
use onnxdsl_eval::random::with_seed;

use crate::disagreement::{self, SEED};
use crate::failure::OrRaise;
use crate::handle::Handle;
use crate::journal::{Journal, visible_values};
use crate::values::Flattened;
use crate::{Export, Model, Result, Values};

/// The inputs as they were before the eager call, which may consume or change them.
pub struct Snapshot(Result<Vec<Handle>>);

impl Snapshot {
    pub fn of(inputs: &[&dyn Values]) -> Self {
        Self(Flattened::of(inputs).map(|inputs| inputs.into_handles().collect()))
    }

    pub fn call<R>(self, script: impl FnOnce() -> R) -> (R, EagerCall) {
        let (result, journal) = Journal::of(|| with_seed(SEED, script));
        (result, EagerCall { inputs: self.0, journal })
    }
}

pub struct EagerCall {
    inputs: Result<Vec<Handle>>,
    journal: Journal,
}

#[track_caller]
pub fn verify(export: Export<'_>, call: EagerCall, eager: &dyn Values) {
    compare(export, call, eager).or_raise();
}

fn compare(export: Export<'_>, call: EagerCall, eager: &dyn Values) -> Result<()> {
    let built = export.build()?;
    let reloaded = onnxdsl_core::proto::decode_model(&built.to_bytes()?)?;
    let model = Model::with_kernels(reloaded, built.kernels().to_vec());
    if let Some(problem) = check(model.ir()).iter().find(|problem| problem.is_error()) {
        return Err(error!("the exported model is invalid: {problem}"));
    }
    let inputs = call.inputs?;
    let exported = with_seed(SEED, || model.run_by_position(inputs.clone()))
        .context(|| "the script ran eagerly, but its graph failed")?;
    let inputs = model.data_by_name(inputs)?;
    let eager = Flattened::of(eager)?.into_handles();
    ensure!(
        eager.len() == exported.len(),
        "the graph has {} outputs, but the eager call gave {}",
        exported.len(),
        eager.len()
    );
    for ((output, exported), eager) in model.graph().outputs().zip(&exported).zip(eager) {
        if let Some(mismatch) = compare_values(exported.data()?, eager.data()?, None) {
            let name = output.name();
            let cause = first_difference(&built, inputs, call.journal)
                .unwrap_or_else(|| disagreement::maker_of(built.ir(), name));
            bail!(
                "output `{name}` of the graph differs from the eager result: {mismatch}\n{cause}"
            );
        }
    }
    #[cfg(feature = "ort")]
    crate::onnxruntime::verify(&built, &inputs, &exported)?;
    Ok(())
}

/// Takes the model as it was built, whose nodes still know their lines.
fn first_difference(
    built: &Model,
    inputs: Vec<(Name, Value)>,
    mut journal: Journal,
) -> Option<String> {
    let model = infer::normalized(built.ir()).ok()?;
    let visible = visible_values(&model.graph);
    let mut judge = |node: &ir::Node, name: &str, value: &Value| {
        visible.contains(&Name::from(name)).then(|| journal.contradicts(node, value))?
    };
    disagreement::first(&model, built.kernels(), inputs, &mut judge)
}
