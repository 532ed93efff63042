//! Running a model in onnxruntime.

use onnxdsl_core::Context;

use crate::trace::Handle;
use crate::values::{Flattened, assemble};
use crate::verify::onnxruntime::Session;
use crate::{FromValues, Model, Result, Values};

impl Model {
    /// Runs the model in onnxruntime on the CPU. This needs the cargo feature `ort`.
    ///
    /// The inputs and outputs are as for [`run`](Self::run). The first call loads onnxruntime's
    /// shared library from the path in the environment variable `ORT_DYLIB_PATH`, or else from the
    /// system's folders. A model's first run prepares a session, and later runs reuse it.
    ///
    /// ```no_run
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.run_in_onnxruntime::<Tensor<f32>>(tensor![2.0_f32])?, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the library cannot be loaded, if onnxruntime refuses the model or the inputs, or if
    /// `O` does not fit the outputs. Also fails if the model takes 2 GiB or more, or if an input or
    /// an output is neither a tensor nor a sequence of tensors.
    #[doc(alias("ort", "CPUExecutionProvider"))]
    pub fn run_in_onnxruntime<O: FromValues>(&self, inputs: impl Values) -> Result<O> {
        let outputs = self.run_session(Flattened::of(&inputs)?.into_handles().collect())?;
        assemble(outputs).context(|| "the model's outputs")
    }

    fn run_session(&self, inputs: Vec<Handle>) -> Result<Vec<Handle>> {
        let inputs = self.data_by_name(inputs)?;
        let session = self.0.session.get_or_init(|| Session::new(self.ir()));
        let outputs = session.as_ref().map_err(Clone::clone).and_then(|it| it.run(&inputs));
        let outputs = outputs.map_err(|failure| failure.into_error(self.ir()))?;
        Ok(outputs.into_iter().map(Handle::Data).collect())
    }
}
