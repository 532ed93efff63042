//! Optimising a finished model.

use onnxdsl_core::passes;

use super::Model;
use crate::Result;

impl Model {
    /// A smaller model with the same results, inputs, outputs and opsets.
    ///
    /// It folds constants, and removes dead code, repeated work, duplicate weights, nodes that do
    /// nothing and computations of sizes that are known. The two models share their
    /// weights in memory.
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
    /// If a value is not defined exactly once, or the opset is unknown.
    pub fn optimize(&self) -> Result<Self> {
        self.rewritten(|model| passes::optimize(model, onnxdsl_eval::execute))
    }
}
