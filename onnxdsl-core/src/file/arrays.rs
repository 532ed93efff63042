//! What the formats for weights and arrays have in common.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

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

pub(super) fn map_file(path: &Path) -> Result<SharedBytes> {
    // Opening a pipe would wait for ever.
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    // SAFETY: the mapping is read-only, and this library replaces files, never rewrites them.
    // That no other program does is a documented condition of loading.
    Ok(Arc::new(unsafe { memmap2::Mmap::map(&File::open(path)?)? }))
}

/// The real path of the file that `index` names. Links stay in its folder or in its target's.
pub(super) fn resolve_beside(index: &Path, location: &str) -> Result<PathBuf> {
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(
        Path::new(location).components().all(descends),
        "a location must stay in the model's folder, so it cannot be absolute or hold `..`"
    );
    let folder = index.with_file_name(".").canonicalize()?;
    let real = folder.join(location).canonicalize()?;
    ensure!(
        real.starts_with(&folder) || real.parent() == index.canonicalize()?.parent(),
        "it is a link that leaves the model's folder"
    );
    Ok(real)
}
