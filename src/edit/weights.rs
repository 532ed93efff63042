//! A model's weights by name.

use onnxdsl_core::edit;

use super::at_callers_line;
use crate::{Model, Result, Weights};

impl Model {
    /// Gives every tensor that the model stores, by name.
    ///
    /// These are the initializers and the tensors of Constant nodes, in subgraphs and functions
    /// too. They share their memory with the model, except that a sparse tensor is made dense.
    ///
    /// Each tensor has the name of its value in the graph. If several have the same name, those
    /// outside the main graph are called `graph/name`, where `graph` is the name of their graph. If
    /// that is not enough, `#2`, `#3` and so on are added.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[2] x) => (float[2] y) <float[2] by = {2, 3}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.weights().get::<f32>("by")?, tensor![2.0, 3.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("state_dict", "initializers", "named_parameters"))]
    pub fn weights(&self) -> Weights {
        Weights::of(edit::weights_of(self.ir(), onnxdsl_eval::execute))
    }

    /// Gives a copy of the model in which each tensor of `weights` replaces the weight of the same
    /// name.
    ///
    /// The names are those that [`weights`](Self::weights) gives, and the other weights stay as
    /// they are. A new weight may have another shape, if the nodes that read it accept that shape.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float[1] by = {2}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let mut weights = Weights::new();
    /// weights.insert("by", &tensor![3.0_f32])?;
    /// let tripling = model.with_weights(&weights)?;
    /// assert_eq!(tripling.run::<Tensor<f32>>(tensor![5.0_f32])?, tensor![15.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model has no weight with one of the names, if a new weight has another element
    /// type than the old one, or if a node cannot work with a new shape.
    #[doc(alias("load_state_dict"))]
    #[track_caller]
    pub fn with_weights(&self, weights: &Weights) -> Result<Self> {
        let edited = edit::with_weights(self.ir(), &weights.to_arrays(), onnxdsl_eval::execute);
        Ok(Self::of_edit(at_callers_line(edited)?, self.kernels().to_vec()))
    }
}
