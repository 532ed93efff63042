//! `edit`, `weights`, `rewrite`, `compare`, `optimize --fuse` and `show --value`.

use onnxdsl::prelude::*;
use serde_json::{Value, json};

use crate::support::Folder;

fn folder() -> Folder {
    let graph = r#"g (float[1,2,2] x) => (float[1,4] y) <int64[2] flat = {1,4}, float[4] "/onnx::w" = {1,2,3,4}> {
        r = Reshape (x, flat)  [scale] m = Mul (r, "/onnx::w")  s = Sigmoid (m)  y = Mul (m, s)
    }"#;
    let side = |nodes: &str| format!("silu (float[] x) => (float[] y) {{ {nodes} }}");
    Folder::with(&[
        ("m", 24, graph),
        ("old", 13, graph),
        ("find", 24, &side("s = Sigmoid (x)  y = Mul (s, x)")),
        ("swish", 24, &side("y = Swish (x)")),
        ("relu", 24, &side("y = Relu (x)")),
    ])
}

fn json_of(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.run(arguments).out).unwrap()
}

#[test]
fn edits_combine_and_the_new_interface_is_printed() {
    let folder = folder();
    let flags = "--output m --add-output r --shape x=n,2,2 --input-type x=uint8 --rename x=pixels";
    let done = folder.run(&format!("edit m.onnxtxt {flags} --out out.onnx"));
    assert_eq!(
        done.out,
        "input pixels: uint8[n, 2, 2]\noutput m: float[n, 4]\noutput r: float[n, 4]\n"
    );
    folder
        .run("edit out.onnx --remove-output r --size n=2 --out out.onnx")
        .expect(0, &["m: float[2, 4]"]);
    let y: Tensor<f32> =
        Model::load(folder.path("out.onnx")).unwrap().run(Tensor::<u8>::ones([2, 2, 2])).unwrap();
    assert_eq!(y, tensor![[1.0, 2.0, 3.0, 4.0], [1.0, 2.0, 3.0, 4.0]]);
}

#[test]
fn a_refused_edit_writes_nothing() {
    let folder = folder();
    for (flags, words) in [
        ("--input s", "depends on `x`"),
        ("--rename x=z --add-output flatt", "did you mean `flat`"),
        ("--shape x=1,2,3", "`scale` cannot follow"),
        ("--shape x=1x2x2", "is no size"),
        ("--input-type x=real", "such as float"),
        ("--size n", "no `=`"),
        ("--weights none.npz", "none.npz"),
    ] {
        folder.refuses(&format!("edit m.onnxtxt {flags} --out m.onnxtxt"), &[words]);
    }
    folder.refuses("edit m.onnxtxt --out out.onnx", &["--input"]);
    assert!(!folder.run("edit m.onnxtxt --input s --out out.onnx").err.contains(".rs"));
}

#[test]
fn weights_go_out_and_come_back_changed() {
    let folder = folder();
    assert_eq!(folder.run("weights m.onnxtxt").out, "/onnx::w: float[4]\nflat: int64[2]\n");
    folder.run("weights m.onnxtxt flat --out one.safetensors").expect(0, &[]);
    assert!(Weights::load(folder.path("one.safetensors")).unwrap().names().eq(["flat"]));
    folder.refuses("weights m.onnxtxt --out all.txt", &[".safetensors or .npz"]);
    folder.refuses("weights m.onnxtxt flatt --out all.npz", &["did you mean `flat`"]);

    folder.run("weights m.onnxtxt --out all.npz").expect(0, &[]);
    let mut weights = Weights::load_npz(folder.path("all.npz")).unwrap();
    weights.insert("onnx::w", &(weights.get::<f32>("onnx::w").unwrap() * 2)).unwrap();
    weights.save_npz(folder.path("all.npz")).unwrap();
    folder.run("edit m.onnxtxt --weights all.npz --out out.onnx").expect(0, &[]);

    Tensor::<f32>::ones([1, 2, 2]).save_npy(folder.path("x.npy")).unwrap();
    folder
        .run("compare m.onnxtxt out.onnx x=x.npy")
        .expect(1, &["first part at the Mul node `scale`"]);
    folder.run("compare m.onnxtxt out.onnx x=x.npy --atol 5").expect(0, &["all 4 values"]);
    let report = json_of(&folder, "compare m.onnxtxt out.onnx x=x.npy --json");
    let first = &report["first_difference"];
    assert_eq!(
        [&report["same"], &first["name"], &first["absolute_error"]],
        [&json!(false), &json!("m"), &json!(4.0)]
    );
    folder.run("compare m.onnxtxt old.onnxtxt").expect(0, &["made up: x"]);
    folder.refuses("compare m.onnxtxt out.onnx z=x.npy", &["z=x.npy"]);
}

#[test]
fn outputs_that_cannot_be_paired_are_named_and_are_no_success_on_their_own() {
    let folder = Folder::with(&[
        ("one", 21, "g (float x) => (float y) { a = Abs (x)  y = Neg (a) }"),
        ("more", 21, "g (float x) => (float y, float q) { a = Abs (x)  y = Neg (a)  q = Exp (a) }"),
        (
            "other",
            21,
            "g (float x) => (float p, float q) { a = Abs (x)  p = Sin (a)  q = Exp (a) }",
        ),
    ]);
    folder.run("compare one.onnxtxt more.onnxtxt").expect(0, &["not compared: q\n"]);
    let arguments = "compare one.onnxtxt other.onnxtxt";
    folder.run(arguments).expect(1, &["not compared: y, p, q\n", "none of them is an output"]);
    let report = json_of(&folder, &format!("{arguments} --json"));
    assert_eq!(
        [&report["same"], &report["uncompared_outputs"]],
        [&json!(false), &json!(["y", "p", "q"])]
    );
}

#[test]
fn a_rule_is_two_files() {
    let folder = folder();
    let rule = |model: &str, replace: &str| {
        format!(
            "rewrite {model}.onnxtxt --find find.onnxtxt --replace {replace}.onnxtxt --out out.onnx"
        )
    };
    folder.refuses(&rule("m", "relu"), &["changes results", "--changing-results"]);
    folder.refuses(&rule("old", "swish"), &["opset 24", "`convert`"]);
    folder.refuses(&format!("{} --find find.onnxtxt", rule("m", "swish")), &["each --find"]);
    folder
        .run(&format!("{} --changing-results", rule("m", "relu")))
        .expect(0, &["silu: 1 replaced"]);
    assert_eq!(json_of(&folder, &format!("{} --json", rule("m", "swish")))["replaced"], 1);
    folder.run("optimize m.onnxtxt --fuse --out fused.onnx").expect(0, &["4 before, 3 after"]);
    folder.run("compare fused.onnx out.onnx --atol 0").expect(0, &[]);
}

#[test]
fn a_value_is_shown_with_its_nodes() {
    let shown = folder().run("show m.onnxtxt --value s");
    assert_eq!(
        shown.out,
        "s: float[1, 4]\nmade by\n  s = Sigmoid (m)\nread by\n  y = Mul (m, s)\n"
    );
    assert_eq!(json_of(&folder(), "show m.onnxtxt --value x --json")["producer"], Value::Null);
}
