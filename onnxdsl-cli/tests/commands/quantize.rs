//! `onnxdsl quantize`.

use onnxdsl::prelude::*;
use onnxdsl::testing::write_case;
use serde_json::{Value, json};

use crate::support::Folder;

struct Layers([Tensor<f32>; 2]);

#[script]
fn network(#[shape(n, 64)] x: &Tensor<f32>, layers: &Layers) -> Tensor<f32> {
    x.matmul(&layers.0[0]).matmul(&layers.0[1])
}

/// The folder `case` holds a model whose first node has an escape in its name, and a sample.
fn folder() -> Folder {
    let waves =
        |rate: f32| (Tensor::<f32>::arange(0, 64 * 64, 1).pow(2) * rate).sin().reshape([64, 64]);
    let model = network::export(&Layers([waves(0.37), waves(0.53)])).build().unwrap();
    let model: Model =
        model.to_string().replace("[MatMul_0]", "[\"first\u{1b}[2J\"]").parse().unwrap();
    let folder = Folder::with(&[]);
    write_case(folder.path("case"), &model, waves(0.11)).unwrap();
    folder
}

#[test]
fn it_prints_the_sizes_and_says_when_nothing_was_measured() {
    let folder = folder();
    let done = folder.run("quantize case/model.onnx --to int8 --out small.onnx");
    done.expect(0, &["size: 33.0 kB before", "after in int8", "nothing was measured"]);
    assert!(Model::load(folder.path("small.onnx")).unwrap().to_string().contains("MatMulInteger"));
}

#[test]
fn the_json_has_the_errors_and_the_kept_nodes() {
    let folder = folder();
    let flags = "--to int4 --block-size 16 --samples case --max-error 0.2 --keep MatMul_1 --json";
    let done = folder.run(&format!("quantize case/model.onnx {flags} --out small.onnx"));
    let report: Value = serde_json::from_str(&done.out).unwrap();
    let size = |name| std::fs::metadata(folder.path(name)).unwrap().len();
    let expected = json!({
        "precision": "int4",
        "bytes_before": size("case/model.onnx"),
        "bytes_after": size("small.onnx"),
        "samples": 1,
        "error": report["error"].as_f64().filter(|error| (0.01..0.2).contains(error)).unwrap(),
        "outputs": [{ "name": "output", "error": report["error"] }],
        "kept": [{ "name": "MatMul_1", "op_type": "MatMul", "reason": "requested", "weight_type": "float" }],
    });
    assert_eq!(report, expected);
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    let done = folder().run("quantize case/model.onnx --to f16 --keep-op MatMul --out same.onnx");
    done.expect(0, &["because you asked for that: 2 nodes", "first\\u{1b}[2J", "nothing that f16"]);
}

#[test]
fn a_refusal_writes_nothing() {
    let folder = folder();
    for (flags, words) in [
        (
            "--to int8 --samples case --max-error 0",
            &["cannot quantise", "the best that it reached"][..],
        ),
        ("--to int8 --max-error 0.1", &["needs samples"]),
        ("--to int8-static", &["needs samples"]),
        ("--to int3", &["f16, int8, int4, int8-static"]),
        ("--to f16 --samples nowhere", &["cannot read `nowhere`"]),
        ("--to f16 --samples case --max-error nan", &["0 or more"]),
        ("--to f16 --keep MatMul_7", &["did you mean `MatMul_1`"]),
    ] {
        folder.refuses(&format!("quantize case/model.onnx {flags} --out case/model.onnx"), words);
    }
}
