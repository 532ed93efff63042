//! `onnxdsl draw`, as a user runs it.

use std::fs;
use std::process::Command;

const MODEL: &str = r#"<ir_version: 10, opset_import: ["": 21]>
g (float[n,3] x) => (y) { y = Transpose (x) }"#;

/// The picture, or the error message.
fn draw(model: &str, out: &str) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.onnxtxt"), model).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_onnxdsl"));
    command.current_dir(&folder).args(["draw", "model.onnxtxt", "--out", out]);
    let output = command.output().unwrap();
    let picture = fs::read_to_string(folder.path().join(out));
    assert_eq!(output.status.success(), picture.is_ok());
    picture.map_err(|_| String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_extension_chooses_the_format() {
    for (out, start) in [("g.svg", "<svg "), ("g.DOT", "digraph ")] {
        let picture = draw(MODEL, out).unwrap();
        assert!(picture.starts_with(start) && picture.contains("float[3, n]"), "{picture}");
    }
    let error = draw(MODEL, "g.png").unwrap_err();
    assert_eq!(error, "error: cannot write `g.png`: it must end in .svg or .dot\n");
}

#[test]
fn a_mistake_in_a_text_is_reported_at_its_place() {
    let error = draw(&MODEL.replace("=>", "->"), "g.svg").unwrap_err();
    assert!(error.contains("`model.onnxtxt`: line 2, column 18: expected `=>`"), "{error}");
}
