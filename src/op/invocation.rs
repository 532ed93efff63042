//! One call of an operator, while its arguments are gathered.

use std::fmt;

use onnxdsl_core::infer::infer;
use onnxdsl_core::ir::{AttributeValue, Attributes, Operation};
use onnxdsl_core::{Array, Context, DataType, Op, Type, error};

use super::{Attribute, Input, Operands};
use crate::tensor::lower::rank::Rank;
use crate::tensor::lower::resize::resize;
use crate::trace::{Handle, Inputs, apply, at_caller};
use crate::values::assemble;
use crate::{Element, FromValues, Operand, Sequence, Tensor, Value};

#[derive(Clone)]
pub(super) struct Invocation {
    op: Op,
    inputs: Inputs,
    attributes: Attributes,
}

impl fmt::Debug for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = Vec::from_iter(self.inputs.iter().map(|input| input.clone().map(Value::of)));
        let attributes = super::Attributes(&self.attributes);
        f.debug_struct(self.op.name())
            .field("inputs", &inputs)
            .field("attributes", &attributes)
            .finish()
    }
}

impl Invocation {
    pub(super) fn new(op: Op) -> Self {
        Self { op, inputs: Inputs::new(), attributes: Attributes::NONE }
    }

    fn with(mut self, position: usize, input: Handle) -> Self {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = Some(input);
        self
    }

    #[track_caller]
    pub(super) fn operand<T>(self, position: usize, operand: impl Operand<T>) -> Self {
        self.with(position, at_caller(|| operand.into_handle()))
    }

    #[track_caller]
    pub(super) fn input(self, position: usize, input: impl Input) -> Self {
        self.with(position, at_caller(|| input.to_input()))
    }

    #[track_caller]
    pub(super) fn operands<T>(self, first: usize, operands: impl Operands<T>) -> Self {
        let handles = at_caller(|| operands.to_handles());
        (first..).zip(handles).fold(self, |call, (position, handle)| call.with(position, handle))
    }

    /// Gives the input at `position` a rank that the operator takes.
    #[track_caller]
    pub(super) fn ranked(mut self, position: usize, rank: Rank) -> Self {
        let input = &mut self.inputs[position];
        *input = at_caller(|| input.take().map(|input| rank.fit(input)).transpose());
        self
    }

    pub(super) fn sequence<T>(self, position: usize, sequence: impl AsRef<Sequence<T>>) -> Self {
        self.with(position, sequence.as_ref().handle().clone())
    }

    pub(super) fn value(self, position: usize, value: &Value) -> Self {
        self.with(position, value.handle().clone())
    }

    #[track_caller]
    pub(super) fn attribute<K>(mut self, name: &str, value: impl Attribute<K>) -> Self {
        let context = || format!("attribute `{name}` of {}", self.op);
        let value = at_caller(|| value.to_attribute().context(context));
        self.attributes.set(name, value);
        self
    }

    /// Sets the attribute that chooses the result's element type, unless that is the type anyway:
    /// older opsets may lack the attribute.
    pub(super) fn typed_by(mut self, name: &str, dtype: DataType) -> Self {
        if self.default_dtype() != Some(dtype) {
            self.attributes.set(name, dtype);
        }
        self
    }

    fn default_dtype(&self) -> Option<DataType> {
        let facts: Vec<_> =
            self.inputs.iter().map(|input| input.as_ref().map(Handle::fact)).collect();
        let known: Vec<_> = facts.iter().map(Option::as_deref).collect();
        let operation = Operation { op: self.op, attributes: &self.attributes, output_count: 1 };
        match &infer(operation, &known).ok()?[0].ty {
            Type::Sequence(item) => item.dtype(),
            other => other.dtype(),
        }
    }

    /// ConstantOfShape takes its element type from `value`, which is zero unless it is given.
    pub(super) fn filled_with(mut self, dtype: DataType) -> Self {
        let value = match self.attributes.get("value") {
            Some(AttributeValue::Tensor(given)) => given.array.reshaped(&[1]),
            _ => Array::zeros(dtype, &[1]),
        };
        // The shape rule reports a value of several elements.
        if let Ok(value) = value {
            self.attributes.set("value", value);
        }
        self
    }

    /// CastMap spells the result's element type as a string, and floats are its default.
    pub(super) fn casting_to(mut self, dtype: DataType) -> Self {
        let name = if dtype == DataType::String { "TO_STRING" } else { "TO_INT64" };
        if dtype != DataType::F32 && self.attributes.get("cast_to").is_none() {
            self.attributes.set("cast_to", name);
        }
        self
    }

    #[track_caller]
    pub(super) fn call<R: FromValues>(self, output_count: usize) -> R {
        let Self { op, mut inputs, attributes } = self;
        at_caller(|| {
            let outputs = apply(op, &mut inputs, attributes, output_count)?;
            assemble(outputs.into_vec()).context(|| format!("the result of {op}"))
        })
    }

    #[track_caller]
    pub(super) fn resize<T: Element>(mut self) -> Tensor<T> {
        Tensor::wrap(at_caller(|| resize(&mut self.inputs, self.attributes)))
    }

    /// Split has as many outputs as its arguments say.
    #[track_caller]
    pub(super) fn split<R: FromValues>(self) -> R {
        let count = match (self.attributes.get("num_outputs"), self.inputs.get(1)) {
            (Some(AttributeValue::Int(count)), _) => Some(*count),
            (_, Some(Some(sizes))) => sizes.size(0).fixed(),
            _ => None,
        };
        let count = count.and_then(|count| u16::try_from(count).ok());
        let missing =
            || error!("Split needs `num_outputs` below 65536, or a `split` of fixed length");
        self.call(at_caller(|| count.ok_or_else(missing)).into())
    }
}
