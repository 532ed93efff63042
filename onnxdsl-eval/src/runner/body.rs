//! One graph with its names resolved, and the loop that runs it.

use onnxdsl_core::ir::Node;
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Op, Result, Value, ensure};

use crate::{Outputs, execute};

/// A position in the frame that holds the values of one run.
pub(super) type Slot = usize;

/// A graph that is ready to run. Each run has a frame of its own, and takes all it needs from
/// outside as arguments.
#[derive(Debug)]
pub(super) struct Body {
    pub(super) slot_count: usize,
    /// Where each argument goes. `None` if nothing reads it.
    pub(super) parameters: Vec<Option<Slot>>,
    pub(super) constants: Vec<(Slot, Value)>,
    pub(super) steps: Vec<Step>,
    pub(super) results: Vec<Read>,
}

#[derive(Debug)]
pub(super) struct Step {
    pub(super) op: Op,
    pub(super) node: Node,
    /// The node's inputs, `None` where omitted, and then what its subgraphs capture.
    pub(super) reads: Vec<Option<Read>>,
    /// Where each output goes. `None` if nothing reads it.
    pub(super) writes: Vec<Option<Slot>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    pub(super) slot: Slot,
    /// The last reader takes the value, so a kernel can reuse its memory, and frees it otherwise.
    pub(super) is_last: bool,
}

struct Frame(Vec<Option<Value>>);

impl Body {
    /// Takes one argument for each parameter.
    pub(super) fn run(&self, arguments: Vec<Value>) -> Result<Vec<Value>> {
        let mut frame = Frame(vec![None; self.slot_count]);
        for (slot, constant) in &self.constants {
            frame.0[*slot] = Some(constant.clone());
        }
        frame.write(&self.parameters, arguments);
        let mut operands = Vec::new();
        for step in &self.steps {
            operands.extend(step.reads.iter().map(|read| read.map(|read| frame.read(read))));
            let outputs = step.run(&mut operands).map_err(|error| step.node.blame(error))?;
            operands.clear();
            frame.write(&step.writes, outputs);
        }
        Ok(self.results.iter().map(|&read| frame.read(read)).collect())
    }
}

impl Step {
    fn run(&self, operands: &mut [Option<Value>]) -> Result<Outputs> {
        let Self { op, node, writes, .. } = self;
        let output_count = writes.len();
        let operation = Operation { op: *op, attributes: &node.attributes, output_count };
        let outputs = execute(operation, &mut operands[..node.inputs.len()])?;
        ensure!(outputs.len() == output_count, "{op} gave {} outputs", outputs.len());
        Ok(outputs)
    }
}

impl Frame {
    fn read(&mut self, Read { slot, is_last }: Read) -> Value {
        let value = if is_last { self.0[slot].take() } else { self.0[slot].clone() };
        value.expect("a slot is written before its first read and kept until its last")
    }

    fn write(&mut self, slots: &[Option<Slot>], values: impl IntoIterator<Item = Value>) {
        for (slot, value) in slots.iter().zip(values) {
            if let Some(slot) = *slot {
                self.0[slot] = Some(value);
            }
        }
    }
}
