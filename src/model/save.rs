//! Writing a model to files.

use std::path::Path;

use onnxdsl_core::file::{self, ExternalData};

use crate::{Model, Result};

/// Options for [`Model::save_with`], which can put the weights in a separate data file.
///
/// ONNX calls such weights external data. A model and its data file must stay in the same folder.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::SaveOptions;
///
/// // This model has one weight, of 32 by 8 floats.
/// let model = Model::load("examples/files/dense.onnxtxt")?;
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// model.save_with("dense.onnx", SaveOptions::new().data_file("dense.data"))?;
/// assert_eq!(std::fs::metadata("dense.data")?.len(), 32 * 8 * 4);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SaveOptions {
    external_data: ExternalData,
    data_file: Option<String>,
}

impl SaveOptions {
    /// Makes the default options, with which only a model of nearly 2 GiB or more gets a data file.
    ///
    /// ```
    /// use onnxdsl::SaveOptions;
    ///
    /// assert_eq!(SaveOptions::new(), SaveOptions::new().external_data(false));
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether tensors of 1 KiB or more go to a data file even if the model would fit in one
    /// file. The default is `false`.
    ///
    /// The data file lies beside the model and is named `<file name>.<digest>.data`, where the
    /// digest is a hash of its contents.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::SaveOptions;
    ///
    /// // This model has a weight of 1 KiB.
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// model.save_with("dense.onnx", SaveOptions::new().external_data(true))?;
    /// assert_eq!(std::fs::read_dir(".")?.count(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("save_as_external_data", "convert_model_to_external_data"))]
    pub fn external_data(mut self, always: bool) -> Self {
        self.external_data = if always { ExternalData::Always } else { ExternalData::IfNeeded };
        self
    }

    /// Puts the tensors of 1 KiB or more into a data file with this name, beside the model.
    ///
    /// The name must be a plain file name, with no folder. The save replaces a file of that name,
    /// but fails if that would change the weights of another model in the folder. Even if the save
    /// is killed halfway, the model on the disk has the right weights.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::SaveOptions;
    ///
    /// // This model has one weight, of 32 by 8 floats.
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// model.save_with("model.onnx", SaveOptions::new().data_file("model.onnx_data"))?;
    /// assert_eq!(std::fs::metadata("model.onnx_data")?.len(), 32 * 8 * 4);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("location"))]
    pub fn data_file(mut self, name: impl Into<String>) -> Self {
        self.data_file = Some(name.into());
        self
    }
}

impl Model {
    /// Writes the model to a `.onnx` file.
    ///
    /// If the path ends in `.onnxtxt`, the file gets ONNX's textual syntax instead, with every
    /// weight in full.
    ///
    /// A `.onnx` file cannot hold 2 GiB. If the model comes near that size, its large tensors go to
    /// a data file beside it, named `<file name>.<digest>.data`.
    ///
    /// If the save fails or is killed, a model that was at the path stays as it was, with its data.
    /// You may save a model over the files that it was loaded from.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// model.save("negate.onnx")?;
    /// assert_eq!(Model::load("negate.onnx")?.graph().name(), "negate");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the folder does not exist, or if a file cannot be written. Also fails if the model
    /// is too large for the format, as a text of 2 GiB or more is, or if its subgraphs or types are
    /// nested too deeply.
    #[doc(alias("save_model"))]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, SaveOptions::new())
    }

    /// Writes the model as [`save`](Self::save) does, with options for a separate data file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::SaveOptions;
    ///
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// model.save_with("dense.onnx", SaveOptions::new().external_data(true))?;
    /// assert!(Model::load("dense.onnx")?.diff(&model).is_none());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`save`](Self::save), and if the options ask for a data file for
    /// a model that is saved as text. Also fails if the name of the data file has a folder in it,
    /// is the name of the model itself, or belongs to the weights of another model in the folder.
    pub fn save_with(&self, path: impl AsRef<Path>, options: SaveOptions) -> Result<()> {
        match &options.data_file {
            Some(name) => file::save_model_with_data_file(self.ir(), path.as_ref(), name),
            None => file::save_model_with(self.ir(), path.as_ref(), options.external_data),
        }
    }
}

/// Removes the temporary files of the saves that are under way in any thread, and then calls `end`.
///
/// This is for a program that is about to end, for example after Ctrl-C. Such a program passes
/// `|| std::process::exit(130)` as `end`. Call this function from an ordinary thread, not from a
/// signal handler.
///
/// No save can start or finish until `end` returns, so `end` itself must not save anything. The
/// abandoned saves then fail, and the files that they were to replace stay as they are. The
/// function returns what `end` returns.
///
/// ```
/// let exit_status = onnxdsl::abandon_saves(|| 130);
/// assert_eq!(exit_status, 130);
/// ```
pub fn abandon_saves<R>(end: impl FnOnce() -> R) -> R {
    file::abandon_writes(end)
}
