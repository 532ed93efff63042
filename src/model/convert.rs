//! Converting a model to another opset, or to standard operators.

use onnxdsl_core::convert::{self, Goal, OLDEST_OPSET};
use onnxdsl_core::schema::{DEFAULT_OPSET, NEWEST_OPSET};

use crate::{Model, Result};

impl Model {
    /// This model rewritten to mean the same at another opset, from 13 to 29, with the lowest IR
    /// version that fits. The two share their weights.
    ///
    /// A node that is the same at both opsets stays as it is, and so do onnxruntime's own operators.
    ///
    /// # Errors
    ///
    /// If a node cannot be expressed at that opset.
    pub fn to_opset(&self, version: i64) -> Result<Self> {
        convert::check_target(version)?;
        self.converted(Goal::at(version))
    }

    /// This model with standard operators in place of onnxruntime's own, such as those of the domain
    /// `com.microsoft`, so that any runtime can load it.
    ///
    /// It keeps its opset, unless only a later one has the operators that it needs.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    ///     smooth (float[n] x) => (float[n] y) { y = com.microsoft.Gelu (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.to_standard()?.to_string().contains("y = Gelu (x)"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If such an operator, or one of its attributes or inputs, is not supported.
    pub fn to_standard(&self) -> Result<Self> {
        let at = |opset| self.converted(Goal { opset, is_standard: true });
        let own = self.opset().unwrap_or(DEFAULT_OPSET).max(OLDEST_OPSET);
        at(own).or_else(|refusal| {
            // Trying the newest first spares the search where no opset would do.
            let newest = at(NEWEST_OPSET).map_err(|_| refusal)?;
            Ok((own + 1..NEWEST_OPSET).find_map(|opset| at(opset).ok()).unwrap_or(newest))
        })
    }

    /// What you should know about the conversion, optimisation or edit that made this model: what
    /// it had to drop or to guess, and the nodes that onnxruntime will not load.
    /// A model that was loaded or exported has none.
    ///
    /// ```no_run
    /// let model = onnxdsl::Model::load("model.onnx")?.to_opset(21)?;
    /// for warning in model.warnings() {
    ///     eprintln!("warning: {warning}");
    /// }
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn warnings(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.warnings.iter().map(String::as_str)
    }

    fn converted(&self, goal: Goal) -> Result<Self> {
        self.rewritten(|model| convert::convert(model, goal, Some(onnxdsl_eval::execute)))
    }
}
