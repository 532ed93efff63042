//! What a kernel is given, and what it gives.

use std::borrow::Cow;

use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Dims, Error, Result, Type, Value, error};
use smallvec::SmallVec;

/// The results of one operator.
pub type Outputs = SmallVec<[Value; 1]>;

/// Computes the outputs of an operator's newest version.
pub(crate) type Kernel = fn(&mut Call<'_>) -> Result<Outputs>;

/// One use of an operator that has passed its shape rule. Dereferences to its attributes.
pub(crate) struct Call<'a> {
    pub(crate) operation: Operation<'a>,
    pub(crate) inputs: &'a mut [Option<Value>],
    pub(crate) output_types: &'a [Type],
}

impl<'a> std::ops::Deref for Call<'a> {
    type Target = Operation<'a>;

    fn deref(&self) -> &Operation<'a> {
        &self.operation
    }
}

impl Call<'_> {
    pub(crate) fn input(&self, position: usize) -> Result<&Array> {
        self.optional_input(position)?.ok_or_else(|| missing(position))
    }

    pub(crate) fn optional_input(&self, position: usize) -> Result<Option<&Array>> {
        self.inputs.get(position).and_then(Option::as_ref).map(Value::as_tensor).transpose()
    }

    /// The element type of an input.
    pub(crate) fn input_dtype(&self, position: usize) -> Result<DataType> {
        Ok(self.input(position)?.dtype())
    }

    /// The elements of an input of any integer type.
    pub(crate) fn input_ints(&self, position: usize) -> Result<Cow<'_, [i64]>> {
        let input = self.input(position)?;
        if input.dtype() == DataType::I64 {
            input.values()
        } else {
            input.to_i64s().map(Cow::Owned)
        }
    }

    pub(crate) fn optional_input_ints(&self, position: usize) -> Result<Option<Cow<'_, [i64]>>> {
        self.optional_input(position)?.map(|_| self.input_ints(position)).transpose()
    }

    /// Takes an input out of the call, so that the result can reuse its memory.
    pub(crate) fn take(&mut self, position: usize) -> Result<Array> {
        self.take_value(position)?.into_tensor()
    }

    pub(crate) fn take_value(&mut self, position: usize) -> Result<Value> {
        self.inputs.get_mut(position).and_then(Option::take).ok_or_else(|| missing(position))
    }

    /// The sizes that the shape rule found for an output.
    pub(crate) fn output_dims(&self, position: usize) -> Result<Dims> {
        let dims = self.output_types.get(position).and_then(|ty| ty.shape().to_fixed());
        dims.ok_or_else(|| error!(LimitExceeded, "the size of output {position} is too large"))
    }

    /// The element type that the shape rule found for an output.
    pub(crate) fn output_dtype(&self, position: usize) -> Result<DataType> {
        let dtype = self.output_types.get(position).and_then(Type::dtype);
        dtype.ok_or_else(|| error!("output {position} has no element type"))
    }
}

fn missing(position: usize) -> Error {
    error!("input {position} is missing")
}

/// The result of a kernel with one output.
pub(crate) fn one(value: impl Into<Value>) -> Result<Outputs> {
    Ok(Outputs::from_buf([value.into()]))
}

/// Runs `kernel` unless the outputs are empty, when their other sizes may be too large to walk.
pub(crate) fn unless_empty(
    call: &mut Call<'_>,
    kernel: impl FnOnce(&mut Call<'_>) -> Result<Outputs>,
) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    if !dims.contains(&0) {
        return kernel(call);
    }
    (0..call.output_count)
        .map(|output| Ok(Array::zeros(call.output_dtype(output)?, &dims)?.into()))
        .collect()
}

/// The only output, rounded to its element type.
pub(crate) fn rounded(call: &Call<'_>, values: &[f64]) -> Result<Outputs> {
    one(Array::from_f64s(call.output_dtype(0)?, &call.output_dims(0)?, values)?)
}
