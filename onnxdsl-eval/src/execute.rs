//! Runs one operator on data. Eager calls, constant folding and the runner all come through here.

use onnxdsl_core::array::element_count;
use onnxdsl_core::infer::{Fact, describe, infer};
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Result, Type, Value, ensure, error};
use smallvec::SmallVec;

use crate::call::Call;
use crate::kernels;

/// The results of one operator.
pub type Outputs = SmallVec<[Value; 1]>;

/// Checks the inputs with the operator's shape rule, then runs its kernel. The kernel may take
/// inputs out of the slice, to reuse their memory.
pub fn execute(operation: Operation<'_>, inputs: &mut [Option<Value>]) -> Result<Outputs> {
    let facts: SmallVec<[Option<Fact>; 3]> =
        inputs.iter().map(|input| input.as_ref().map(Fact::from)).collect();
    let known: SmallVec<[Option<&Fact>; 4]> = facts.iter().map(Option::as_ref).collect();
    let output_types: SmallVec<[Type; 1]> =
        infer(operation, &known)?.into_iter().map(|fact| fact.ty).collect();
    let mut call = Call { operation, inputs, output_types: &output_types };
    run_kernel(&mut call).map_err(|error| describe(error, operation, &known))
}

fn run_kernel(call: &mut Call<'_>) -> Result<Outputs> {
    let kernel =
        kernels::find(call.op).ok_or_else(|| error!("the evaluator has no kernel for it"))?;
    call.output_types.iter().try_for_each(check_memory)?;
    let mut outputs = kernel(call)?;
    outputs.truncate(call.output_count);
    Ok(outputs)
}

/// A failed allocation aborts the process, so a large one is tried first.
fn check_memory(ty: &Type) -> Result<()> {
    const LARGE: usize = 1 << 28;
    if let (Some(dtype), Some(dims)) = (ty.dtype(), ty.shape().to_fixed()) {
        let bytes = element_count(&dims)? * dtype.size_in_memory();
        let fits = bytes < LARGE
            || std::hint::black_box(Vec::<u8>::new().try_reserve_exact(bytes)).is_ok();
        ensure!(fits, "there is no memory for {ty}");
    }
    Ok(())
}
