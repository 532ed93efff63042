//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::folder_of;
use crate::{Context, Result, ensure};

/// Waiting for the disk takes longer than making a smaller file again.
const SYNC_FROM_BYTES: u64 = 16 << 20;

/// Lets `write` fill a new file beside `path`, then renames that to `path`.
///
/// Whether `write` fails or the process dies, `path` holds its old content or all of the new. It
/// keeps its permissions. A symbolic link is replaced, not followed, so a shared cache behind it
/// is safe.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    Draft::beside(path, write)
        .and_then(|draft| draft.replace(path))
        .context(|| format!("cannot write `{}`", path.display()))
}

/// A temporary file, which is removed unless it gets its final name.
pub(super) struct Draft {
    path: PathBuf,
    file: File,
    renamed: bool,
}

impl Draft {
    /// A complete file with the folder and permissions of `target`.
    pub(super) fn beside(
        target: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Self> {
        let old = fs::metadata(target).ok();
        ensure!(old.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
        ensure!(target.file_name().is_some(), "the path names no file");
        let (path, file) = create_unique(target)?;
        let draft = Self { path, file, renamed: false };
        if let Some(old) = old {
            draft.file.set_permissions(old.permissions())?;
        }
        let mut out = BufWriter::new(&draft.file);
        write(&mut out)?;
        out.flush()?;
        drop(out);
        Ok(draft)
    }

    /// Renames, after waiting for the disk if a power cut could otherwise cost a large file.
    pub(super) fn replace(self, target: &Path) -> Result<()> {
        if fs::metadata(target).is_ok_and(|old| old.len() >= SYNC_FROM_BYTES) {
            self.sync()?;
        }
        self.rename_to(target)
    }

    pub(super) fn sync(&self) -> Result<()> {
        Ok(self.file.sync_all()?)
    }

    pub(super) fn rename_to(mut self, target: &Path) -> Result<()> {
        fs::rename(&self.path, target)?;
        self.renamed = true;
        Ok(())
    }
}

/// Waits until the renames beside `path` are on the disk, where the system can say so.
pub(super) fn sync_folder_of(path: &Path) -> Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder_of(path)).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Ok(())
        }
        outcome => Ok(outcome?),
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.renamed {
            // The error that led here is the one worth reporting.
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn create_unique(sibling: &Path) -> io::Result<(PathBuf, File)> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    loop {
        let count = COUNTER.fetch_add(1, Ordering::Relaxed);
        let path = sibling.with_file_name(format!(".onnxdsl-{}-{count}.tmp", std::process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return Ok((path, created?)),
        }
    }
}
