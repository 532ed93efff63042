//! Runs If, Loop, Scan and SequenceMap. Values move from trip to trip, so they are edited in place.

use std::ops::Range;

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::infer::{ScanAxis, ScanLayout};
use onnxdsl_core::ir::Node;
use onnxdsl_core::{Array, Context, Dims, Result, Type, Value, bail, ensure, error};

use super::program::Program;
use super::rows::Rows;
use super::state::Run;
use super::tripless::{Tripless, no_rows};
use crate::Outputs;

/// A node with subgraphs, whose numbers of inputs and outputs have been checked.
#[derive(Debug)]
pub(super) enum Control {
    If { then_branch: Subgraph, else_branch: Subgraph },
    Loop(Subgraph, Tripless),
    Scan(Subgraph, Tripless, ScanLayout),
    SequenceMap(Subgraph, Tripless),
}

#[derive(Debug)]
pub(super) struct Subgraph {
    /// Takes its inputs, then what it captures.
    pub(super) program: Program,
    /// Where those lie among the operands that follow the node's inputs.
    pub(super) captures: Range<usize>,
}

impl Control {
    pub(super) fn run(
        &self,
        node: &Node,
        operands: &mut [Option<Value>],
        run: &mut Run<'_>,
    ) -> Result<Outputs> {
        let (inputs, captured) = operands.split_at_mut(node.inputs.len());
        let (subgraph, tripless) = match self {
            Self::If { then_branch, .. } if flag(inputs[0].as_ref())? => (then_branch, None),
            Self::If { else_branch, .. } => (else_branch, None),
            Self::Loop(body, it) | Self::Scan(body, it, _) | Self::SequenceMap(body, it) => {
                (body, Some(it))
            }
        };
        let Subgraph { program, captures } = subgraph;
        let own: Vec<Value> =
            captured[captures.clone()].iter_mut().filter_map(Option::take).collect();
        // The other branch must let go of its values, or this one could not reuse them.
        captured.fill(None);
        let Some(tripless) = tripless else { return program.run(own, run).map(Outputs::from_vec) };

        let height = run.stack.len();
        run.hold(&own);
        let trips = Trips { node, program, tripless, captured: own, run, count: 0 };
        let outputs = match self {
            Self::Scan(.., layout) => trips.scan(inputs, layout),
            Self::SequenceMap(..) => trips.map(inputs),
            _ => trips.repeat(inputs),
        };
        run.stack.truncate(height);
        outputs.map(Outputs::from_vec)
    }
}

fn flag(condition: Option<&Value>) -> Result<bool> {
    let condition = condition.ok_or_else(|| error!("the condition is missing"))?;
    condition.as_tensor().and_then(Array::item).context(|| "the condition")
}

/// One execution of a node that runs its body many times.
struct Trips<'a, 'observer> {
    node: &'a Node,
    program: &'a Program,
    tripless: &'a Tripless,
    captured: Vec<Value>,
    run: &'a mut Run<'observer>,
    count: usize,
}

impl Trips<'_, '_> {
    /// Runs the body once. Its last outputs go to `rows`, and the others are given.
    fn next(&mut self, mut arguments: Vec<Value>, rows: &mut [Rows]) -> Result<Vec<Value>> {
        self.run.start_trip()?;
        arguments.extend_from_slice(&self.captured);
        let trip = self.count;
        self.count += 1;
        let run = || {
            let mut outputs = self.program.run(arguments, self.run)?;
            let (kept, height) = (outputs.len() - rows.len(), self.run.stack.len());
            self.run.hold(&outputs);
            for (rows, row) in rows.iter_mut().zip(outputs.drain(kept..)) {
                rows.push(&row, self.run)?;
            }
            self.run.stack.truncate(height);
            Result::<_>::Ok(outputs)
        };
        run().context(|| format!("trip {trip}"))
    }

    fn repeat(mut self, inputs: &mut [Option<Value>]) -> Result<Vec<Value>> {
        let most = match inputs.first().and_then(Option::as_ref) {
            Some(count) => count.as_tensor().and_then(Array::item).context(|| "the trip count")?,
            None => i64::MAX,
        };
        // With no condition among the inputs, the body's own is passed on but decides nothing.
        let condition = inputs.get(1).cloned().flatten();
        let is_conditional = condition.is_some();
        let mut state = vec![condition.unwrap_or_else(|| Array::scalar(true).into())];
        let goes_on = |state: &[Value], trip: usize| {
            Result::<_>::Ok((trip as i64) < most && (!is_conditional || flag(state.first())?))
        };
        let carried = inputs.len().saturating_sub(2);
        let mut rows = new_rows(self.node.outputs.len() - carried);
        if !goes_on(&state, 0)? {
            let types = if rows.is_empty() { Vec::new() } else { self.infer(inputs)? };
            let collected = types.iter().skip(carried).map(|ty| no_rows(ty, 0));
            return inputs.iter().skip(2).flatten().cloned().map(Ok).chain(collected).collect();
        }
        state.extend(inputs.iter_mut().skip(2).filter_map(Option::take));
        let types: Vec<Type> = state.iter().map(Value::ty).collect();
        while goes_on(&state, self.count)? {
            state.insert(0, Array::scalar(self.count as i64).into());
            state = self.next(state, &mut rows)?;
            check_carried(&types[1..], &state[1..])?;
        }
        state.remove(0);
        for rows in rows {
            state.push(rows.finish(self.run)?.into());
        }
        Ok(state)
    }

