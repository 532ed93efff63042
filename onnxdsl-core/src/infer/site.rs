//! What a shape rule sees and fills in.

use super::{Fact, Facts, Inferred, Scope};
use crate::schema::Operation;
use crate::{Array, DataType, Shape, Type};

pub(super) static NOTHING_KNOWN: std::sync::LazyLock<Fact> =
    std::sync::LazyLock::new(Fact::default);

/// One use of an operator, whose signature has been checked. Dereferences to its attributes.
///
/// The outputs start with the element types that the schema implies, and unknown shapes. Setting
/// an output that the node does not ask for does nothing.
pub struct Site<'a> {
    pub(super) operation: Operation<'a>,
    pub(super) inputs: &'a [Option<&'a Fact>],
    pub(super) outputs: Facts,
    /// What the node's subgraphs can capture.
    pub(super) scope: Option<&'a Scope<'a>>,
    /// What the rule has learnt inside them, by attribute.
    pub(super) subgraphs: Vec<(&'static str, Inferred)>,
}

impl<'a> std::ops::Deref for Site<'a> {
    type Target = Operation<'a>;

    fn deref(&self) -> &Operation<'a> {
        &self.operation
    }
}

impl<'a> Site<'a> {
    /// Nothing is known of an omitted input.
    pub fn input(&self, position: usize) -> &'a Fact {
        self.optional_input(position).unwrap_or(&NOTHING_KNOWN)
    }

    pub fn optional_input(&self, position: usize) -> Option<&'a Fact> {
        *self.inputs.get(position)?
    }

    /// The inputs that are given.
    pub fn inputs(&self) -> impl Iterator<Item = &'a Fact> + use<'a> {
        self.inputs.iter().copied().flatten()
    }

    pub fn shape(&self, position: usize) -> &'a Shape {
        self.input(position).shape()
    }

    pub fn constant(&self, position: usize) -> Option<&'a Array> {
        self.input(position).constant()
    }

    pub fn set_shape(&mut self, output: usize, shape: impl Into<Shape>) {
        if let Some(Fact { ty: Type::Tensor(_, slot), .. }) = self.outputs.get_mut(output) {
            *slot = shape.into();
        }
    }

    /// For an output whose element type the schema leaves open.
    pub fn set_tensor(&mut self, output: usize, dtype: DataType, shape: impl Into<Shape>) {
        self.set(output, Type::tensor(dtype, shape));
    }

    pub fn set(&mut self, output: usize, fact: impl Into<Fact>) {
        if let Some(slot) = self.outputs.get_mut(output) {
            *slot = fact.into();
        }
    }
}
