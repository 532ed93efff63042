//! Names for the tensors that an export stores.

use std::fmt::Display;

use smol_str::ToSmolStr;

use super::Tensor;
use crate::trace;
use crate::trace::Handle;

impl<T> Tensor<T> {
    /// Gives this tensor the name that its initializer gets in an exported model.
    ///
    /// Clones keep the name. A write drops it, and so does computing another tensor from this one.
    /// Equal tensors are stored once, under the first name that the export meets; a name that is
    /// taken gets a suffix. The result of large work on constants gets the name if the export ends
    /// up storing it. Any other value of the graph has no initializer, and stays as it is.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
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
