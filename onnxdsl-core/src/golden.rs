//! Compares a model with a golden file, or rewrites that file.

use std::fs;
use std::path::Path;

use crate::compare::{Difference, compare_models};
use crate::ir::Model;
use crate::{Context, Result, bail, file, text};

const REMEDY: &str = "run with ONNXDSL_UPDATE=1";

/// Fails unless the file at `path` holds `model`. With `update`, makes it so instead.
///
/// A `.onnxtxt` file is compared with [`text::print_golden`], and a `.onnx` file by
/// [`compare_models`]. A file that matches is never touched.
pub fn check(model: &Model, path: &Path, update: bool) -> Result<()> {
    let (format, shown) = (Format::of(path)?, path.display());
    let exists = path.try_exists().context(|| &shown)?;
    match exists.then(|| format.compare(model, path)) {
        Some(Ok(None)) => Ok(()),
        _ if update => format.write(model, path),
        None => bail!(NotFound, "the golden file {shown} does not exist; {REMEDY} to write it"),
        Some(Err(error)) => {
            Err(error.reworded(format!("{}; {REMEDY} to rewrite the golden file", error.message())))
        }
        Some(Ok(Some(difference))) => bail!(
            "the model differs from the golden file {shown}\n\
             --- golden file\n+++ model\n{difference}\n\
             If the change is intended, {REMEDY} to rewrite the file."
        ),
    }
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    Binary,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("onnxtxt") => Ok(Self::Text),
            Some("onnx") => Ok(Self::Binary),
            _ => bail!("the golden file {} must end in .onnxtxt or .onnx", path.display()),
        }
    }

    fn compare(self, model: &Model, path: &Path) -> Result<Option<Difference>> {
        Ok(match self {
            Self::Text => {
                let golden = fs::read_to_string(path).context(|| path.display())?;
                Difference::of_texts(normalized(&golden), normalized(&text::print_golden(model)))
            }
            Self::Binary => compare_models(&file::load_model(path)?, model),
        })
    }

    fn write(self, model: &Model, path: &Path) -> Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).context(|| folder.display())?;
        }
        match self {
            Self::Text => file::write_atomically(path, |out| {
                Ok(out.write_all(text::print_golden(model).as_bytes())?)
            }),
            Self::Binary => file::save_model(model, path),
        }
    }
}

/// Removes what editors, checkouts and releases change.
fn normalized(text: &str) -> String {
    let mut lines: Vec<&str> = text.trim_start_matches('\u{feff}').trim_end().lines().collect();
    // A later line that looks the same lies inside a string.
    let is_field = |line: &str, key| line.trim_start().starts_with(key);
    let mut header = lines.iter().take_while(|line| **line != ">" && !is_field(line, "doc_string"));
    if let Some(position) = header.position(|line| is_field(line, "producer_version:")) {
        let was_last = !lines.remove(position).ends_with(',');
        if let Some(previous) = lines[..position].last_mut().filter(|_| was_last) {
            *previous = previous.trim_end_matches(',');
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{model, node};

    fn applying(op: &str) -> Model {
        model([node(&format!("y = {op} x"))])
    }

    fn failure(model: &Model, path: &Path) -> String {
        check(model, path, false).unwrap_err().to_string()
    }

    #[test]
    fn only_an_update_writes_the_file() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["new/a.onnxtxt", "newer/a.onnx"] {
            let path = folder.path().join(name);
            let message = failure(&applying("Neg"), &path);
            assert!(message.contains("does not exist") && message.contains(REMEDY), "{message}");
            check(&applying("Neg"), &path, true).unwrap();

            let message = failure(&applying("Abs"), &path);
            assert!(message.contains("\n-  y = Neg (x)\n+  y = Abs (x)\n"), "{message}");
            assert!(message.contains(REMEDY), "{message}");
            check(&applying("Neg"), &path, false).unwrap();

            fs::write(&path, b"\xff").unwrap();
            assert!(failure(&applying("Abs"), &path).contains(REMEDY));
            check(&applying("Abs"), &path, true).unwrap();
            check(&applying("Abs"), &path, false).unwrap();
        }
    }

    #[test]
    fn what_editors_and_releases_change_is_accepted_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.onnxtxt");
        for doc in ["", "Two\nlines"] {
            let mut model = applying("Neg");
            model.notes.doc = doc.into();
            model.producer_version = "0.1".into();
            let golden = format!("\u{feff}{} \n\n", text::print(&model)).replace('\n', "\r\n");
            fs::write(&path, &golden).unwrap();
            model.producer_version = "0.2".into();
            check(&model, &path, false).unwrap();
            check(&model, &path, true).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), golden);
        }
    }

    #[test]
    fn other_extensions_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.txt");
        assert!(check(&applying("Neg"), &path, true).unwrap_err().message().contains(".onnxtxt"));
        assert!(!path.exists());
    }
}
