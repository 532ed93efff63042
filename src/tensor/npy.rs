//! Tensors in NumPy's `.npy` files.

use std::path::Path;

use onnxdsl_core::Context;
use onnxdsl_core::file::numpy::npy;

use super::Tensor;
use crate::{Element, Result};

impl<T: Element> Tensor<T> {
    /// Reads a file from `numpy.save`, in either byte order and either layout.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is damaged, or its elements are not `T`. Arrays of Python
    /// objects, records and dates are refused.
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::checked(npy::load(path)?.into())
            .context(|| format!("cannot load `{}`", path.display()))
    }

    /// Writes a file for `numpy.load`.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("x.npy");
    /// let x = tensor![[1_i64, 2], [3, 4]];
    /// x.save_npy(&path)?;
    /// assert_eq!(Tensor::<i64>::load_npy(&path)?, x);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or NumPy lacks the element type, as it does `bf16`. An older
    /// file then stays as it was.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        npy::save(self.array()?, path.as_ref())
    }
}
