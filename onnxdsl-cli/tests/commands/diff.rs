//! `onnxdsl diff`.

use crate::support::Folder;

#[test]
fn the_status_tells_same_from_different_from_unreadable() {
    let graph =
        "g (float[2] x) => (float[2] y) <float w = {1.5}> { inner = Neg (x) y = Mul (inner, w) }";
    let folder = Folder::with(&[
        ("a", 21, graph),
        ("renamed", 21, &graph.replace("inner", "other")),
        ("heavier", 21, &graph.replace("1.5", "2.5")),
        ("added", 21, &graph.replace("Mul", "Add")),
    ]);
    let same = folder.run("diff a.onnxtxt renamed.onnxtxt");
    assert_eq!((same.status, &*same.out), (0, ""));
    let headers = "--- a.onnxtxt\n+++ heavier.onnxtxt\n@@";
    folder.run("diff a.onnxtxt heavier.onnxtxt").expect(1, &[headers, "1.5", "2.5"]);
    folder.run("diff a.onnxtxt added.onnxtxt --json").expect(1, &[r#"{"same":false,"#, "= Add"]);
    folder.run("diff a.onnxtxt absent.onnx").expect(2, &["absent.onnx"]);
}
