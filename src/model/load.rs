//! Reading a model from files.

use std::path::Path;

use onnxdsl_core::file::{self, Access};

use crate::{Model, Result};

/// How [`Model::load_with`] and [`Weights::load_with`](crate::Weights::load_with) read files.
///
/// ```no_run
/// use onnxdsl::{LoadOptions, Model};
///
/// let model = Model::load_with("model.onnx", LoadOptions::new().copy_weights(true))?;
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct LoadOptions {
    pub(crate) access: Access,
}

impl LoadOptions {
    /// The options of [`Model::load`] and [`Weights::load`](crate::Weights::load).
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether files are read into memory instead of being mapped. Another program may then
    /// rewrite or truncate them after the load, and nothing that was loaded changes.
    pub fn copy_weights(mut self, copy: bool) -> Self {
        self.access = if copy { Access::Copy } else { Access::Map };
        self
    }
}

impl Model {
    /// Reads a `.onnx` file, or ONNX's textual syntax if the path ends in `.onnxtxt`.
    ///
    /// Its data files, if it has any, are mapped into memory. They may be renamed or removed, but
    /// no program may rewrite them in place while the model or a tensor from it is alive.
    /// [`LoadOptions::copy_weights`] lifts that condition.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, LoadOptions::new())
    }

    /// Like [`load`](Self::load), with options. [`LoadOptions`] has an example.
    pub fn load_with(path: impl AsRef<Path>, options: LoadOptions) -> Result<Self> {
        file::load_model_with(path.as_ref(), options.access).map(Self::from_ir)
    }
}
