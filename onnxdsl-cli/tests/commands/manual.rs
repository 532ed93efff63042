//! The commands in `docs/editing.md` print what the page shows.

use std::fs;

use crate::support::Folder;

#[test]
fn the_page_on_editing_shows_what_its_commands_print() {
    let (root, folder) = (concat!(env!("CARGO_MANIFEST_DIR"), "/.."), Folder::with(&[]));
    for entry in fs::read_dir(format!("{root}/examples/files")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    let page = fs::read_to_string(format!("{root}/docs/editing.md")).unwrap();
    let calls: Vec<_> = page.split("$ onnxdsl ").skip(1).collect();
    assert!(!calls.is_empty());
    for call in calls {
        let (arguments, shown) = call.split("```").next().unwrap().split_once('\n').unwrap();
        let done = folder.run(arguments);
        assert_eq!(done.out + &done.err, shown, "{arguments}");
    }
}
