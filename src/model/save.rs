//! Writing a model to files.

use std::path::Path;

use onnxdsl_core::file::{self, ExternalData};

use crate::{Model, Result};

/// How [`Model::save_with`] writes a model.
///
/// ```no_run
/// use onnxdsl::{Model, SaveOptions};
///
/// Model::load("in.onnx")?.save_with("out.onnx", SaveOptions::new().external_data(true))?;
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SaveOptions {
    external_data: ExternalData,
    data_file: Option<String>,
}

impl SaveOptions {
    /// The options of [`Model::save`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether tensors of 1 KiB or more go to a data file even if the model would fit in one file.
    pub fn external_data(mut self, always: bool) -> Self {
        self.external_data = if always { ExternalData::Always } else { ExternalData::IfNeeded };
        self
    }

    /// Puts the tensors of 1 KiB or more into a data file with this name, beside the model.
    ///
    /// A file of that name is replaced, unless another model in the folder reads it. Whenever the save
    /// ends, the model on the disk reads its own weights.
    ///
    /// ```no_run
    /// use onnxdsl::{Model, SaveOptions};
    ///
    /// Model::load("in.onnx")?.save_with("model.onnx", SaveOptions::new().data_file("model.onnx_data"))?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn data_file(mut self, name: impl Into<String>) -> Self {
        self.data_file = Some(name.into());
        self
    }
}

impl Model {
    /// Writes a `.onnx` file. Near protobuf's limit of 2 GiB, the large tensors go to a data file
    /// beside it, named `<file name>.<digest>.data`. A path that ends in `.onnxtxt` gets ONNX's
    /// textual syntax instead, with every weight in full.
    ///
    /// If the save fails or is killed, a model that was there stays as it was, with its data. A
    /// model may be saved over the files that it was loaded from.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, SaveOptions::new())
    }

    /// Like [`save`](Self::save), with options.
    pub fn save_with(&self, path: impl AsRef<Path>, options: SaveOptions) -> Result<()> {
        match &options.data_file {
            Some(name) => file::save_model_with_data_file(self.ir(), path.as_ref(), name),
            None => file::save_model_with(self.ir(), path.as_ref(), options.external_data),
        }
    }
}

/// Removes the temporary files of the saves that are under way in any thread, and then calls `end`.
///
/// This is for a program that is about to end, as after Ctrl-C. No save can start or finish until
/// `end` returns, and the abandoned ones then fail. The files that they were to replace stay as
/// they are. Call it from an ordinary thread, not from a signal handler.
///
/// ```no_run
/// onnxdsl::abandon_saves(|| std::process::exit(130))
/// ```
pub fn abandon_saves<R>(end: impl FnOnce() -> R) -> R {
    file::abandon_writes(end)
}
