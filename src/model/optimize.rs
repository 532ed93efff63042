//! Optimising a finished model.

use onnxdsl_core::passes;

use super::Model;
use crate::Result;

impl Model {
    /// Gives a simpler model with the same results, inputs, outputs and opsets.
    ///
    /// This computes in advance what depends only on constants or on known sizes. It removes unused
    /// nodes, repeated work, duplicate weights and nodes that do nothing. The two models share
    /// their weights in memory. [`fuse`](Self::fuse) goes further, and also joins groups of nodes
    /// into single operators.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     twice (float[n] x) => (float[n] y) {
    ///         a = Relu (x)
    ///         b = Relu (x)
    ///         same = Cast <to = 1> (b)
    ///         y = Add (a, same)
    ///     }
    /// "#
    /// .parse()?;
    /// assert!(model.optimize()?.to_string().contains("y = Add (a, a)"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a value of the model is not defined exactly once, or if onnxdsl does not know the
    /// model's opset.
    #[doc(alias("simplify", "onnxsim", "onnxoptimizer", "fold_constants"))]
    pub fn optimize(&self) -> Result<Self> {
        self.rewritten(|model| passes::optimize(model, onnxdsl_eval::execute))
    }
}
