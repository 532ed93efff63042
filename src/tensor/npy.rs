//! Tensors in NumPy's `.npy` files.

use std::path::Path;

use onnxdsl_core::Context;
use onnxdsl_core::file::numpy::npy;

use super::Tensor;
use crate::{Element, Result};

impl<T: Element> Tensor<T> {
    /// Reads a tensor from a `.npy` file, as `numpy.save` writes it.
    ///
    /// The file may have either byte order, and may be in C order or Fortran order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// tensor![1.5_f32, 2.5].save_npy("x.npy")?;
    /// assert_eq!(Tensor::<f32>::load_npy("x.npy")?, tensor![1.5, 2.5]);
    /// assert!(Tensor::<f64>::load_npy("x.npy").is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read or is damaged, or if its element type is not `T`. Arrays of
    /// Python objects, records and dates are refused.
    #[doc(alias = "load")]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::checked(npy::load(path)?.into())
            .context(|| format!("cannot load `{}`", path.display()))
    }

    /// Writes the tensor to a `.npy` file, which `numpy.load` reads.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let x = tensor![[1_i64, 2], [3, 4]];
    /// x.save_npy("x.npy")?;
    /// assert_eq!(Tensor::<i64>::load_npy("x.npy")?, x);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written, if the tensor is a [graph
    /// value](Tensor#data-and-graph-values), or if NumPy lacks the element type, as it lacks
    /// `bf16`. An existing file then stays as it was.
    #[doc(alias = "save")]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        npy::save(self.array()?, path.as_ref())
    }
}
