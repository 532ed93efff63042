//! What a shape rule sees and fills in.

use std::ops::Range;

use super::{Fact, Facts};
use crate::ir::Operation;
use crate::{Array, DataType, Shape, Type};

/// The graphs in a node's attributes, for the rules that look inside them.
pub trait Subgraphs {
    /// The numbers of required inputs and of outputs, if the attribute is given.
    fn arity(&self, attribute: &str) -> Option<(usize, usize)>;

    /// What holds of the outputs for inputs of these types. Files often declare a carried value
    /// with the sizes of its first trip, so the declared shapes of those at `carried` do not count.
    fn infer(&mut self, attribute: &str, inputs: &[Type], carried: Range<usize>) -> Vec<Fact>;

    /// Whether a Loop's body gives the condition that it takes, or else true.
    fn keeps_condition(&self) -> bool;

    /// Whether a Loop's body takes its counter as a vector of one element.
    fn has_vector_counter(&self) -> bool;

    /// How many graphs lie round the node's own.
    fn depth(&self) -> usize;
}

/// One use of an operator, whose signature has been checked. Dereferences to its attributes.
///
/// The outputs start with the element types that the schema implies, and unknown shapes. Setting
/// an output that the node does not ask for does nothing.
pub struct Site<'a> {
    pub(super) operation: Operation<'a>,
    pub(super) inputs: &'a [Option<&'a Fact>],
    pub(super) outputs: Facts,
    /// Whether a graph is being inferred, so that no kernel is about to run.
    pub(super) is_in_graph: bool,
    pub(super) subgraphs: Option<&'a mut dyn Subgraphs>,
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
        self.optional_input(position).unwrap_or(Fact::nothing())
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

    /// The numbers of required inputs and of outputs of a graph attribute, if it is given.
    pub fn arity(&self, attribute: &str) -> Option<(usize, usize)> {
        match &self.subgraphs {
            Some(subgraphs) => subgraphs.arity(attribute),
            None => self
                .optional_graph(attribute)
                .map(|it| (it.required_inputs().count(), it.outputs.len())),
        }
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
