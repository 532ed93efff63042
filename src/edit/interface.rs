//! Edits of a model's inputs and outputs.

use crate::{DataType, Model, Result, Shape};

/// Lets `work` have a list of names.
fn with_names<R>(names: impl IntoIterator<Item: AsRef<str>>, work: impl FnOnce(&[&str]) -> R) -> R {
    let names: Vec<_> = names.into_iter().collect();
    work(&Vec::from_iter(names.iter().map(AsRef::as_ref)))
}

impl Model {
    /// Cuts out the part of the model that computes the values `outputs` from the values `inputs`.
    ///
    /// You may name any values of the main graph, and their types are inferred. The new model has
    /// only the nodes, weights and functions that this part uses.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     chain (float[n] x) => (float[n] y) { a = Abs (x)  b = Sqrt (a)  y = Neg (b) }
    /// "#
    /// .parse()?;
    /// let middle = model.extract(["a"], ["b"])?;
    /// assert_eq!(middle.run::<Tensor<f32>>(tensor![9.0_f32])?, tensor![3.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is unknown, is listed twice or belongs to a subgraph, or if the type of a
    /// named value cannot be inferred. Also fails if `outputs` is empty, or if the part needs an
    /// input that `inputs` lacks.
    #[doc(alias("extract_model", "Extractor", "subgraph"))]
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

    /// Gives a copy of the model that also returns the named values, after its own outputs.
    ///
    /// A value that is an output already stays where it is.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     root (float[n] x) => (float[n] y) { size = Abs (x)  y = Sqrt (size) }
    /// "#
    /// .parse()?;
    /// let probed = model.with_outputs(["size"])?;
    /// let (y, size): (Tensor<f32>, Tensor<f32>) = probed.run(tensor![-9.0_f32])?;
    /// assert_eq!((y, size), (tensor![3.0], tensor![9.0]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is unknown, is listed twice or belongs to a subgraph, or if the type of a
    /// named value cannot be inferred.
    #[doc(alias("add_output"))]
    #[track_caller]
    pub fn with_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.add_outputs(names)))
    }

    /// Gives a copy of the model that returns the named values instead of its own outputs.
    ///
    /// The new model has only the inputs, nodes and weights that these values depend on.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     root (float[n] x) => (float[n] y) { size = Abs (x)  y = Sqrt (size) }
    /// "#
    /// .parse()?;
    /// let front = model.with_only_outputs(["size"])?;
    /// assert_eq!(front.run::<Tensor<f32>>(tensor![-9.0_f32])?, tensor![9.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is unknown, is listed twice or belongs to a subgraph, or if the type of a
    /// named value cannot be inferred. Also fails if `names` is empty.
    #[doc(alias("select_model_inputs_outputs"))]
    #[track_caller]
    pub fn with_only_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.extract(None, names)))
    }

    /// Gives a copy of the model without the named outputs, and without the nodes that only they
    /// need.
    ///
    /// The new model keeps all the inputs, even those that nothing reads any more.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     signs (float[n] x) => (float[n] size, float[n] sign) { size = Abs (x)  sign = Sign (x) }
    /// "#
    /// .parse()?;
    /// let lean = model.without_outputs(["sign"])?;
    /// assert_eq!(lean.run::<Tensor<f32>>(tensor![-9.0_f32])?, tensor![9.0]);
    /// assert_eq!(lean.graph().nodes().len(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is not that of an output, or if no output would be left.
    #[doc(alias("remove_output"))]
    #[track_caller]
    pub fn without_outputs(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        self.edited(|edit| with_names(names, |names| edit.remove_outputs(names)))
    }

    /// Gives a copy of the model in which an input, an output, a weight or any other value has a
    /// new name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let renamed = model.renamed("x", "image")?;
    /// assert!(renamed.graph().inputs().map(|input| input.name()).eq(["image"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if no value has the name `old`, if another value has the name `new`, or if `new` is
    /// empty.
    #[doc(alias("rename"))]
    #[track_caller]
    pub fn renamed(&self, old: &str, new: &str) -> Result<Self> {
        self.edited(|edit| edit.rename(old, new))
    }

    /// Gives a copy of the model in which an input has another element type.
    ///
    /// A new Cast node converts the input to its old type, so the rest of the model is unchanged.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let from_bytes = model.with_input_type("x", onnxdsl::DataType::U8)?;
    /// assert_eq!(from_bytes.run::<Tensor<f32>>(tensor![7_u8])?, tensor![-7.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model has no such input, if the input is not a tensor, or if the model's opset
    /// cannot cast between the two types. Also fails if the input has a default that the new type
    /// cannot hold exactly.
    #[track_caller]
    pub fn with_input_type(&self, name: &str, dtype: DataType) -> Result<Self> {
        self.edited(|edit| edit.change_input_type(name, dtype))
    }

    /// Gives a copy of the model in which a named size of the inputs, such as `batch`, has a fixed
    /// value.
    ///
    /// [`optimize`](Self::optimize) can then remove the nodes that compute with that size.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[batch, 3] x) => (float[batch, 3] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.with_size("batch", 8)?.value("y")?.type_name(), "float[8, 3]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if no input has a size with this name, or if a node cannot work with the new size.
    #[doc(alias("make_dim_param_fixed", "add_free_dimension_override_by_name"))]
    #[track_caller]
    pub fn with_size(&self, name: &str, size: usize) -> Result<Self> {
        self.edited(|edit| edit.fix_size(name, size))
    }

    /// Gives a copy of the model in which an input has another shape.
    ///
    /// Use this, for example, to let a model that takes one image take a batch of any size.
    /// Exporters copy a fixed size into the constants of Reshape, Expand and similar nodes, so the
    /// edit changes those constants too.
    ///
    /// A file does not record which 1 in a constant is the batch size, so the edit may have to
    /// guess. After you replace a size of 1, read the [warnings](Self::warnings), and check that a
    /// batch gives the same results as its items give one by one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     flat (float[1, 2, 2] x) => (float[1, 4] y) <int64[2] row = {1, 4}> {
    ///         y = Reshape (x, row)
    ///     }
    /// "#
    /// .parse()?;
    /// let batched = model.with_input_shape("x", shape![batch, 2, 2])?;
    /// let y: Tensor<f32> = batched.run(Tensor::<f32>::zeros([3, 2, 2]))?;
    /// assert_eq!(y, Tensor::zeros([3, 4]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model has no such input, or if the input is not a tensor. Also fails if a node
    /// cannot work with the new shape, and the message then names the first such node.
    #[doc(alias("make_input_shape_fixed", "dynamic_axes"))]
    #[track_caller]
    pub fn with_input_shape(&self, name: &str, shape: Shape) -> Result<Self> {
        self.with_input_shapes([(name, shape)])
    }

    /// Changes the shapes of several inputs at once, for inputs whose sizes must change together.
    ///
    /// Each shape changes as it does with [`with_input_shape`](Self::with_input_shape).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     add (float[2] a, float[2] b) => (float[2] sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// let longer = model.with_input_shapes([("a", shape![3]), ("b", shape![3])])?;
    /// assert_eq!(longer.value("sum")?.type_name(), "float[3]");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is listed twice, or is not that of an input which is a tensor. Also fails if
    /// a node cannot work with the new shapes, and the message then names the first such node.
    #[doc(alias("update_inputs_outputs_dims"))]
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
