//! Replacing a file in one step.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Context, Result, ensure};

/// Lets `write` fill a new file beside `path`, then renames that to `path`.
///
/// Whether `write` fails or the process dies, `path` holds its old content or all of the new. It
/// keeps its permissions. A symbolic link is replaced, not followed, so a shared cache behind it
/// is safe.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let replace = || {
        let (draft, file) = Draft::beside(path)?;
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()?;
        drop(out);
        draft.rename_to(path)
    };
    replace().context(|| format!("cannot write `{}`", path.display()))
}

/// A temporary file, which is removed unless it gets its final name.
struct Draft {
    path: PathBuf,
    renamed: bool,
}

impl Draft {
    fn beside(target: &Path) -> Result<(Self, File)> {
        let old = fs::metadata(target).ok();
        ensure!(old.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
        ensure!(target.file_name().is_some(), "the path names no file");
        let (path, file) = create_unique(target)?;
        let draft = Self { path, renamed: false };
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok((draft, file))
    }

    fn rename_to(mut self, target: &Path) -> Result<()> {
        fs::rename(&self.path, target)?;
        self.renamed = true;
        Ok(())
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
