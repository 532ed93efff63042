//! Names for the tensors that an export stores.

use std::fmt::Display;

use smol_str::ToSmolStr;

use super::Tensor;
use crate::trace;
use crate::trace::Handle;

impl<T> Tensor<T> {
    /// Sets the name under which an exported model stores this tensor. ONNX calls such a stored
    /// tensor an initializer.
    ///
    /// Clones keep the name. A write drops the name, and a tensor that is computed from this one
    /// has none. Equal tensors are stored once, under the first name that the export meets. A name
    /// that is already taken gets a suffix.
    ///
    /// A [graph value](Tensor#data-and-graph-values) is not stored, so naming one has no effect.
    /// The exception is a large result that is computed only from constants, which gets the name if
    /// the export ends up storing it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn shift(#[shape(2)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     x + tensor![0.5, 1.5].named("bias")
    /// }
    ///
    /// assert!(shift::export().build()?.to_string().contains("Add (x, bias)"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[must_use]
    pub fn named(self, name: impl Display) -> Self {
        if let Handle::Graph(value) = self.handle() {
            trace::name_if_stored(value, name.to_smolstr());
        }
        match self.handle().constant() {
            Some(array) => Self::wrap(array.clone().named(name.to_smolstr())),
            None => self,
        }
    }
}
