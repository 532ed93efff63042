//! Which operations an export computes on the spot.

use onnxdsl_core::infer::Fact;
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Op, Type, Value};

use crate::Result;
use crate::apply::Outputs;
use crate::handle::Handle;

/// A folded result may be this many bytes larger than its inputs.
const ALLOWED_GROWTH: usize = 1024;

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
    let budget =
        inputs.iter().flatten().map(|input| bytes(&input.ty())).sum::<usize>() + ALLOWED_GROWTH;
    if results.iter().map(|fact| bytes(&fact.ty)).fold(0, usize::saturating_add) > budget {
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
    let fits = values.iter().map(|value| bytes(&value.ty())).sum::<usize>() <= budget;
    Ok(fits.then(|| values.into_iter().map(Handle::Data).collect()))
}

/// Random results differ from run to run, and runtimes look for quantisation in the graph.
fn must_stay(op: Op) -> bool {
    matches!(
        op,
        Op::Bernoulli
            | Op::Dropout
            | Op::Multinomial
            | Op::RandomNormal
            | Op::RandomNormalLike
            | Op::RandomUniform
            | Op::RandomUniformLike
            | Op::DequantizeLinear
            | Op::DequantizePacked
            | Op::DynamicQuantizeLinear
            | Op::QuantizeLinear
    )
}

/// Zero where the size is unknown.
fn bytes(ty: &Type) -> usize {
    let count = ty.shape().element_count().fixed().unwrap_or(0) as usize;
    count.saturating_mul(ty.dtype().map_or(0, |dtype| dtype.size_in_memory()))
}
