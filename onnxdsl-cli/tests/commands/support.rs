//! A folder in which the command runs.

use std::collections::BTreeMap;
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

    /// Copies in a file that version 0.1.0 wrote.
    pub(crate) fn copy_released(&self, name: &str, to: &str) {
        let released = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/released/0.1.0");
        fs::copy(PathBuf::from(released).join(name), self.path(to)).unwrap();
    }

    /// Every path at any depth, with its bytes if it is a file.
    pub(crate) fn contents(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut contents, mut pending) = (BTreeMap::new(), vec![self.0.path().to_owned()]);
        while let Some(path) = pending.pop() {
            let entries = fs::read_dir(&path).into_iter().flatten();
            pending.extend(entries.map(|entry| entry.unwrap().path()));
            contents.insert(path.clone(), fs::read(path).ok());
        }
        contents
    }

    /// Expects the status 2, these words, and no change to any file.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, words: &[&str]) {
        let before = self.contents();
        self.run(arguments).expect(2, words);
        assert!(self.contents() == before, "`{arguments}` changed the folder");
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
