//! `onnxdsl convert`.

use onnxdsl::prelude::*;

use crate::support::Folder;

#[test]
fn the_meaning_stays_when_the_opset_changes() {
    let graph = "g (float[1,2,2] x) => (float[1,2,2] y) { y = Softmax (x) }";
    let folder = Folder::with(&[("m", 11, graph)]);
    folder.run("convert m.onnxtxt --opset 18 --out new.onnx").expect(0, &[]);
    let model = Model::load(folder.path("new.onnx")).unwrap();
    assert_eq!((model.opset(), model.ir_version()), (Some(18), 8));
    // Before opset 13, Softmax spreads over all axes from the second on.
    let y: Tensor<f32> = model.run(tensor![[[0.0_f32, 0.0], [0.0, 0.0]]]).unwrap();
    assert_eq!(y, tensor![[[0.25, 0.25], [0.25, 0.25]]]);
}

#[test]
fn a_failure_names_the_file_and_writes_nothing() {
    let graph = "g (string[2] x) => (string[2] y) { [join] y = StringConcat (x, x) }";
    let folder = Folder::with(&[("m", 20, graph)]);
    let convert = |opset| folder.run(&format!("convert m.onnxtxt --opset {opset} --out new.onnx"));
    convert(13).expect(2, &["cannot convert `m.onnxtxt`", "node `join`"]);
    convert(12).expect(2, &["13 to 29"]);
    assert!(!folder.path("new.onnx").exists());
}
