//! Runs an operator's expansion as its kernel.

use onnxdsl_core::expand::{self, Original};
use onnxdsl_core::graph::{Builder, Operand, WorkGraph};
use onnxdsl_core::{Result, error};

use crate::call::{Call, Outputs};
use crate::execute;

/// The kernel of every operator that has none. A kernel can also leave its rare cases to this.
pub(crate) fn run_expansion(call: &mut Call<'_>) -> Result<Outputs> {
    let expansion = expand::find(call.op)
        .ok_or_else(|| error!(Unsupported, "the evaluator has no kernel for it"))?;
    let inputs: Vec<_> =
        call.inputs.iter().map(|input| input.as_ref().map(Operand::from)).collect();
    let original = Original { operation: call.operation, inputs: &inputs };
    let results = expansion(&mut Builder::computing(&mut WorkGraph::default(), execute), &original);
    results?.iter().map(Operand::data).collect()
}
