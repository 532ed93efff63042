//! A model as the source of a script.

mod save;
#[cfg(test)]
mod tests;

use onnxdsl_core::to_rust;

use crate::{ErrorKind, Model, Result, Weights};

/// The Rust source of a script that computes what a model computes, with the weights that it needs.
///
/// [`Model::to_rust`] makes one.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
/// "#
/// .parse()?;
/// let script = model.to_rust()?;
/// assert!(script.source().contains("pub fn negate(") && script.weights().is_none());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RustScript {
    source: String,
    weights: Option<Weights>,
}

impl RustScript {
    /// The source text, which is a Rust module with one public `#[script]` function.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     add (float[n] a, float[n] b) => (float[n] sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// assert!(model.to_rust()?.source().contains("a + b"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The model's large constants, which the script takes as its last argument.
    ///
    /// This is `None` if every constant is small enough to stand in the source.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// // This model has a constant of 32 by 8 floats, which is called `weight`.
    /// let script = Model::load("examples/files/dense.onnxtxt")?.to_rust()?;
    /// assert!(script.weights().unwrap().names().eq(["weight"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn weights(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }
}

impl Model {
    /// Translates the model into the source of a [script](crate::script) that computes the same.
    ///
    /// The script has the same inputs and outputs, except that an input with a default becomes a
    /// constant. Calls of functions are replaced with the nodes of those functions.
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
    /// Fails if the model is not valid, or if it holds something that a script cannot express. That
    /// includes sparse tensors and inputs that are maps. It also includes an operator of another
    /// domain that takes a graph, or whose results have no declared type.
    #[doc(alias("proto2python", "onnx2script", "decompile"))]
    pub fn to_rust(&self) -> Result<RustScript> {
        let (source, weights) = to_rust::script(self.ir())
            .map_err(|error| self.classify(error, ErrorKind::Unsupported))?;
        Ok(RustScript { source, weights: (!weights.is_empty()).then(|| Weights::of(weights)) })
    }
}
