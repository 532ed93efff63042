//! A model as the source of a script.

mod save;
#[cfg(test)]
mod tests;

use onnxdsl_core::to_rust;

use crate::{ErrorKind, Model, Result, Weights};

/// A model as Rust source and weights. [`Model::to_rust`] makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct RustScript {
    source: String,
    weights: Option<Weights>,
}

impl RustScript {
    /// A module with one public `#[script]`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What the script takes as its last argument, if it has large constants.
    pub fn weights(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }
}

impl Model {
    /// Writes this model as a `#[script]` that computes the same, with the same interface.
    ///
    /// Functions are inlined, and an input that has a default becomes a constant.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn differences(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     x[ix![1:]] - x[ix![:-1]]
    /// }
    ///
    /// let script = differences::export().build()?.to_rust()?;
    /// assert!(script.source().contains("x[ix![1:]] - x[ix![:-1]]"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model is not valid, or holds what a script cannot: sparse tensors, maps as inputs,
    /// or an operator of another domain that takes a graph or whose results have no declared type.
    pub fn to_rust(&self) -> Result<RustScript> {
        let (source, weights) = to_rust::script(self.ir())
            .map_err(|error| self.classify(error, ErrorKind::Unsupported))?;
        Ok(RustScript { source, weights: (!weights.is_empty()).then(|| Weights::of(weights)) })
    }
}
