//! Edits of a model's inputs and outputs.

use crate::{DataType, Model, Result, Shape};

/// Lets `work` have a list of names.
fn with_names<R>(names: impl IntoIterator<Item: AsRef<str>>, work: impl FnOnce(&[&str]) -> R) -> R {
    let names: Vec<_> = names.into_iter().collect();
    work(&Vec::from_iter(names.iter().map(AsRef::as_ref)))
}

impl Model {
    /// The part of the model that computes `outputs` from `inputs`, which are any values of the main
    /// graph. Their types are inferred, and the weights and functions that the part does not use go.
    ///
    /// ```
    /// let model: onnxdsl::Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     chain (float[n] x) => (float[n] y) { a = Abs (x)  b = Sqrt (a)  y = Neg (b) }
    /// "#
    /// .parse()?;
    /// assert!(model.extract(["a"], ["b"])?.to_string().contains("(float[n] a) => (float[n] b)"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name is unknown or lies in a subgraph, or if the part needs an input that is not listed.
    #[track_caller]
    pub fn extract(
        &self,
        inputs: impl IntoIterator<Item: AsRef<str>>,
        outputs: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self> {
        self.edited(|edit| {
            with_names(inputs, |inputs| {
                with_names(outputs, |outputs| edit.extract(Some(inputs), outputs))
            })
        })
    }

    /// This model with more outputs, after those that it has.
    ///
    /// ```no_run
    /// let probed = onnxdsl::Model::load("model.onnx")?.with_outputs(["hidden"])?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name is unknown or lies in a subgraph, or if the value's type cannot be inferred.
    #[track_caller]
    pub fn with_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.add_outputs(names)))
    }

    /// Like [`extract`](Self::extract), from those of the model's own inputs that `names` depend on.
    ///
    /// ```no_run
    /// let backbone = onnxdsl::Model::load("model.onnx")?.with_only_outputs(["features"])?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`with_outputs`](Self::with_outputs).
    #[track_caller]
    pub fn with_only_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.extract(None, names)))
    }

    /// This model without some outputs and the nodes that only they need. It keeps all its inputs.
    ///
    /// ```no_run
    /// let lean = onnxdsl::Model::load("model.onnx")?.without_outputs(["attentions"])?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name is no output, or if no output would be left.
    #[track_caller]
    pub fn without_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.remove_outputs(names)))
    }

    /// This model with another name for an input, an output, a weight or any other value.
    ///
    /// ```no_run
    /// let model = onnxdsl::Model::load("model.onnx")?.renamed("input.1", "image")?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no value has the old name, or another has the new one.
    #[track_caller]
    pub fn renamed(&self, old: &str, new: &str) -> Result<Self> {
        self.edited(|edit| edit.rename(old, new))
    }

    /// This model with another element type for an input, which a Cast converts to the old one.
    ///
    /// ```no_run
    /// use onnxdsl::{DataType, Model};
    ///
    /// let model = Model::load("model.onnx")?.with_input_type("input_ids", DataType::I32)?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the input is no tensor, or if the model's opset has no such Cast.
    #[track_caller]
    pub fn with_input_type(&self, name: &str, dtype: DataType) -> Result<Self> {
        self.edited(|edit| edit.change_input_type(name, dtype))
    }

    /// This model with a fixed value for a named size of its inputs. [`optimize`](Self::optimize)
    /// can then remove the nodes that compute with it.
    ///
    /// ```no_run
    /// let single = onnxdsl::Model::load("model.onnx")?.with_size("batch", 1)?.optimize()?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no input has a size of that name, or if a node cannot take the value.
    #[track_caller]
    pub fn with_size(&self, name: &str, size: usize) -> Result<Self> {
        self.edited(|edit| edit.fix_size(name, size))
    }

    /// This model with another shape for an input. Where a fixed size is freed or changed, the
    /// constants of Reshape, Expand and the like that held it follow.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     flat (float[1, 2, 2] x) => (float[1, 4] y) <int64[2] row = {1, 4}> { y = Reshape (x, row) }
    /// "#
    /// .parse()?;
    /// let free = model.with_input_shape("x", shape![batch, 2, 2])?;
    /// assert_eq!(free.run::<Tensor<f32>>(Tensor::<f32>::zeros([3, 2, 2]))?, Tensor::zeros([3, 4]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// With the first node that cannot follow.
    #[track_caller]
    pub fn with_input_shape(&self, name: &str, shape: Shape) -> Result<Self> {
        self.with_input_shapes([(name, shape)])
    }

    /// Like [`with_input_shape`](Self::with_input_shape), for inputs whose sizes must change together.
    ///
    /// ```no_run
    /// use onnxdsl::prelude::*;
    ///
    /// let shapes = ["ids", "mask"].map(|name| (name, shape![batch, 128]));
    /// let model = Model::load("model.onnx")?.with_input_shapes(shapes)?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// With the first node that cannot follow.
    #[track_caller]
    pub fn with_input_shapes<N: AsRef<str>>(
        &self,
        shapes: impl IntoIterator<Item = (N, Shape)>,
    ) -> Result<Self> {
        let shapes: Vec<_> = shapes.into_iter().collect();
        let shapes: Vec<_> =
            shapes.iter().map(|(name, shape)| (name.as_ref(), shape.0.clone())).collect();
        self.edited(|edit| edit.set_input_shapes(&shapes))
    }
}
