//! Ctrl-C in the middle of a save.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{fs, thread};

use crate::support::Folder;

#[test]
fn an_interrupted_save_leaves_no_file() {
    // Sparse weights in a data file take no time to load, and long to write.
    let graph = r#"g () => (uint8[3000000000] w) <uint8[3000000000] w = ["location": "w.data", "length": "3000000000"]> {}"#;
    let folder = Folder::with(&[("m", 21, graph)]);
    fs::File::create(folder.path("w.data")).unwrap().set_len(3_000_000_000).unwrap();
    let file_count = || fs::read_dir(folder.path("")).unwrap().count();

    let mut saving = folder.command("convert m.onnxtxt --opset 18 --out new.onnx").spawn().unwrap();
    while file_count() == 2 {
        assert_eq!(saving.try_wait().unwrap(), None, "it ended before it began to write");
        thread::yield_now();
    }
    let interrupt = format!("kill -INT {}", saving.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!((saving.wait().unwrap().signal(), file_count()), (Some(2), 2));
}
