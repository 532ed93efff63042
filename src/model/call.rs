//! A model as part of a script.

use onnxdsl_core::{Context, passes};

use super::Model;
use crate::trace::{Handle, at_caller};
use crate::values::{Flattened, assemble};
use crate::{FromValues, Result, Values, trace};

impl Model {
    /// Uses the model inside a [script](crate::script), as if it were an operator.
    ///
    /// When you call the script directly, this runs the model. When you export the script, this
    /// copies the model's graph into the new model. The export converts that graph to its own
    /// opset, replaces calls of functions with their nodes, and stores the weights once however
    /// often the model is called.
    ///
    /// The inputs and outputs are as for [`run`](Self::run).
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn square(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     x * x
    /// }
    ///
    /// #[script]
    /// fn from_bytes(#[shape(n)] bytes: &Tensor<u8>, inner: &Model) -> Tensor<f32> {
    ///     inner.call(bytes.cast::<f32>() / 2)
    /// }
    ///
    /// let inner = square::export().build()?;
    /// assert_eq!(from_bytes::verify(&tensor![6], &inner), tensor![9.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics where [`run`](Self::run) would fail, for example if the inputs or `O` do not fit the
    /// model. During an export, [`Export::build`](crate::Export::build) returns the mistake as an
    /// error instead.
    #[doc(alias("compose", "merge_models"))]
    #[track_caller]
    pub fn call<O: FromValues>(&self, inputs: impl Values) -> O {
        at_caller(|| {
            let arguments = Flattened::of(&inputs)?.into_handles().collect();
            let outputs = if trace::is_active() {
                self.embed(arguments)
            } else {
                self.run_by_position(arguments)
            };
            outputs.and_then(|outputs| assemble(outputs).context(|| "its outputs")).map_err(
                |cause| {
                    cause.reworded(format!(
                        "the model `{}`: {}",
                        self.graph().name(),
                        cause.message()
                    ))
                },
            )
        })
    }

    fn embed(&self, arguments: Vec<Handle>) -> Result<Vec<Handle>> {
        self.input_names("it", arguments.len())?;
        trace::with_imports(|imports| {
            self.kernels().iter().for_each(|kernel| imports.add_kernel(kernel));
            Ok(())
        })?;
        let normalized = self.0.normalized.get_or_init(|| passes::normalized(self.ir()));
        trace::embed(normalized.as_ref().map_err(Clone::clone)?, &arguments)
    }
}
