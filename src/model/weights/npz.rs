//! Weights in NumPy's archives.

use std::path::Path;

use onnxdsl_core::file::numpy::npz::{self, Compression};

use super::Weights;
use crate::Result;

/// The methods for NumPy's `.npz` archives, which need the cargo feature `npz`.
impl Weights {
    /// Reads the arrays of a `.npz` archive into memory, as `numpy.load` does.
    ///
    /// The archive may come from `numpy.savez` or from `numpy.savez_compressed`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut stored = Weights::new();
    /// stored.insert("bias", &tensor![0.5_f32])?;
    /// stored.save_npz("model.npz")?;
    /// assert_eq!(Weights::load_npz("model.npz")?.get::<f32>("bias")?, tensor![0.5]);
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
    /// - `Unsupported` if an array has an element type that ONNX lacks, such as Python objects.
    /// - `LimitExceeded` if the archive would unpack to more than 512 MiB and to more than 100
    ///   times its size.
    pub fn load_npz(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(npz::load, path.as_ref())
    }

    /// Writes the tensors to an uncompressed `.npz` archive, as `numpy.savez` does.
    ///
    /// The arrays get the names that [`names`](Self::names) lists.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &tensor![0.5_f32])?;
    /// weights.save_npz("model.npz")?;
    /// assert!(Weights::load_npz("model.npz")?.names().eq(["bias"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be written, or if NumPy lacks the element type of a tensor, as it
    /// does for `bf16`. Also fails for a name that an archive cannot hold, such as `../x`.
    #[doc(alias("savez"))]
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        npz::save(&self.to_arrays(), Compression::Stored, path.as_ref())
    }

    /// Writes the tensors to a compressed `.npz` archive, as `numpy.savez_compressed` does.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// let mut weights = Weights::new();
    /// weights.insert("bias", &Tensor::<f32>::zeros([1000]))?; // 4,000 bytes
    /// weights.save_npz_compressed("model.npz")?;
    /// assert!(std::fs::metadata("model.npz")?.len() < 1000);
    /// assert_eq!(Weights::load_npz("model.npz")?, weights);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`save_npz`](Self::save_npz).
    #[doc(alias("savez_compressed"))]
    pub fn save_npz_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        npz::save(&self.to_arrays(), Compression::Deflated, path.as_ref())
    }
}
