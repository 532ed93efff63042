//! A folder in which the command runs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Folder {
    /// Holds `NAME.onnxtxt` for each name, opset and graph.
    pub(crate) fn with(models: &[(&str, i64, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, opset, graph) in models {
            let text = format!("<ir_version: 14, opset_import: [\"\": {opset}]>\n{graph}");
            fs::write(folder.path(&format!("{name}.onnxtxt")), text).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_onnxdsl"));
        command.current_dir(&self.0).env_remove("CLICOLOR_FORCE").args(arguments.split(' '));
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Done {
        let done = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done { status: done.status.code().unwrap(), out: text(done.stdout), err: text(done.stderr) }
    }
}

impl Done {
    /// Looks in both streams.
    #[track_caller]
    pub(crate) fn expect(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, status, "{self:?}");
        for word in words {
            let is_there = self.out.contains(word) || self.err.contains(word);
            assert!(is_there, "{word:?} is missing from {self:?}");
        }
    }
}
