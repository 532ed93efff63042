//! One graph as steps on slots, and the loop that runs it.

use onnxdsl_core::ir::{Node, Operation};
use onnxdsl_core::{Array, Error, Name, Op, Result, Value, ensure, error};

use super::control::Control;
use super::options::CustomKernel;
use super::state::Run;
use super::views::detach_views;
use super::{closure, fused};
use crate::{Outputs, execute};

/// A position in the frame that holds the values of one run.
pub(super) type Slot = usize;

/// A graph that is ready to run. Each run has a frame of its own, and takes all it needs from
/// outside as arguments.
#[derive(Debug)]
pub(super) struct Program {
    pub(super) slot_count: usize,
    /// Where each argument goes. `None` if nothing reads it.
    pub(super) parameters: Vec<Option<Slot>>,
    pub(super) constants: Vec<(Slot, Array)>,
    pub(super) steps: Vec<Step>,
    pub(super) results: Vec<Read>,
}

#[derive(Debug)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) node: Node,
    /// The node's inputs, `None` where omitted, and then what its subgraphs capture.
    pub(super) reads: Vec<Option<Read>>,
    /// Where each output goes. `None` if nothing reads it.
    pub(super) writes: Vec<Option<Slot>>,
}

#[derive(Debug)]
pub(super) enum Action {
    Kernel(Op),
    /// The results of a node that reads only constants. Its readers find them among those.
    Known(Vec<Array>),
    /// A kernel with subgraphs, and what those capture.
    Closure(Op, Vec<Name>),
    Control(Box<Control>),
    Custom(CustomKernel),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    pub(super) slot: Slot,
    /// The last reader takes the value, so a kernel can reuse its memory, and frees it otherwise.
    pub(super) is_last: bool,
}

/// The part of a run's stack that holds one graph's values, by where it starts.
#[derive(Clone, Copy)]
pub(super) struct Frame(pub(super) usize);

impl Program {
    /// Takes one argument for each parameter.
    pub(super) fn run(&self, arguments: Vec<Value>, run: &mut Run<'_>) -> Result<Vec<Value>> {
        let frame = Frame(run.stack.len());
        run.stack.resize(frame.0 + self.slot_count, None);
        for (slot, constant) in &self.constants {
            run.stack[frame.0 + slot] = Some(constant.renewed().into());
        }
        frame.write(&self.parameters, arguments, run);
        let mut operands = Vec::new();
        let mut steps = &self.steps[..];
        while let [step, rest @ ..] = steps {
            // Only an observer needs each node to run on its own.
            if run.observer.is_none() {
                let done = match step.action {
                    Action::Known(_) => 1,
                    _ => fused::run_chain(steps, frame, run)?,
                };
                if done > 0 {
                    steps = &steps[done..];
                    continue;
                }
            }
            steps = rest;
            operands.extend(step.reads.iter().map(|read| read.map(|read| frame.read(read, run))));
            step.run(&mut operands, frame, run).map_err(|error| step.blame(error))?;
        }
        let results = self.results.iter().map(|&read| frame.read(read, run)).collect();
        run.stack.truncate(frame.0);
        Ok(results)
    }
}

impl Step {
    /// A check's name holds its message, and how it fails is of no interest.
    #[cold]
    pub(super) fn blame(&self, cause: Error) -> Error {
        self.node.blame(self.node.as_check().map_or(cause, |_| error!("the check failed")))
    }

    /// Leaves `operands` empty.
    fn run(
        &self,
        operands: &mut Vec<Option<Value>>,
        frame: Frame,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let Self { action, node, writes, .. } = self;
        let (attributes, output_count) = (&node.attributes, writes.len());
        if let Action::Kernel(Op::ScatterElements | Op::ScatterND | Op::TensorScatter) = action {
            detach_views(operands, &mut run.stack)?;
        }
        let outputs = match action {
            &Action::Kernel(op) => execute(Operation { op, attributes, output_count }, operands)?,
            Action::Known(results) => results.iter().map(|it| it.renewed().into()).collect(),
            Action::Closure(op, captures) => closure::run(*op, node, captures, operands)?,
            Action::Control(control) => control.run(node, operands, run)?,
            Action::Custom(kernel) => Outputs::from_vec((kernel.run)(operands, attributes)?),
        };
        operands.clear();
        let given = outputs.len();
        ensure!(given >= output_count, "{} gave {given} of {output_count} outputs", node.op_type);
        if let Some(observer) = &mut run.observer {
            let named = node.outputs.iter().zip(&outputs).filter(|(name, _)| !name.is_empty());
            named.for_each(|(name, value)| observer(node, name, value));
        }
        if let Some(meter) = &mut run.meter
            && !writes.is_empty()
        {
            let edits_sequence =
                matches!(action, Action::Kernel(Op::SequenceInsert | Op::SequenceErase));
            outputs.iter().for_each(|value| meter.add_value(value, !edits_sequence));
        }
        frame.write(writes, outputs, run);
        run.reserve(0)
    }
}

impl Frame {
    fn read(self, Read { slot, is_last }: Read, run: &mut Run<'_>) -> Value {
        let place = &mut run.stack[self.0 + slot];
        let value = if is_last { place.take() } else { place.clone() };
        value.expect("a slot is written before its first read and kept until its last")
    }

    fn write(
        self,
        slots: &[Option<Slot>],
        values: impl IntoIterator<Item = Value>,
        run: &mut Run<'_>,
    ) {
        for (slot, value) in slots.iter().zip(values) {
            if let Some(slot) = *slot {
                run.stack[self.0 + slot] = Some(value);
            }
        }
    }
}
