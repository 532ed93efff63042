//! Converting a model to another opset, or to standard operators.

use onnxdsl_core::convert::{self, Goal, OLDEST_OPSET};
use onnxdsl_core::schema::{DEFAULT_OPSET, NEWEST_OPSET};

use crate::{Model, Result};

impl Model {
    /// Converts the model to another opset, which is a version of ONNX's standard operators.
    ///
    /// The version may be from 13 to 29. The new model means the same as this one, and gets the
    /// lowest IR version that fits. The two models share their weights in memory.
    ///
    /// A node that is the same in both opsets stays as it is, and so do the nodes of onnxruntime's
    /// own operators. [`warnings`](Self::warnings) lists what you should know about the new model.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     smooth (float[n] x) => (float[n] y) { y = Gelu (x) }
    /// "#
    /// .parse()?;
    /// // Gelu exists from opset 20 on, so the older model computes it with Erf.
    /// let older = model.to_opset(13)?;
    /// assert_eq!(older.opset(), Some(13));
    /// assert!(older.graph().nodes().any(|node| node.op_type() == "Erf"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `version` is not from 13 to 29, or if that opset cannot express one of the nodes.
    /// Also fails if a value of the model is not defined exactly once, or if onnxdsl does not know
    /// the model's own opset.
    #[doc(alias("convert_version", "version_converter"))]
    pub fn to_opset(&self, version: i64) -> Result<Self> {
        convert::check_target(version)?;
        self.converted(Goal::at(version))
    }

    /// Replaces onnxruntime's own operators with standard ones, so that other runtimes can load the
    /// model.
    ///
    /// Most such operators belong to the domain `com.microsoft`. Operators of other custom domains
    /// stay as they are. The new model keeps the opset, unless that is below 13 or only a later
    /// opset has the operators that the model needs.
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
    /// Fails if onnxdsl has no standard form for one of onnxruntime's operators in the model, or
    /// for an attribute or an input that its node uses. Also fails if a value of the model is not
    /// defined exactly once, or if onnxdsl does not know the model's opset.
    pub fn to_standard(&self) -> Result<Self> {
        let at = |opset| self.converted(Goal { opset, is_standard: true });
        let own = self.opset().unwrap_or(DEFAULT_OPSET).max(OLDEST_OPSET);
        at(own).or_else(|refusal| {
            // Trying the newest first spares the search where no opset would do.
            let newest = at(NEWEST_OPSET).map_err(|_| refusal)?;
            Ok((own + 1..NEWEST_OPSET).find_map(|opset| at(opset).ok()).unwrap_or(newest))
        })
    }

    /// The warnings from the conversion, optimisation, quantisation or edit that made this model.
    ///
    /// They say what that step had to drop or to guess, and which nodes onnxruntime will not load.
    /// They cover only the latest step. A model that was loaded or exported has no warnings. To
    /// look for problems in any model, use [`check`](Self::check).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     pair (float a, float b) => (float x, float y) { x = Neg (a)  y = Neg (b) }
    /// "#
    /// .parse()?;
    /// let part = model.extract(["a", "b"], ["x"])?;
    /// assert!(part.warnings().eq(["no output depends on the input `b`"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn warnings(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.warnings.iter().map(String::as_str)
    }

    fn converted(&self, goal: Goal) -> Result<Self> {
        self.rewritten(|model| convert::convert(model, goal, Some(onnxdsl_eval::execute)))
    }
}
