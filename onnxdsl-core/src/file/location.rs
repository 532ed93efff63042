//! Finds the files that a model or an index names, without leaving its folder.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::folder_of;
use crate::{Result, ensure};

/// The real path of a data file, which is looked for beside `model` as given, not its target.
///
/// Links may lead anywhere in that folder, beside the target of a `model` that is itself a link,
/// and to the blobs of a Hugging Face cache that holds the folder.
pub(super) fn resolve_beside(model: &Path, location: &str) -> Result<PathBuf> {
    ensure!(!location.is_empty(), "no location is given");
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(
        Path::new(location).components().all(descends),
        "a location must stay in the model's folder, so it cannot be absolute or hold `..`"
    );
    let folder = folder_of(model).canonicalize()?;
    let real = folder.join(location).canonicalize()?;
    ensure!(
        real.starts_with(&folder)
            || real.parent() == model.canonicalize()?.parent()
            || is_cached_blob(&real, &folder),
        "it is a link that leaves the model's folder"
    );
    // Opening a pipe would wait for ever.
    ensure!(fs::metadata(&real)?.is_file(), Io, "it is not a regular file");
    Ok(real)
}

/// `CACHE/REPOSITORY/snapshots/..` links into `CACHE/REPOSITORY/blobs`, and that may link on into
/// `CACHE/blobs`, which repositories share.
fn is_cached_blob(real: &Path, folder: &Path) -> bool {
    let snapshots = folder.ancestors().filter(|ancestor| ancestor.ends_with("snapshots"));
    snapshots.filter_map(Path::parent).any(|repository| {
        let shared = repository.with_file_name("blobs");
        real.starts_with(repository.join("blobs"))
            || real.starts_with(&shared) && shared.join(".huggingface-shared-blobs").is_file()
    })
}
