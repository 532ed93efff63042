//! Which operations an export computes on the spot.

use onnxdsl_core::Value;
use onnxdsl_core::graph::{Budget, bytes, must_stay};
use onnxdsl_core::infer::Fact;
use onnxdsl_core::schema::Operation;

use super::{Handle, Outputs};
use crate::Result;

/// The results as constants, if they are known now and belong in the file.
pub(super) fn fold(
    operation: Operation<'_>,
    inputs: &[Option<Handle>],
    results: &[Fact],
) -> Result<Option<Outputs>> {
    if must_stay(operation.op) {
        return Ok(None);
    }
    let inferred = results.iter().map(|fact| fact.constant().cloned().map(Handle::from));
    if let Some(constants) = inferred.collect() {
        return Ok(Some(constants));
    }
    if inputs.iter().flatten().any(|input| matches!(input, Handle::Graph(_))) {
        return Ok(None);
    }
    let budget = Budget::replacing(inputs.iter().flatten().map(|input| bytes(&input.ty())));
    if !budget.allows(results.iter().map(|fact| bytes(&fact.ty))) {
        return Ok(None);
    }
    let mut data: Vec<Option<Value>> =
        inputs.iter().map(|input| input.clone()?.into_data().ok()).collect();
    let values = match onnxdsl_eval::execute(operation, &mut data) {
        // A loop's first pass sees a container as it starts; later trips may find items in it.
        Err(_) if inputs.iter().flatten().any(Handle::holds_nothing) && super::is_in_subgraph() => {
            return Ok(None);
        }
        outcome => outcome?,
    };
    // Some sizes are known only now.
    let fits = budget.allows(values.iter().map(|value| bytes(&value.ty())));
    Ok(fits.then(|| values.into_iter().map(Handle::Data).collect()))
}
