//! Saves a script with its weights, and never over weights that are someone else's.

use std::fs;
use std::path::{Path, PathBuf};

use onnxdsl_core::file::{check_replaceable, holds, write_atomically};
use onnxdsl_core::to_rust::MARK;
use onnxdsl_core::{Context, ensure};

use super::RustScript;
use crate::{Result, Weights};

const WEIGHTS_NOTE: &str = "// Its weights are in";
const WEIGHTS_EXTENSION: &str = "safetensors";

impl RustScript {
    /// Writes the source to `path`, and the weights, if there are any, to a file beside it.
    ///
    /// The file of weights has the same name with the extension `safetensors`, and a comment in the
    /// source names it. The result is the path of that file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// // This model has a large constant.
    /// let script = Model::load("examples/files/dense.onnxtxt")?.to_rust()?;
    /// # let folder = tempfile::tempdir()?;
    /// # std::env::set_current_dir(&folder)?;
    /// assert_eq!(script.save("dense.rs")?, Some("dense.safetensors".into()));
    /// assert!(std::fs::read_to_string("dense.rs")?.contains("pub fn dense("));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails, and writes nothing, if `path` ends in `.safetensors` or if the save would replace
    /// other weights. It does replace the weights of an earlier save, if the source at `path` still
    /// names them.
    ///
    /// Also fails if a file cannot be written. No file is left half written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<Option<PathBuf>> {
        let path = path.as_ref();
        let cannot_write = || format!("cannot write `{}`", path.display());
        ensure!(
            !path.extension().is_some_and(|it| it.eq_ignore_ascii_case(WEIGHTS_EXTENSION)),
            "{}: that name is for the weights; end it in `.rs`",
            cannot_write()
        );
        let Some(weights) = &self.weights else {
            write_atomically(path, |out| Ok(out.write_all(self.source.as_bytes())?))?;
            return Ok(None);
        };

        let weights_path = path.with_extension(WEIGHTS_EXTENSION);
        let is_saved = holds(&weights_path, |out| weights.write_safetensors(out));
        let what = "from an earlier `to-rust` to that path";
        check_replaceable(&weights_path, what, || is_saved || belongs_to(&weights_path, path))
            .context(cannot_write)?;

        // The first blank line ends the opening comment.
        let source = self.source.replacen("\n\n", &format!("\n{}\n\n", note_on(&weights_path)), 1);
        // The weights are saved once the source is a complete draft, so a failure changes neither.
        write_atomically(path, |out| {
            out.write_all(source.as_bytes())?;
            out.flush()?;
            if is_saved { Ok(()) } else { weights.save(&weights_path) }
        })?;
        Ok(Some(weights_path))
    }
}

fn note_on(weights: &Path) -> String {
    let name = weights.file_name().unwrap_or_default().to_string_lossy();
    format!("{WEIGHTS_NOTE} `{}`.", name.escape_debug())
}

/// Whether one save wrote both files.
fn belongs_to(weights: &Path, source: &Path) -> bool {
    // A save makes no links, and a linked source speaks of the weights beside its target.
    let is_plain = |path| fs::symlink_metadata(path).is_ok_and(|found| found.is_file());
    is_plain(weights)
        && is_plain(source)
        && fs::read_to_string(source).is_ok_and(|source| claims(&source, weights))
}

fn claims(source: &str, weights: &Path) -> bool {
    let lines = source.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut opening = lines.take_while(|line| line.is_empty() || line.starts_with("//"));
    if !opening.any(|line| line.starts_with(MARK)) {
        return false;
    }
    match opening.find(|line| line.starts_with(WEIGHTS_NOTE)) {
        Some(note) => note == note_on(weights),
        // Version 0.1.0 wrote no note. Its sources name each tensor of the file instead.
        None => Weights::load(weights).is_ok_and(|weights| reads_exactly(source, &weights)),
    }
}

/// Whether the `weights.get::<T>("name")` in `source` are those of `weights`, however formatted.
fn reads_exactly(source: &str, weights: &Weights) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let source = squeezed(source);
    let reads: Vec<_> = source.split("weights.get::<").skip(1).collect();
    let is_read = |name: &str| {
        let argument = squeezed(&format!(">({name:?}"));
        reads.iter().any(|read| read.find('>').is_some_and(|at| read[at..].starts_with(&argument)))
    };
    !reads.is_empty() && reads.len() == weights.names().count() && weights.names().all(is_read)
}
