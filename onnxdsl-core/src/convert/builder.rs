//! What rewrites are written against.

use smallvec::SmallVec;

use crate::infer::Fact;
use crate::ir::{Attributes, Graph};
use crate::schema::Operation;
use crate::{Array, DataType, Name, Op, Result, Type, attributes, error};

/// A value that a [`Builder`] was given or has made.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its name in the graph. A builder that computes leaves it empty.
    pub name: Name,
    /// For a builder that computes, this holds the data.
    pub fact: Fact,
}

/// The outputs of one operator.
pub type Operands = SmallVec<[Operand; 1]>;

/// Applies operators in their newest version, by adding nodes or by computing.
///
/// So an operator that is written once in terms of others is both a conversion and a kernel.
pub trait Builder {
    /// Gives as many operands as `operation` asks for.
    fn emit(&mut self, operation: Operation<'_>, inputs: &[Option<&Operand>]) -> Result<Operands>;

    fn constant(&mut self, array: Array) -> Result<Operand>;

    /// A name that nothing in the model has, for writing a subgraph.
    fn fresh_name(&mut self) -> Result<Name> {
        Err(error!("a subgraph cannot be written here"))
    }

    /// Makes a graph with inputs of these types, for an attribute.
    fn subgraph(&mut self, _inputs: &[Type], _body: GraphBody<'_>) -> Result<Graph> {
        Err(error!("a subgraph cannot be written here"))
    }
}

/// Gives the outputs of a graph from its inputs.
pub type GraphBody<'a> = &'a mut dyn FnMut(&mut dyn Builder, &[Operand]) -> Result<Vec<Operand>>;

impl Operand {
    pub fn dtype(&self) -> Result<DataType> {
        self.fact.dtype().ok_or_else(|| error!("the element type of `{}` is unknown", self.name))
    }
}

impl dyn Builder + '_ {
    /// Applies an operator with one output.
    pub fn apply(&mut self, op: Op, inputs: &[&Operand]) -> Result<Operand> {
        self.apply_with(op, inputs, &Attributes::NONE)
    }

    pub fn apply_with(
        &mut self,
        op: Op,
        inputs: &[&Operand],
        attributes: &Attributes,
    ) -> Result<Operand> {
        let inputs: SmallVec<[_; 4]> = inputs.iter().copied().map(Some).collect();
        let mut outputs = self.emit(Operation { op, attributes, output_count: 1 }, &inputs)?;
        outputs.pop().ok_or_else(|| error!("{op} gave no output"))
    }

    /// A constant list of sizes, axes or bounds.
    pub fn ints(&mut self, values: &[i64]) -> Result<Operand> {
        self.constant(Array::vector(values))
    }

    /// A constant with the element type of `like`.
    pub fn constant_like(&mut self, array: Array, like: &Operand) -> Result<Operand> {
        if let Some(dtype) = like.fact.dtype() {
            return self.constant(array.cast(dtype)?);
        }
        let constant = self.constant(array)?;
        self.apply(Op::CastLike, &[&constant, like])
    }

    /// Does nothing to an operand that has the type already.
    pub fn cast(&mut self, operand: &Operand, to: DataType) -> Result<Operand> {
        if operand.fact.dtype() == Some(to) {
            return Ok(operand.clone());
        }
        self.apply_with(Op::Cast, &[operand], &attributes!(to = to))
    }
}
