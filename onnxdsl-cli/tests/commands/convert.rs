//! `onnxdsl convert`.

use std::fs;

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

/// A folder with `m.onnxtxt`, which imports `com.microsoft` too.
fn with_runtime_operators(opset: i64, graph: &str) -> Folder {
    let folder = Folder::with(&[]);
    let head = format!(r#"<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>"#);
    fs::write(folder.path("m.onnxtxt"), head + graph).unwrap();
    folder
}

#[test]
fn onnxruntimes_own_operators_go_only_on_request() {
    let graph = "g (float[n] x) => (float[n] y) { y = com.microsoft.QuickGelu <alpha = 0.0> (x) }";
    let folder = with_runtime_operators(11, graph);
    let cases = [
        ("--opset 18", vec![("", 18), ("com.microsoft", 1)]),
        ("--standard", vec![("", 11)]),
        ("--standard --opset 21", vec![("", 21)]),
    ];
    for (flags, opsets) in cases {
        folder.run(&format!("convert m.onnxtxt {flags} --out new.onnx")).expect(0, &[]);
        let model = Model::load(folder.path("new.onnx")).unwrap();
        assert_eq!(Vec::from_iter(model.opsets()), opsets);
        assert_eq!(model.run::<Tensor<f32>>(tensor![3.0_f32]).unwrap(), tensor![1.5]);
    }
    folder.refuses("convert m.onnxtxt --out new.onnx", &["--opset"]);
}

#[test]
fn the_opset_rises_only_as_far_as_the_standard_operators_need() {
    let graph = "g (uint8[2] x, float s, uint8 z) => (uint8[2] y) {
        y = com.microsoft.QLinearSigmoid (x, s, z, s, z)
    }";
    let folder = with_runtime_operators(8, graph);
    folder.run("convert m.onnxtxt --standard --out new.onnx").expect(0, &[]);
    assert_eq!(Model::load(folder.path("new.onnx")).unwrap().opset(), Some(10));
}

#[test]
fn what_is_not_covered_is_named() {
    let attention = "g (float[1,1,2] x, float[2,6] w) => (float[1,1,2] y) {
        [layer] y = com.microsoft.Attention <do_rotary = 1, num_heads = 1> (x, w)
    }";
    let unknown = "g (float[2,2] x) => (float[2,2] y) { [layer] y = com.microsoft.Inverse (x) }";
    for (graph, cause) in [(attention, "`do_rotary` is not supported"), (unknown, "Inverse")] {
        let folder = with_runtime_operators(17, graph);
        folder.refuses("convert m.onnxtxt --standard --out new.onnx", &["node `layer`", cause]);
        folder.run("convert m.onnxtxt --opset 21 --out new.onnx").expect(0, &[]);
        folder.run("check m.onnxtxt").expect(0, &["warning"]);
    }
}

#[test]
fn a_kernel_that_is_lost_is_a_warning() {
    let graph = "g () => (float[2] y) { y = RandomNormal <shape = [2]> () }";
    let folder = Folder::with(&[("m", 21, graph)]);
    let warning = "warning: onnxruntime has no CPU kernel for RandomNormal at opset 22";
    folder.run("convert m.onnxtxt --opset 22 --out new.onnx").expect(0, &[warning]);
    assert_eq!(folder.run("convert m.onnxtxt --opset 18 --out new.onnx").err, "");
}

/// A protobuf field of less than 128 bytes.
fn field(key: &[u8], content: &[u8]) -> Vec<u8> {
    [key, &[content.len() as u8], content].concat()
}

#[test]
fn stale_annotations_and_training_information_are_dropped_aloud() {
    let graph = "g (float[2] x) => (float[2] y) { copy = Identity (x) y = Neg (copy) }";
    let folder = Folder::with(&[("m", 14, graph)]);
    let annotation = |name: &str| field(&[14 << 3 | 2], &field(&[1 << 3 | 2], name.as_bytes()));
    // A second `graph` field adds to the first.
    let annotations = field(&[7 << 3 | 2], &[annotation("copy"), annotation("y")].concat());
    let training = field(&[0xa2, 0x01], &field(&[1 << 3 | 2], &field(&[2 << 3 | 2], b"warm_up")));
    let plain = Model::load(folder.path("m.onnxtxt")).unwrap().to_bytes().unwrap();
    fs::write(folder.path("m.onnx"), [plain, annotations, training].concat()).unwrap();

    let holds = |part: &[u8]| {
        fs::read(folder.path("new.onnx")).unwrap().windows(part.len()).any(|it| it == part)
    };
    folder.run("convert m.onnx --opset 14 --out new.onnx").expect(0, &[]);
    assert!(holds(b"warm_up"));
    folder
        .run("convert m.onnx --opset 18 --out new.onnx")
        .expect(0, &["training information was dropped"]);
    assert!(!holds(b"warm_up") && holds(&annotation("copy")));
    folder
        .run("optimize m.onnx --out new.onnx")
        .expect(0, &["quantisation annotations", "training"]);
    assert!(!holds(&annotation("copy")) && holds(&annotation("y")));
}

#[test]
fn an_extension_in_capitals_means_the_same() {
    let folder = Folder::with(&[("m", 13, "g (float[2] x) => (float[2] y) { y = Neg (x) }")]);
    folder.run("convert m.onnxtxt --opset 18 --out NEW.ONNXTXT").expect(0, &[]);
    assert!(fs::read_to_string(folder.path("NEW.ONNXTXT")).unwrap().contains("Neg (x)"));
    folder.run("to-rust NEW.ONNXTXT --out NEW.RS").expect(0, &[]);
}
