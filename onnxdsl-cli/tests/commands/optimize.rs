//! `onnxdsl optimize`.

use onnxdsl::prelude::*;

use crate::support::Folder;

#[test]
fn it_writes_the_smaller_model_and_counts_the_nodes() {
    let graph = "g (int32[n] x) => (int32[n] y) { a = Neg (x)  b = Neg (x)  y = Add (a, b) }";
    let folder = Folder::with(&[("m", 11, graph)]);
    folder.run("optimize m.onnxtxt --out new.onnx").expect(0, &["nodes: 3 before, 2 after"]);
    let json = r#"{"nodes_before":2,"nodes_after":2}"#;
    folder.run("optimize new.onnx --out new.onnx --json").expect(0, &[json]);
    let model = Model::load(folder.path("new.onnx")).unwrap();
    assert_eq!(model.run::<Tensor<i32>>(tensor![3]).unwrap(), tensor![-6]);
}

#[test]
fn a_failure_names_the_file_and_writes_nothing() {
    let folder = Folder::with(&[("m", 21, "g (float[2] x) => (float[2] y) { y = Neg (z) }")]);
    let done = folder.run("optimize m.onnxtxt --out new.onnx");
    done.expect(2, &["cannot optimise `m.onnxtxt`", "`z` is not defined"]);
    assert!(!folder.path("new.onnx").exists());
}
