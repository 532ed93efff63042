//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::folder_of;
use crate::{Context, Result, ensure};

/// Waiting for the disk takes longer than making a smaller file again.
const SYNC_FROM_BYTES: u64 = 16 << 20;

const PIECE_BYTES: usize = 8 << 20;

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

/// The files of this process that are not part of a finished write. Each enters and leaves the list
/// in one step with its making, renaming or removal.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the files of the writes that are under way, and then calls `end`. Until that returns, no
/// write can start or finish.
pub fn abandon_writes<R>(end: impl FnOnce() -> R) -> R {
    let mut unfinished = unfinished();
    unfinished.drain(..).for_each(|path| _ = fs::remove_file(path));
    end()
}

/// A temporary file, which is removed unless it gets its final name.
pub(super) struct Draft {
    path: PathBuf,
    file: File,
}

impl Draft {
    /// A complete file with the folder and permissions of `target`.
    pub(super) fn beside(
        target: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Self> {
        let old = fs::metadata(target).ok();
        ensure!(old.as_ref().is_none_or(fs::Metadata::is_file), Io, "it is not a regular file");
        ensure!(target.file_name().is_some(), "the path names no file");
        let (path, file) = create_unique(target)?;
        let draft = Self { path, file };
        if let Some(old) = old {
            draft.file.set_permissions(old.permissions())?;
        }
        let mut out = BufWriter::new(InPieces(&draft.file));
        write(&mut out)?;
        out.flush()?;
        drop(out);
        Ok(draft)
    }

    /// The same content under a second temporary name. It is a copy where there are no hard links.
    pub(super) fn twin(&self) -> Result<Self> {
        let (path, file) = create_unique(&self.path)?;
        let mut twin = Self { path, file };
        let _unfinished = unfinished();
        fs::remove_file(&twin.path)?;
        fs::hard_link(&self.path, &twin.path)
            .or_else(|_| fs::copy(&self.path, &twin.path).map(drop))?;
        twin.file = File::options().write(true).open(&twin.path)?;
        Ok(twin)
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

    pub(super) fn rename_to(self, target: &Path) -> Result<()> {
        self.finish_with(target, None)
    }

    /// Gives it a name that no file has, but leaves it to be removed unless another draft
    /// [finishes with](Self::finish_with) it.
    pub(super) fn move_to(&mut self, target: &Path) -> Result<()> {
        let mut unfinished = unfinished();
        fs::rename(&self.path, target)?;
        unfinished.retain(|path| *path != self.path);
        unfinished.push(target.into());
        self.path = target.into();
        Ok(())
    }

    /// Renames it. From then on `companion` stays too.
    pub(super) fn finish_with(&self, target: &Path, companion: Option<&Self>) -> Result<()> {
        let mut unfinished = unfinished();
        fs::rename(&self.path, target)?;
        unfinished.retain(|path| *path != self.path && companion.is_none_or(|it| *path != it.path));
        Ok(())
    }
}

/// Keeps each write short, since a file cannot be removed while one is under way.
struct InPieces<'a>(&'a File);

impl Write for InPieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(&bytes[..bytes.len().min(PIECE_BYTES)])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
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
        let mut unfinished = unfinished();
        if let Some(position) = unfinished.iter().position(|path| *path == self.path) {
            // The error that led here is the one worth reporting.
            let _ = fs::remove_file(unfinished.swap_remove(position));
        }
    }
}

fn create_unique(sibling: &Path) -> io::Result<(PathBuf, File)> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let mut unfinished = unfinished();
    loop {
        let count = COUNTER.fetch_add(1, Ordering::Relaxed);
        let path = sibling.with_file_name(format!(".onnxdsl-{}-{count}.tmp", std::process::id()));
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => {
                let file = created?;
                unfinished.push(path.clone());
                return Ok((path, file));
            }
        }
    }
}
