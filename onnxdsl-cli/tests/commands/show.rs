//! `onnxdsl show`, and the terminal handling that all commands share.

use onnxdsl::prelude::*;

use crate::support::Folder;

const SCALED: &str = "scaled (float[n,3] x) => (float[n,3] y) <float[3] w = {1, 2, 3}> {
    two = Constant <value = float {2}> ()
    a = Mul (x, w)
    y = Mul (a, two)
}";

#[test]
fn it_lists_the_interface_operators_and_weights() {
    let folder = Folder::with(&[("m", 21, SCALED)]);
    let expected = "\
Model
  name        scaled
  IR version  14
  opsets      ai.onnx 21
Inputs
  x  float[n, 3]
Outputs
  y  float[n, 3]
Nodes: 3
  Mul       2
  Constant  1
Weights: 2, with 4 elements in 16 B
  w    float[3], 12 B
  two  float[], 4 B
";
    assert_eq!(folder.run("show m.onnxtxt --brief").out, expected);
    folder.run("show m.onnxtxt").expect(0, &[expected, "Graph\n", "y = Mul (a, two)"]);
    let json = [
        r#""opsets":{"ai.onnx":21},"inputs":[{"name":"x","type":"float[n, 3]"}]"#,
        r#""operators":{"Mul":2,"Constant":1},"weight_bytes":16"#,
        r#"{"name":"w","dtype":"float","dims":[3],"bytes":12}"#,
    ];
    folder.run("show m.onnxtxt --json").expect(0, &json);
    folder.run("show absent.onnx").expect(2, &["error: cannot load `absent.onnx`"]);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let folder = Folder::with(&[("other", 21, SCALED)]);
    let export = Export::new("g\u{1b}[2J", |graph| {
        let x = graph.input::<f64>("x\u{9b}\u{202e}\r", shape![n]);
        graph.output("y\u{7}", op::tan(x));
    });
    export.source_locations(true).save(folder.path("m.onnx")).unwrap();
    for arguments in ["show m.onnx", "show m.onnx --json", "diff m.onnx other.onnxtxt"] {
        // Forced colour turns off the filter that would hide a stray escape.
        let out = folder.command(arguments).env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
        let out = String::from_utf8(out).unwrap();
        assert!(out.contains("202e") && !out.contains("\u{1b}[2J"), "{out}");
        assert!(!out.contains(['\u{9b}', '\u{202e}', '\r', '\u{7}']), "{out}");
    }
    folder.run("show m.onnx").expect(0, &[&format!("Source lines\n  Tan_0  {}:", file!())]);
    folder.run("check m.onnx").expect(0, &[&format!("node `Tan_0` from {}:", file!())]);
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let folder = Folder::with(&[("m", 21, SCALED)]);
    let is_coloured = |settings: &[&str]| {
        let mut command = folder.command("check m.onnxtxt");
        command.env_remove("NO_COLOR").envs(settings.iter().map(|name| (name, "1")));
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_verdict() {
    let folder = Folder::with(&[("m", 21, SCALED), ("old", 13, SCALED)]);
    for (arguments, status) in [("show m.onnxtxt", 0), ("diff m.onnxtxt old.onnxtxt", 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let done = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((done.status.code(), &*done.stderr), (Some(status), &[][..]));
    }
}
