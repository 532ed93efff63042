//! A model's inputs and outputs in files.

use std::fs;
use std::path::Path;

use onnxdsl_core::Context;
use onnxdsl_core::file::{self, numpy::npy};

use crate::{Outputs, Result, Value, ValueInfo};

impl ValueInfo<'_> {
    /// Reads a value for this input or output: from ONNX's wire format if the path ends in `.pb`,
    /// or else from a `.npy` file.
    ///
    /// A `.pb` file does not say whether it holds a tensor, a sequence, an optional or a map, so
    /// the declared type decides. Element types and shapes are checked when the model runs.
    ///
    /// ```no_run
    /// let model = onnxdsl::Model::load("model.onnx")?;
    /// let input = model.graph().inputs().next().expect("the model has an input");
    /// let y: onnxdsl::Value = model.run(input.load_value("input_0.pb")?)?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn load_value(self, path: impl AsRef<Path>) -> Result<Value> {
        let path = path.as_ref();
        match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pb")) {
            true => file::load_value(path, &self.0.ty).map(Value::of),
            false => npy::load(path).map(Value::of),
        }
    }
}

impl Outputs {
    /// Writes the K-th output to `output_K.pb` in `folder`, which is made if it is missing.
    ///
    /// ```no_run
    /// use onnxdsl::prelude::*;
    ///
    /// Model::load("model.onnx")?.run_named(&[("x", &tensor![1.0_f32])])?.save("results")?;
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a file in the way holds another value and is not as onnxdsl writes it. Nothing is written
    /// then. Also if a write fails.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let path_of = |position| folder.join(format!("output_{position}.pb"));
        let mut outputs = self.0.iter().enumerate();
        for (position, (_, handle)) in outputs.clone() {
            file::check_value_replaceable(&path_of(position), Some(handle.data()?))?;
        }
        fs::create_dir_all(folder).context(|| format!("cannot make `{}`", folder.display()))?;
        outputs.try_for_each(|(at, (name, it))| file::save_value(it.data()?, name, &path_of(at)))
    }
}
