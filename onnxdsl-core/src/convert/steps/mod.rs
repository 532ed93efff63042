//! What changed in which operator at which opset, and how to cross each change.

mod activation;
mod arithmetic;
mod arrange;
mod attention;
mod axes;
mod blocks;
mod cast;
mod comparison;
mod control;
mod generate;
mod indexing;
mod linear;
mod normalization;
mod pad;
mod pool;
mod quantize;
mod random;
mod recurrent;
mod reduce;
mod resize;
mod sample;
mod shape;
mod signal;
mod split;

use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::expand::Original;
use crate::graph::{Blocks, Builder, Operand};
use crate::ir::{AttributeValue, Attributes, Operation};
use crate::schema::Parameter;
use crate::{Arrange, Array, DataType, Op, Result, bail, error};

const FAMILIES: &[&[Change]] = &[
    // One per line.
    activation::CHANGES,
    arithmetic::CHANGES,
    arrange::CHANGES,
    attention::CHANGES,
    axes::CHANGES,
    blocks::CHANGES,
    cast::CHANGES,
    comparison::CHANGES,
    control::CHANGES,
    generate::CHANGES,
    indexing::CHANGES,
    linear::CHANGES,
    normalization::CHANGES,
    pad::CHANGES,
    pool::CHANGES,
    quantize::CHANGES,
    random::CHANGES,
    recurrent::CHANGES,
    reduce::CHANGES,
    resize::CHANGES,
    sample::CHANGES,
    shape::CHANGES,
    signal::CHANGES,
    split::CHANGES,
];

/// Takes a node across one change. What it gives the builder is in the newest opset, and is
/// converted in turn.
pub(super) type Step = fn(&mut Builder<'_>, &mut Draft) -> Result<Outcome>;

/// A difference between an operator at `opset` and just before, beyond what its schemas show or
/// in need of more than an error. A direction with no step only has to fit the schema.
struct Change {
    ops: &'static [Op],
    opset: i64,
    up: Option<Step>,
    down: Option<Step>,
}

/// A node on its way to another opset.
pub(super) struct Draft {
    pub(super) op: Op,
    pub(super) attributes: Attributes,
    pub(super) inputs: Vec<Option<Operand>>,
    pub(super) blocks: Blocks,
    pub(super) output_count: usize,
    pub(super) target: i64,
}

pub(super) enum Outcome {
    /// The draft, edited or not, goes on to the next change.
    Kept,
    /// These are its outputs.
    Replaced(Vec<Operand>),
}

/// The steps that take `op` from one opset to another, in order.
pub(super) fn between(op: Op, from: i64, to: i64) -> SmallVec<[Step; 2]> {
    static OLDEST_FIRST: LazyLock<Vec<Vec<&Change>>> = LazyLock::new(|| {
        let mut changes: Vec<&Change> = FAMILIES.iter().copied().flatten().collect();
        changes.arrange_by_key(|change| change.opset);
        let mut rows = vec![Vec::new(); Op::all().len()];
        for change in changes {
            change.ops.iter().for_each(|&op| rows[op as usize].push(change));
        }
        rows
    });
    let is_crossed = |change: &&&Change| (from < change.opset) != (to < change.opset);
    let crossed = OLDEST_FIRST[op as usize].iter().filter(is_crossed);
    match to < from {
        true => crossed.rev().filter_map(|change| change.down).collect(),
        false => crossed.filter_map(|change| change.up).collect(),
    }
}

/// Replaces the node by its operator's expansion.
pub(super) fn expand(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let expansion = crate::expand::find(draft.op).ok_or_else(|| error!("it has no expansion"))?;
    expansion(builder, &draft.original()).map(Outcome::Replaced)
}

impl Change {
    const fn at(opset: i64, ops: &'static [Op]) -> Self {
        Self { ops, opset, up: None, down: None }
    }

    const fn up(self, step: Step) -> Self {
        Self { up: Some(step), ..self }
    }

    const fn down(self, step: Step) -> Self {
        Self { down: Some(step), ..self }
    }
}

impl Draft {
    /// Reads attributes, with the defaults of the newest version.
    fn operation(&self) -> Operation<'_> {
        Operation { op: self.op, attributes: &self.attributes, output_count: self.output_count }
    }

    fn original(&self) -> Original<'_> {
        Original { operation: self.operation(), inputs: &self.inputs }
    }

    fn input(&self, position: usize) -> Result<&Operand> {
        self.original().input(position)
    }

    fn dtype(&self, position: usize) -> Option<DataType> {
        self.inputs.get(position)?.as_ref()?.fact.dtype()
    }

    fn set_input(&mut self, position: usize, operand: Operand) {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = Some(operand);
    }

    /// Turns lists of integers, where given, into the inputs that follow the first.
    fn move_to_inputs(&mut self, builder: &mut Builder<'_>, names: &[&str]) -> Result<Outcome> {
        for (position, name) in (1..).zip(names) {
            match self.attributes.remove(name) {
                Some(AttributeValue::Ints(ints)) => self.set_input(position, builder.ints(&ints)?),
                Some(other) => bail!("attribute `{name}` takes Ints, not {:?}", other.kind()),
                None => {}
            }
        }
        Ok(Outcome::Kept)
    }

    /// Undoes [`move_to_inputs`](Self::move_to_inputs).
    fn move_to_attributes(&mut self, names: &[&str]) -> Result<Outcome> {
        for (position, name) in (1..).zip(names) {
            if self.input(position).is_ok() {
                self.attributes.set(name, self.constant(position, name)?.to_i64s()?);
                self.inputs[position] = None;
            }
        }
        Ok(Outcome::Kept)
    }

    /// An input that the target has as the attribute `name`.
    fn constant(&self, position: usize, name: &str) -> Result<&Array> {
        let constant = self.input(position)?.fact.constant();
        constant.ok_or_else(|| error!("`{name}` must be a constant there"))
    }

    /// Like [`constant`](Self::constant), for a number that an `f32` must hold.
    fn float(&self, position: usize, name: &str) -> Result<f32> {
        match self.constant(position, name)?.to_f64s()?[..] {
            [number] if f64::from(number as f32) == number || number.is_nan() => Ok(number as f32),
            _ => bail!("`{name}` must be one number that a float can hold there"),
        }
    }

    /// Applies the operator in type `wide` wherever the schema demands the type of the input at
    /// `position`, and casts back.
    fn widened(
        &self,
        builder: &mut Builder<'_>,
        position: usize,
        wide: DataType,
    ) -> Result<Outcome> {
        let (schema, narrow) = (self.op.newest(), self.input(position)?.dtype()?);
        let variable = |parameter: Option<&Parameter>| parameter.map(|it| it.constraint);
        let widened = variable(schema.input(position));
        let mut inputs = self.inputs.clone();
        for (position, input) in inputs.iter_mut().enumerate() {
            if let Some(input) =
                input.as_mut().filter(|_| variable(schema.input(position)) == widened)
            {
                *input = builder.cast(input, wide)?;
            }
        }
        let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
        let mut outputs = builder.emit(self.operation(), &inputs)?;
        for (position, output) in outputs.iter_mut().enumerate() {
            if variable(schema.output(position)) == widened {
                *output = builder.cast(output, narrow)?;
            }
        }
        Ok(Outcome::Replaced(outputs.into_vec()))
    }
}

impl From<Operand> for Outcome {
    fn from(output: Operand) -> Self {
        Self::Replaced(vec![output])
    }
}
