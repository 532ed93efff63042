//! Computes, once for a plan, the nodes that read only constants.

use onnxdsl_core::graph::{NodeId, ValueId, WorkGraph, bytes, must_stay};
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Op, Value};
use rustc_hash::FxHashMap;

use crate::execute::limit_allocations;
use crate::signature::Signature;
use crate::threads::ThreadLimit;
use crate::weights::{self, SMALL, Widening};
use crate::{Outputs, execute};

/// A result of this size is kept even if it is larger than the inputs.
const SMALL_BYTES: usize = SMALL * size_of::<f32>();

/// The values of a graph that are the same in every run.
pub(super) struct Constants {
    known: FxHashMap<ValueId, Array>,
    /// The bytes that further results may hold.
    room: usize,
}

impl Constants {
    pub(super) fn of(graph: &WorkGraph) -> Self {
        const LEAST_ROOM: usize = 4 << 20;
        let stored = graph.all_stored().into_iter();
        let known: FxHashMap<_, _> = stored
            .filter_map(|value| Some((value, graph[value].stored_constant()?.clone())))
            .collect();
        let room = LEAST_ROOM + known.values().map(Array::storage_bytes).sum::<usize>() / 4;
        Self { known, room }
    }

    pub(super) fn get(&self, value: ValueId) -> Option<&Array> {
        self.known.get(&value)
    }

    pub(super) fn into_arrays(self) -> impl Iterator<Item = Array> {
        self.known.into_values()
    }

    /// The node's results, if they are worth keeping. A node that fails is left to fail in a run.
    pub(super) fn fold(&mut self, graph: &WorkGraph, node: NodeId) -> Option<Vec<Array>> {
        let operation = graph.operation(node).filter(|_| graph[node].blocks().is_empty())?;
        if must_stay(operation.op) && !operation.op.is_quantized() {
            return None;
        }
        let known =
            |input: &Option<ValueId>| input.map_or(Some(None), |it| self.known.get(&it).map(Some));
        let inputs: Vec<Option<&Array>> =
            graph[node].inputs().iter().map(known).collect::<Option<_>>()?;
        let results = match operation.constant_value() {
            Some(constant) => vec![constant],
            None => {
                let results = evaluate(operation, &inputs, self.room)?;
                let given = Vec::from_iter(inputs.iter().flatten().map(|it| it.storage_address()));
                let is_new =
                    |it: &&Array| !given.contains(&it.storage_address()) && !is_deferred(it);
                let new = results.iter().filter(is_new);
                self.room = self.room.checked_sub(new.map(Array::storage_bytes).sum())?;
                results
            }
        };
        self.known.extend(graph[node].results().iter().copied().zip(results.clone()));
        Some(results)
    }
}

fn is_deferred(array: &Array) -> bool {
    array.recipe::<Widening>().is_some()
}

fn evaluate(
    operation: Operation<'_>,
    inputs: &[Option<&Array>],
    room: usize,
) -> Option<Vec<Array>> {
    use Op::*;
    // No limit sees how long a text grows.
    if inputs.iter().flatten().any(|it| it.dtype() == DataType::String) {
        return None;
    }
    let mut values = Vec::from_iter(inputs.iter().map(|&it| Some(Value::from(it?.renewed()))));
    let signature = Signature::of(operation, &values).ok()?;
    if let [ty] = &signature.outputs[..]
        && ty.dtype() == Some(DataType::F32)
        && bytes(ty) > SMALL_BYTES
        && let Some(widening) = weights::widening(operation, inputs)
    {
        return Some(vec![Array::deferred(widening).ok()?]);
    }

    // The wide form of a narrow weight is never kept.
    let is_narrow = inputs.iter().flatten().any(|it| is_deferred(it));
    let given: usize = inputs.iter().flatten().map(|it| bytes(&it.ty())).sum();
    let limit = match operation.op {
        Flatten | Identity | Reshape | Slice | Split | Squeeze | Transpose | Unsqueeze => given,
        _ if is_narrow => 0,
        _ => given.min(room),
    };
    let _limits = (limit_allocations(limit.max(SMALL_BYTES)), ThreadLimit::set(1));
    let outputs: Outputs = execute(operation, &mut values).ok()?;
    let keep = |output: Value| {
        let array = output.into_tensor().ok()?.renewed();
        (!is_narrow || is_deferred(&array) || array.storage_bytes() <= SMALL_BYTES).then_some(array)
    };
    outputs.into_iter().map(keep).collect()
}
