//! What the formats for weights and arrays have in common.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::contents::{Access, Contents};
use crate::array::SharedBytes;
use crate::{Array, Name, Result, ensure};

/// The content of a safetensors or `.npz` file.
pub type NamedArrays = BTreeMap<Name, Array>;

pub(super) fn check_has_content(start: &[u8]) -> Result<()> {
    ensure!(!start.is_empty(), "it is empty");
    ensure!(
        !start.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
    );
    Ok(())
}

pub(super) fn file_bytes(path: &Path, access: Access) -> Result<SharedBytes> {
    // Opening a pipe would wait for ever.
    ensure!(fs::metadata(path)?.is_file(), Io, "it is not a regular file");
    Ok(Arc::new(Contents::of(path, u64::MAX, access)?))
}