    fn scan(mut self, inputs: &mut [Option<Value>], layout: &ScanLayout) -> Result<Vec<Value>> {
        let mut scanned = Vec::new();
        for (input, along) in inputs[layout.state_count..].iter().flatten().zip(&layout.inputs) {
            self.run.hold(std::slice::from_ref(input));
            let array = input.as_tensor()?.clone();
            scanned.push((resolve_axis(along.axis, array.rank())?, array, along.is_reversed));
        }
        let lengths: Dims = scanned.iter().map(|(axis, array, _)| array.dims()[*axis]).collect();
        let length = lengths[0];
        ensure!(
            lengths.iter().all(|&it| it == length),
            "the scanned inputs have the lengths {lengths:?}"
        );
        if length == 0 {
            let types = self.infer(inputs)?;
            let collected = types[layout.state_count..].iter().zip(&layout.outputs);
            let collected = collected.map(|(ty, along)| no_rows(ty, along.axis));
            return inputs[..layout.state_count]
                .iter()
                .flatten()
                .cloned()
                .map(Ok)
                .chain(collected)
                .collect();
        }
        let mut state: Vec<Value> =
            inputs[..layout.state_count].iter_mut().filter_map(Option::take).collect();
        let types: Vec<Type> = state.iter().map(Value::ty).collect();
        let mut rows = new_rows(layout.outputs.len());
        for trip in 0..length {
            for (axis, array, is_reversed) in &scanned {
                state.push(
                    array.at(*axis, if *is_reversed { length - 1 - trip } else { trip })?.into(),
                );
            }
            state = self.next(state, &mut rows)?;
            check_carried(&types, &state)?;
        }
        for (rows, &along) in rows.into_iter().zip(&layout.outputs) {
            state.push(arranged(rows.finish(self.run)?, along)?.into());
        }
        Ok(state)
    }

    fn map(mut self, inputs: &[Option<Value>]) -> Result<Vec<Value>> {
        let values: Vec<Value> = inputs.iter().flatten().cloned().collect();
        self.run.hold(&values);
        let Some(Value::Sequence { items: first, .. }) = values.first() else {
            bail!("the first input must be a sequence");
        };
        for value in &values {
            if let Value::Sequence { items, .. } = value {
                let (a, b) = (first.len(), items.len());
                ensure!(a == b, "the sequences have the lengths {a} and {b}");
            }
        }
        if first.is_empty() {
            let empty = |ty| match ty {
                Type::Sequence(item) => Ok(Value::sequence(&item, Vec::new())),
                _ => Err(error!("the body's outputs have no known type")),
            };
            return self.infer(inputs)?.into_iter().map(empty).collect();
        }
        let mut columns = vec![Vec::<Value>::new(); self.node.outputs.len()];
        for index in 0..first.len() {
            let arguments = values.iter().map(|value| match value {
                Value::Sequence { items, .. } => items[index].clone(),
                whole => whole.clone(),
            });
            let results = self.next(arguments.collect(), &mut [])?;
            self.run.hold(&results);
            for (column, result) in columns.iter_mut().zip(results) {
                let (dtype, first) =
                    (result.as_tensor()?.dtype(), column.first().unwrap_or(&result));
                ensure!(
                    first.as_tensor()?.dtype() == dtype,
                    "the body gives {} and {}",
                    first.ty(),
                    result.ty()
                );
                column.push(result);
            }
        }
        Ok(columns.into_iter().map(|items| Value::sequence(&items[0].ty(), items)).collect())
    }

    /// The types of the node's outputs, for when no trip shows them.
    fn infer(&self, inputs: &[Option<Value>]) -> Result<Vec<Type>> {
        self.tripless.types(inputs.iter().map(Option::as_ref).chain(self.captured.iter().map(Some)))
    }
}

fn new_rows(count: usize) -> Vec<Rows> {
    std::iter::repeat_with(Rows::default).take(count).collect()
}

fn check_carried(before: &[Type], after: &[Value]) -> Result<()> {
    for (before, after) in before.iter().zip(after) {
        if let (Some(dtype), Value::Tensor(array)) = (before.dtype(), after) {
            ensure!(
                dtype == array.dtype(),
                "a carried value starts as {before} and becomes {}",
                array.ty()
            );
        }
    }
    Ok(())
}

/// Moves the first axis to where a Scan wants it.
fn arranged(mut rows: Array, along: ScanAxis) -> Result<Array> {
    if along.is_reversed {
        let count = rows.dims()[0];
        rows = rows.sliced(0, count - 1, count, -1)?;
    }
    let mut order: Dims = (1..rows.rank()).collect();
    order.insert(resolve_axis(along.axis, rows.rank())?, 0);
    rows.permuted(&order)
}
