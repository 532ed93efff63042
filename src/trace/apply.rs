//! The one path that every operation takes, eagerly and in an export.

use onnxdsl_core::ir::{Attributes, Operation};
use onnxdsl_core::{Op, Value};
use smallvec::SmallVec;

use super::Handle;
use super::context::shared_vector;
use crate::Result;
use crate::verify::journal;

pub(crate) type Inputs = SmallVec<[Option<Handle>; 5]>;
pub(crate) type Outputs = SmallVec<[Handle; 1]>;

/// Applies an operator's newest version. On data this runs its kernel; during an export it
/// infers the results and adds a node. It may take the inputs, to reuse their memory.
pub(crate) fn apply(
    op: Op,
    inputs: &mut [Option<Handle>],
    attributes: Attributes,
    output_count: usize,
) -> Result<Outputs> {
    if super::is_active() {
        journal::note_traced();
        return super::record(op, inputs, attributes, output_count);
    }
    let mut data = SmallVec::<[Option<Value>; 5]>::new();
    for input in inputs {
        data.push(input.take().map(data_outside_export).transpose()?);
    }
    let results =
        journal::execute(Operation { op, attributes: &attributes, output_count }, &mut data)?;
    Ok(results.into_iter().map(Handle::Data).collect())
}

/// Whether neither an export nor `verify` needs to hear of each operator.
pub(crate) fn is_unwatched() -> bool {
    !super::is_active() && !journal::is_open()
}

pub(crate) fn apply_one(
    op: Op,
    inputs: &mut [Option<Handle>],
    attributes: Attributes,
) -> Result<Handle> {
    Ok(apply(op, inputs, attributes, 1)?.swap_remove(0))
}

/// Replaces `target` with `op(target, rest..)`, so that the kernel can reuse its memory.
/// After a mistake, `target` is as it was.
pub(crate) fn apply_in_place<const N: usize>(
    target: &mut Handle,
    op: Op,
    rest: [Handle; N],
) -> Result<()> {
    let (Handle::Data(value), false) = (&mut *target, super::is_active()) else {
        let mut inputs: Inputs = [target.clone()].into_iter().chain(rest).map(Some).collect();
        *target = apply_one(op, &mut inputs, Attributes::NONE)?;
        return Ok(());
    };
    let mut data = SmallVec::<[Option<Value>; 5]>::from_elem(None, 1);
    for input in rest {
        data.push(Some(data_outside_export(input)?));
    }
    // Any value can hold the variable's place, and this one needs no allocation.
    data[0] = Some(std::mem::replace(value, shared_vector(&[0]).into()));
    let operation = Operation { op, attributes: &Attributes::NONE, output_count: 1 };
    let (kept, outcome) = match journal::execute(operation, &mut data) {
        Ok(mut results) => (results.pop(), Ok(())),
        Err(error) => (data[0].take(), Err(error)),
    };
    if let Some(kept) = kept {
        *value = kept;
    }
    outcome
}

fn data_outside_export(handle: Handle) -> Result<Value> {
    match handle {
        Handle::Data(value) => Ok(value),
        Handle::Graph(value) => Err(super::escaped(&value)),
    }
}

/// Applies an operator that has one output: `apply!(Gather(&data, 0), axis = 1)`.
macro_rules! apply_as_written {
    ($op:ident($($input:expr),*) $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::trace::apply_one(
            onnxdsl_core::Op::$op,
            &mut [$(Some($crate::trace::Handle::from($input))),*],
            onnxdsl_core::attributes![$($name = $value),*],
        )
    };
}

pub(crate) use apply_as_written as apply;
