//! Runs consecutive elementwise nodes in one pass, a tile that fits in the fastest cache at a time.
//!
//! The values between the nodes are never whole in memory. A tile of one is in a register, which
//! holds `f32` whatever the value's type, and is rounded after each node if that type is `f16`. So
//! the results have the bits that the nodes give one by one.

mod machine;
mod operand;
mod register;

use onnxdsl_core::array::{Runs, element_count};
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Dims, Value};
use smallvec::SmallVec;

use crate::execute::check_memory;
use crate::kernels::stages::{Combine, Map, Stage, stage};
use crate::signature::Signature;
use crate::vector::{LANES, halves};

/// With fewer elements, setting a chain up costs more than it saves.
pub(crate) const LEAST_LEN: usize = 4096;
/// More would crowd each other out of the cache.
const MOST_REGISTERS: usize = 5;
const MOST_INSTRUCTIONS: usize = 64;

/// How the caller knows a value.
pub(crate) type Id = usize;

/// An input of a node.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    pub(crate) id: Id,
    /// `None` for a result of the chain.
    pub(crate) array: Option<&'a Array>,
    /// Whether no later node reads it.
    pub(crate) is_last: bool,
}

#[derive(Default)]
pub(crate) struct Chain {
    /// Those of every result.
    dims: Dims,
    operands: Vec<(Option<Id>, Array)>,
    instructions: Vec<Instruction>,
    /// The results that later nodes read, by their registers.
    registers: Vec<Option<(Id, DataType)>>,
}

enum Instruction {
    Load(usize, Source),
    Map(usize, Map),
    Combine(usize, Combine, Source),
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Operand(usize),
    Register(usize),
}

impl Chain {
    /// Adds a node, if it starts the chain or carries it on. `result` is `None` if nothing reads it.
    pub(crate) fn push(
        &mut self,
        operation: Operation<'_>,
        inputs: &[Option<Input<'_>>],
        result: Option<Id>,
    ) -> Option<()> {
        let is_first = self.instructions.is_empty();
        let is_linked = inputs.iter().flatten().any(|input| input.array.is_none());
        if !is_first && (!is_linked || self.is_full()) {
            return None;
        }
        let (stage, dims, dtype) = self.stage(operation, inputs)?;
        let count = if let Stage::Binary(_) = stage { 2 } else { 1 };
        let read = SmallVec::<[_; 2]>::from_iter(inputs[..count].iter().flatten().copied());
        let arrays = || read.iter().filter_map(|input| input.array).chain(stage.arrays());
        let fits = (is_first || dims == self.dims) && arrays().all(|it| has_long_runs(it, &dims));
        if !fits || check_memory(dtype, &dims).is_err() {
            return None;
        }
        self.dims = dims;
        let register = self.write_instructions(stage, &read);
        if dtype == DataType::F16 {
            self.instructions.push(Instruction::Map(register, Box::new(halves::round)));
        }
        for held in &mut self.registers {
            *held = held.filter(|&(id, _)| !is_spent(id, &read));
        }
        self.registers[register] = result.map(|id| (id, dtype));
        Some(())
    }

    fn is_full(&self) -> bool {
        self.instructions.len() >= MOST_INSTRUCTIONS
            || self.registers.iter().flatten().count() >= MOST_REGISTERS
    }

    /// Gives the register of the result. That is the one of an input, if nothing reads it later.
    fn write_instructions(&mut self, stage: Stage, read: &[Input<'_>]) -> usize {
        // Whether it is whole, whether it can be written over, and whether it is in a register.
        let preference = |input: &Input<'_>| {
            let is_whole = input.array.is_none_or(|array| array.dims() == &self.dims[..]);
            (is_whole, is_spent(input.id, read), input.array.is_none())
        };
        let side = usize::from(read.len() == 2 && preference(&read[1]) > preference(&read[0]));
        let register = match self.source(read[side]) {
            Source::Register(register) if is_spent(read[side].id, read) => register,
            source => {
                let register = self.free_register();
                self.instructions.push(Instruction::Load(register, source));
                register
            }
        };
        match stage {
            Stage::Cast => {}
            Stage::Map(map) => self.instructions.push(Instruction::Map(register, map)),
            Stage::Binary(combines) => {
                let other = self.source(read[1 - side]);
                self.instructions.push(Instruction::Combine(register, combines[side], other));
            }
            Stage::WithArrays(steps) => {
                for (combine, array) in steps {
                    let other = Source::Operand(self.operands.len());
                    self.operands.push((None, array));
                    self.instructions.push(Instruction::Combine(register, combine, other));
                }
            }
        }
        register
    }

    /// Also gives the sizes and the type of the result. The shape rule sees stand-ins for the
    /// chain's own values.
    fn stage(
        &self,
        operation: Operation<'_>,
        inputs: &[Option<Input<'_>>],
    ) -> Option<(Stage, Dims, DataType)> {
        let stand_in = |input: Input<'_>| match input.array {
            Some(array) => Some(array.clone()),
            None => Array::zeros(self.held(input.id)?.1, &[]).ok()?.broadcast_to(&self.dims).ok(),
        };
        let mut values = SmallVec::<[Option<Value>; 5]>::new();
        let (mut dtypes, mut settings) = (SmallVec::<[_; 5]>::new(), SmallVec::<[_; 5]>::new());
        for &input in inputs {
            let array = input.map_or(Some(None), |input| stand_in(input).map(Some))?;
            dtypes.push(array.as_ref().map(Array::dtype));
            settings.push(input.and_then(|input| input.array));
            values.push(array.map(Value::from));
        }
        let signature = Signature::of(operation, &values).ok()?;
        let [result] = &signature.outputs[..] else { return None };
        let (dims, dtype) = (result.shape().to_fixed()?, result.dtype()?);
        let stage = stage(operation, &dtypes, &settings, (dtype, dims.len()))?;
        (element_count(&dims).ok()? >= LEAST_LEN).then_some((stage, dims, dtype))
    }

    /// The register of one of the chain's values, and its type.
    fn held(&self, id: Id) -> Option<(usize, DataType)> {
        let mut registers = self.registers.iter().enumerate();
        registers
            .find_map(|(register, held)| held.filter(|it| it.0 == id).map(|it| (register, it.1)))
    }

    fn source(&mut self, input: Input<'_>) -> Source {
        let Some(array) = input.array else {
            return Source::Register(self.held(input.id).expect("it has had a stand-in").0);
        };
        let known = self.operands.iter().position(|(id, _)| *id == Some(input.id));
        Source::Operand(known.unwrap_or_else(|| {
            self.operands.push((Some(input.id), array.clone()));
            self.operands.len() - 1
        }))
    }

    fn free_register(&mut self) -> usize {
        self.registers.iter().position(Option::is_none).unwrap_or_else(|| {
            self.registers.push(None);
            self.registers.len() - 1
        })
    }
}

fn is_spent(id: Id, read: &[Input<'_>]) -> bool {
    read.iter().any(|input| input.id == id && input.is_last)
}

/// The kernels deal better with an operand that changes course every few elements.
fn has_long_runs(operand: &Array, dims: &[usize]) -> bool {
    operand
        .broadcast_strides(dims)
        .is_ok_and(|strides| Runs::new(dims, [0], [&strides]).run_len >= LANES)
}
