//! What a model says about itself.

use crate::Model;

impl Model {
    /// The version of ONNX's file format.
    pub fn ir_version(&self) -> i64 {
        self.ir().ir_version
    }

    /// Each imported operator domain with its version. The standard's main domain is `""`.
    pub fn opsets(&self) -> impl ExactSizeIterator<Item = (&str, i64)> {
        self.ir().opsets.0.iter().map(|(domain, version)| (domain.as_str(), *version))
    }

    /// The tool that made the model.
    pub fn producer_name(&self) -> &str {
        &self.ir().producer_name
    }

    /// The version of the tool that made the model.
    pub fn producer_version(&self) -> &str {
        &self.ir().producer_version
    }

    /// The model's namespace, such as `org.example`.
    pub fn domain(&self) -> &str {
        &self.ir().domain
    }

    /// The version that the model's author gave it, or 0.
    pub fn model_version(&self) -> i64 {
        self.ir().model_version
    }

    /// The metadata's keys and values, in the order of the file.
    pub fn metadata(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.ir().notes.metadata.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// This model with a metadata key set. The two share their weights.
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
