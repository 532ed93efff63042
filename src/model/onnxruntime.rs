//! Running a model in onnxruntime.

use onnxdsl_core::Context;

use crate::trace::Handle;
use crate::values::{Flattened, assemble};
use crate::verify::onnxruntime::Session;
use crate::{FromValues, Model, Result, Values};

impl Model {
    /// Like [`run`](Self::run), but on onnxruntime's CPU kernels. Needs the feature `ort`.
    ///
    /// The first call loads the library file that the environment variable `ORT_DYLIB_PATH` names,
    /// or else the system's. A model's first run prepares a session, and later ones reuse it.
    ///
    /// # Errors
    ///
    /// If the library is missing, or refuses the model or the inputs. Also for a model of 2 GiB or
    /// more, and for values other than tensors and sequences of them.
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
