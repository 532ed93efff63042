//! A model's weights by name.

use onnxdsl_core::edit;

use super::at_callers_line;
use crate::{Model, Result, Weights};

impl Model {
    /// Every tensor that the model stores: its initializers and Constant nodes, in subgraphs and
    /// functions too. They share the model's memory, except that a sparse one is made dense.
    ///
    /// Each has the name of its value. Where several have one name, those outside the main graph
    /// are called `graph/name`, with `#2` and so on after it if that is not enough.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float[1] by = {2}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let mut weights = model.weights();
    /// weights.insert("by", &(weights.get::<f32>("by")? + 1))?;
    /// assert_eq!(model.with_weights(&weights)?.run::<Tensor<f32>>(tensor![5.0_f32])?, tensor![15.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn weights(&self) -> Weights {
        Weights::of(edit::weights_of(self.ir(), onnxdsl_eval::execute))
    }

    /// This model with `weights` in place of those of the same names. The others stay.
    /// [`weights`](Self::weights) has an example.
    ///
    /// A new weight may have another shape, if the nodes can take that.
    ///
    /// # Errors
    ///
    /// If the model has no weight of some name, if an element type differs, or if a node cannot
    /// take a new shape.
    #[track_caller]
    pub fn with_weights(&self, weights: &Weights) -> Result<Self> {
        let edited = edit::with_weights(self.ir(), &weights.to_arrays(), onnxdsl_eval::execute);
        Ok(Self::of_edit(at_callers_line(edited)?, self.kernels().to_vec()))
    }
}
