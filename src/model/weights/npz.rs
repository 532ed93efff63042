//! Weights in NumPy's archives.

use std::path::Path;

use onnxdsl_core::file::numpy::npz::{self, Compression};

use super::Weights;
use crate::Result;

/// These need the cargo feature `npz`.
impl Weights {
    /// Reads the arrays of a file from `numpy.savez` or `numpy.savez_compressed` into memory.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::load_npy`](crate::Tensor::load_npy), and if the archive would unpack to
    /// over 512 MiB and over 100 times its size.
    pub fn load_npz(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(npz::load, path.as_ref())
    }

    /// Writes the tensors that [`names`](Self::names) lists, as `numpy.savez` does.
    ///
    /// # Errors
    ///
    /// As for [`Tensor::save_npy`](crate::Tensor::save_npy), and for a name such as `../x`, which
    /// an archive cannot keep.
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<()> {
        npz::save(&self.to_arrays(), Compression::Stored, path.as_ref())
    }

    /// Like [`save_npz`](Self::save_npz), as `numpy.savez_compressed` does it.
    ///
    /// # Errors
    ///
    /// As for `save_npz`.
    pub fn save_npz_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        npz::save(&self.to_arrays(), Compression::Deflated, path.as_ref())
    }
}
