//! What a kernel is given.

use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Array, Dims, Result, Type, Value, error};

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
        let value = self.inputs.get(position).and_then(Option::as_ref);
        value.ok_or_else(|| error!("input {position} is missing"))?.as_tensor()
    }

    /// The sizes that the shape rule found for an output.
    pub(crate) fn output_dims(&self, position: usize) -> Result<Dims> {
        let dims = self.output_types.get(position).and_then(|ty| ty.shape().to_fixed());
        dims.ok_or_else(|| error!("the size of output {position} is too large"))
    }
}
