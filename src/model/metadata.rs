//! What a model says about itself.

use crate::Model;

impl Model {
    /// The version of ONNX's file format that the model uses, which ONNX calls the IR version.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.ir_version(), 10);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn ir_version(&self) -> i64 {
        self.ir().ir_version
    }

    /// The domains of operators that the model imports, each with its version.
    ///
    /// A domain is a family of operators. The standard's main domain has the empty name.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
    ///     smooth (float[n] x) => (float[n] y) { y = com.microsoft.Gelu (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.opsets().eq([("", 21), ("com.microsoft", 1)]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("opset_import"))]
    pub fn opsets(&self) -> impl ExactSizeIterator<Item = (&str, i64)> {
        self.ir().opsets.0.iter().map(|(domain, version)| (domain.as_str(), *version))
    }

    /// The name of the tool that made the model. It may be empty.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21], producer_name: "pytorch">
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.producer_name(), "pytorch");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn producer_name(&self) -> &str {
        &self.ir().producer_name
    }

    /// The version of the tool that made the model. It may be empty.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21], producer_version: "2.5.1">
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.producer_version(), "2.5.1");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn producer_version(&self) -> &str {
        &self.ir().producer_version
    }

    /// The namespace that the model's author gave it, such as `org.example`. It may be empty.
    ///
    /// This is unrelated to the domains of operators, which [`opsets`](Self::opsets) lists.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21], domain: "org.example">
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.domain(), "org.example");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn domain(&self) -> &str {
        &self.ir().domain
    }

    /// The version number that the model's author gave it, or 0 if there is none.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21], model_version: 3>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.model_version(), 3);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn model_version(&self) -> i64 {
        self.ir().model_version
    }

    /// The keys and values of the model's metadata, in the order of the file.
    ///
    /// Metadata is free text that a model carries for its users, such as a licence or the names of
    /// classes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21], metadata_props: ["licence": "MIT"]>
    ///     negate (float x) => (float y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.metadata().eq([("licence", "MIT")]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("metadata_props", "custom_metadata_map", "get_modelmeta"))]
    pub fn metadata(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.ir().notes.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Gives a copy of this model in whose [metadata](Self::metadata) `key` has this value.
    ///
    /// The value replaces any value that the key had. The two models share their weights in memory.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// let model = negate::export().build()?.with_metadata("stage", "draft");
    /// let model = Model::from_bytes(&model.with_metadata("stage", "final").to_bytes()?)?;
    /// assert_eq!(model.metadata().collect::<Vec<_>>(), [("stage", "final")]);
    /// assert_eq!(model.producer_name(), "onnxdsl");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("set_model_props", "set_metadata_props"))]
    #[must_use]
    pub fn with_metadata(&self, key: &str, value: &str) -> Self {
        let mut ir = self.ir().clone();
        match ir.notes.metadata.iter_mut().find(|(known, _)| known == key) {
            Some((_, old)) => *old = value.into(),
            None => ir.notes.metadata.push((key.into(), value.into())),
        }
        Self::with_kernels(ir, self.kernels().to_vec())
    }
}
