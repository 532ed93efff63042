//! Reading a model from files.

use std::path::Path;

use onnxdsl_core::file::{self, Access};

use crate::{Model, Result};

/// Options for reading files with [`Model::load_with`] and
/// [`Weights::load_with`](crate::Weights::load_with).
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::{LoadOptions, Model};
///
/// let options = LoadOptions::new().copy_weights(true);
/// let model = Model::load_with("examples/files/test_square/model.onnx", options)?;
/// assert_eq!(model.graph().name(), "square");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct LoadOptions {
    pub(crate) access: Access,
}

impl LoadOptions {
    /// Makes the default options, with which large files of weights are mapped into memory.
    ///
    /// ```
    /// use onnxdsl::LoadOptions;
    ///
    /// assert_eq!(LoadOptions::new(), LoadOptions::new().copy_weights(false));
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether files are read into memory instead of being mapped. The default is `false`.
    ///
    /// With `true`, another program may rewrite or truncate the files after the load, and nothing
    /// that was loaded changes. This costs memory for a whole copy of the weights.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::LoadOptions;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut stored = Weights::new();
    /// stored.insert("bias", &tensor![0.5_f32])?;
    /// stored.save("model.safetensors")?;
    ///
    /// let options = LoadOptions::new().copy_weights(true);
    /// let weights = Weights::load_with("model.safetensors", options)?;
    /// std::fs::write("model.safetensors", "")?;
    /// assert_eq!(weights.get::<f32>("bias")?, tensor![0.5]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("mmap"))]
    pub fn copy_weights(mut self, copy: bool) -> Self {
        self.access = if copy { Access::Copy } else { Access::Map };
        self
    }
}

impl Model {
    /// Reads a model from a `.onnx` file, or from ONNX's textual syntax if the path ends in
    /// `.onnxtxt`.
    ///
    /// A large model may keep its weights in separate data files, which are mapped into memory. No
    /// program may rewrite such a file in place while the model or a tensor from it is alive.
    /// Renaming or removing the file is safe. [`LoadOptions::copy_weights`] lifts this condition.
    ///
    /// Loading does not check that the model is valid. [`check`](Self::check) does that.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{ErrorKind, Model};
    ///
    /// let model = Model::load("examples/files/classifier.onnxtxt")?;
    /// assert_eq!(model.graph().name(), "classifier");
    /// assert_eq!(Model::load("missing.onnx").unwrap_err().kind(), ErrorKind::NotFound);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with one of these [kinds](crate::ErrorKind) of error:
    ///
    /// - `NotFound` if the file or one of its data files does not exist.
    /// - `Io` if a file cannot be read for another reason.
    /// - `InvalidModel` if the file is damaged or is not an ONNX model, or if a data file is too
    ///   short or lies outside the model's folder.
    /// - `LimitExceeded` if the model passes a limit of the reader, such as 2 GiB for the file or
    ///   64 axes for a tensor.
    #[doc(alias("load_model", "open"))]
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, LoadOptions::new())
    }

    /// Reads a model as [`load`](Self::load) does, with options.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::{LoadOptions, Model};
    ///
    /// let options = LoadOptions::new().copy_weights(true);
    /// let model = Model::load_with("examples/files/classifier.onnxtxt", options)?;
    /// assert_eq!(model.graph().name(), "classifier");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`load`](Self::load), with the same kinds of error.
    pub fn load_with(path: impl AsRef<Path>, options: LoadOptions) -> Result<Self> {
        file::load_model_with(path.as_ref(), options.access).map(Self::from_ir)
    }
}
