//! The export's side of [`apply`](super::apply()): an operation becomes a constant or a node.

use onnxdsl_core::graph::{Budget, Head, bytes};
use onnxdsl_core::infer::{Fact, infer};
use onnxdsl_core::ir::{Attributes, Operation};
use onnxdsl_core::{Op, ensure};
use smallvec::SmallVec;

use super::first_trip::at_other_sizes;
use super::functions::infer_for_any_caller;
use super::{FOLDER, Handle, Outputs, with};
use crate::Result;

pub(super) fn record(
    op: Op,
    inputs: &[Option<Handle>],
    attributes: Attributes,
    output_count: usize,
) -> Result<Outputs> {
    let operation = Operation { op, attributes: &attributes, output_count };
    let facts: SmallVec<[_; 2]> =
        inputs.iter().map(|input| input.as_ref().map(Handle::fact)).collect();
    let known: SmallVec<[_; 4]> = facts.iter().map(Option::as_deref).collect();
    let depends_on_caller = attributes.has_references();
    let inferred = match depends_on_caller {
        true => infer_for_any_caller(operation, &known),
        false => infer(operation, &known),
    };
    let can_be_computed = inferred.is_ok() && !depends_on_caller;
    let results = inferred.or_else(|mistake| at_other_sizes(mistake, operation, &known))?;
    with(|trace| inputs.iter().flatten().try_for_each(|input| trace.check_visible(input)))?;
    if can_be_computed && let Some(constants) = fold(operation, inputs, &results)? {
        return Ok(constants);
    }
    // onnxruntime refuses to load this, even in a branch that never runs.
    ensure!(!divides_by_zero(op, inputs), "{}: integer division by zero", op.name());
    with(|trace| {
        trace.imports.require_operator(op, op.newest().since)?;
        let results = trace.add_node(Head::new(op, attributes), inputs, &[], results)?;
        if can_be_computed {
            trace.note_constant_work(op, inputs, &results);
        }
        Ok(results)
    })
}

fn fold(
    operation: Operation<'_>,
    inputs: &[Option<Handle>],
    results: &[Fact],
) -> Result<Option<Outputs>> {
    let given = || inputs.iter().flatten();
    let data = || {
        given().all(|input| matches!(input, Handle::Data(_))).then(|| {
            let data = inputs.iter().map(|input| input.clone()?.into_data().ok());
            (data.collect(), Budget::replacing(given().map(|input| bytes(&input.ty()))))
        })
    };
    match FOLDER.fold(operation, results, data) {
        // A loop's first pass sees a container as it starts; later trips may find items in it.
        Err(_) if given().any(Handle::holds_nothing) && with(|it| Ok(it.scopes.len() > 1))? => {
            Ok(None)
        }
        folded => Ok(folded?.map(|values| values.into_iter().map(Handle::Data).collect())),
    }
}

fn divides_by_zero(op: Op, inputs: &[Option<Handle>]) -> bool {
    let (Op::Div | Op::Mod, [_, Some(divisor)]) = (op, inputs) else { return false };
    let integers = divisor.constant().filter(|array| array.dtype().is_integer());
    integers.is_some_and(|array| array.to_f64s().is_ok_and(|values| values.contains(&0.0)))
}
