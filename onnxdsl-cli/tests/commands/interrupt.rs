//! Ctrl-C in the middle of a save.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{fs, thread};

use crate::support::Folder;

fn assert_interrupted_cleanly(bytes: u64) {
    // Sparse weights in a data file take no time to load, and long to write.
    let graph = format!(
        r#"g () => (uint8[{bytes}] w) <uint8[{bytes}] w = ["location": "w.data", "length": "{bytes}"]> {{}}"#
    );
    let folder = Folder::with(&[("m", 21, &graph)]);
    fs::File::create(folder.path("w.data")).unwrap().set_len(bytes).unwrap();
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

#[test]
fn an_interrupted_save_with_a_data_file_leaves_no_file() {
    assert_interrupted_cleanly(3_000_000_000);
}

#[test]
fn an_interrupted_save_in_one_file_leaves_no_file() {
    assert_interrupted_cleanly(1_500_000_000);
}
