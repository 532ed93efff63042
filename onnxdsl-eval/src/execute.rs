//! Runs one operator on data. Eager calls, constant folding and the runner all come through here.

use onnxdsl_core::array::element_count;
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Context, DataType, Result, Scoped, Type, Value, ensure};

use crate::call::{Call, Outputs, one};
use crate::context::context;
use crate::expanded::run_expansion;
use crate::signature::Signature;
use crate::{kernels, small};

/// Checks the inputs with the operator's shape rule, then runs its kernel. The kernel may take
/// inputs out of the slice, to reuse their memory, or replace them.
pub fn execute(operation: Operation<'_>, inputs: &mut [Option<Value>]) -> Result<Outputs> {
    small::arithmetic(operation, inputs).map_or_else(|| execute_kernel(operation, inputs), one)
}

pub(crate) fn execute_kernel(
    operation: Operation<'_>,
    inputs: &mut [Option<Value>],
) -> Result<Outputs> {
    let signature = Signature::of(operation, inputs)?;
    let mut call = Call { operation, inputs, output_types: &signature.outputs };
    run_kernel(&mut call).map_err(|error| signature.blame(operation, error))
}

fn run_kernel(call: &mut Call<'_>) -> Result<Outputs> {
    let kernel = kernels::find(call.op).unwrap_or(run_expansion);
    for ty in call.output_types {
        if let (Some(dtype), Some(dims)) = (ty.dtype(), ty.shape().to_fixed()) {
            check_memory(dtype, &dims)?;
        }
    }
    let mut outputs = kernel(call)?;
    outputs.truncate(call.output_count);
    if cfg!(debug_assertions) {
        check_against_rule(&outputs, call.output_types)?;
    }
    Ok(outputs)
}

/// A failed allocation aborts the process, so a large one is tried first. A kernel calls this
/// itself for a result whose size the rule cannot know.
pub(crate) fn check_memory(dtype: DataType, dims: &[usize]) -> Result<()> {
    let bytes = element_count(dims)?.saturating_mul(dtype.size_in_memory());
    check_bytes(bytes).context(|| format!("there is no memory for {dtype}{dims:?}"))
}

pub(crate) fn check_bytes(bytes: usize) -> Result<()> {
    const LARGE: usize = 1 << 28;
    let limit = context(|it| it.largest_allocation.get());
    ensure!(
        bytes <= limit,
        LimitExceeded,
        "it needs {bytes} bytes, but the run's memory limit is {limit}"
    );
    let can_allocate = || {
        let mut trial = Vec::<u8>::new();
        let reserved = trial.try_reserve_exact(bytes).is_ok();
        // An allocation that nothing sees could be optimised into a success.
        std::hint::black_box(&trial);
        reserved
    };
    ensure!(bytes < LARGE || can_allocate(), LimitExceeded, "{bytes} bytes cannot be allocated");
    Ok(())
}

/// While the result lives, [`check_bytes`] on this thread refuses more than `bytes`.
pub(crate) fn limit_allocations(bytes: usize) -> Scoped<usize> {
    Scoped::set(bytes, |bytes| context(|it| it.largest_allocation.replace(bytes)))
}

fn check_against_rule(outputs: &[Value], expected: &[Type]) -> Result<()> {
    let (given, wanted) = (outputs.len(), expected.len());
    ensure!(given == wanted, Other, "internal error: the kernel gave {given} of {wanted} outputs");
    for (found, expected) in outputs.iter().map(Value::ty).zip(expected) {
        ensure!(
            found.unify(expected).is_ok(),
            Other,
            "internal error: the kernel gave {found}, but the shape rule {expected}"
        );
    }
    Ok(())
}
