//! A model's inputs and outputs in files.

use std::fs;
use std::path::Path;

use onnxdsl_core::Context;
use onnxdsl_core::file::{self, numpy::npy};

use crate::{Outputs, Result, Value, ValueInfo};

impl ValueInfo<'_> {
    /// Reads a value for this input or output from a `.pb` or a `.npy` file.
    ///
    /// A path that ends in `.pb` is read in ONNX's own format, and any other path in NumPy's
    /// format. A `.pb` file does not say whether it holds a tensor, a sequence, an optional or a
    /// map, so the declared type decides. The element type and the shape are checked only when the
    /// model runs.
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
    /// tensor![2.0_f32].save_npy("x.npy")?;
    ///
    /// let x = model.graph().inputs().next().unwrap().load_value("x.npy")?;
    /// assert_eq!(model.run::<Tensor<f32>>(x)?, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with one of these [kinds](crate::ErrorKind) of error:
    ///
    /// - `NotFound` if the file does not exist.
    /// - `Io` if the file cannot be read for another reason.
    /// - `InvalidData` if the file is damaged or has another format.
    /// - `Unsupported` if a `.npy` file has an element type that ONNX lacks.
    #[doc(alias("load_tensor"))]
    pub fn load_value(self, path: impl AsRef<Path>) -> Result<Value> {
        let path = path.as_ref();
        match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pb")) {
            true => file::load_value(path, &self.0.ty).map(Value::of),
            false => npy::load(path).map(Value::of),
        }
    }
}

impl Outputs {
    /// Writes each output to a `.pb` file in `folder`, as ONNX's test cases store them.
    ///
    /// The files are called `output_0.pb`, `output_1.pb` and so on. The folder is made if it is
    /// missing.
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
    /// model.run_named(&[("x", &tensor![2.0_f32])])?.save("results")?;
    ///
    /// let saved = onnxdsl::TensorProto::load("results/output_0.pb")?;
    /// assert_eq!(Tensor::<f32>::from_proto(&saved)?, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be made or a file cannot be written. Also fails, and writes
    /// nothing, if one of the files exists, holds another value and does not look as if onnxdsl
    /// wrote it.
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
