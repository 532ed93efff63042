//! Every subcommand and flag that has been released, with what a user's script may rely on.
//!
//! JSON is compared member by member, so a later release may add to it.

use std::collections::BTreeMap;
use std::fs;

use onnxdsl::TensorProto;
use onnxdsl::prelude::*;
use serde_json::from_str;
use serde_json::value::RawValue;

use crate::support::{Done, Folder};

/// `y = -2 * w * x`, with one needless node.
const TWICE: &str = "twice (int32[n] x) => (int32[n] y) <int32[1] w = {5}> {
    a = Neg (x)  b = Neg (x)  sum = Add (a, b)  y = Mul (sum, w)
}";

/// Has `twice.onnxtxt`, the other models, and `x.npy` with 1 and 2.
fn folder_with(others: &[(&str, i64, &str)]) -> Folder {
    let folder = Folder::with(&[&[("twice", 21, TWICE)], others].concat());
    tensor![1_i32, 2].save_npy(folder.path("x.npy")).unwrap();
    folder
}

/// Each member has a path of names and positions, such as `inputs/0/name`, and its JSON.
#[track_caller]
fn expect_json(done: &Done, status: i32, members: &[(&str, &str)]) {
    assert_eq!((done.status, &*done.err), (status, ""), "{done:?}");
    let json: &RawValue = from_str(&done.out).unwrap();
    for &(path, expected) in members {
        let found = path.split('/').try_fold(json, |value, step| match step.parse() {
            Ok(position) => from_str::<Vec<_>>(value.get()).ok()?.into_iter().nth(position),
            Err(_) => from_str::<BTreeMap<&str, _>>(value.get()).ok()?.remove(step),
        });
        assert_eq!(found.map(RawValue::get), Some(expected), "{path} in {done:?}");
    }
}

#[test]
fn help_and_version() {
    let folder = Folder::with(&[]);
    for flag in ["--version", "-V"] {
        folder.run(flag).expect(0, &[concat!("onnxdsl ", env!("CARGO_PKG_VERSION"), "\n")]);
    }
    let commands =
        ["show", "check", "diff", "test", "convert", "optimize", "run", "draw", "to-rust"];
    for help in ["--help", "-h", "help"] {
        folder.run(help).expect(0, &commands);
    }
    for command in commands {
        let usage = format!("Usage: onnxdsl {command} ");
        for help in ["{} --help", "{} -h", "help {}"] {
            folder.run(&help.replace("{}", command)).expect(0, &[&usage]);
        }
        folder.run(command).expect(2, &[&usage]);
        folder.run(&format!("{command} --absent")).expect(2, &["--absent"]);
    }
}

#[test]
fn show() {
    let folder = folder_with(&[]);
    let summary = ["twice", "ai.onnx 21", "x  int32[n]", "y  int32[n]", "Nodes: 4", "Weights: 1"];
    folder.run("show twice.onnxtxt").expect(0, &[&summary[..], &["y = Mul (sum, w)"]].concat());
    let brief = folder.run("show twice.onnxtxt --brief");
    brief.expect(0, &summary);
    assert!(!brief.out.contains("y = Mul"), "{brief:?}");
    folder.run("show absent.onnx").expect(2, &["error: ", "absent.onnx"]);
}

#[test]
fn show_as_json() {
    let folder = Folder::with(&[]);
    folder.copy_released("golden/dense.onnx", "dense.onnx");
    let members = [
        ("name", r#""dense""#),
        ("producer", r#""onnxdsl 0.1.0""#),
        ("ir_version", "10"),
        ("opsets/ai.onnx", "21"),
        ("inputs/0/name", r#""x""#),
        ("inputs/0/type", r#""float[n, 2]""#),
        ("outputs/0/name", r#""y""#),
        ("outputs/0/type", r#""float[n, 128]""#),
        ("nodes", "2"),
        ("operators/MatMul", "1"),
        ("operators/Add", "1"),
        ("weight_bytes", "1028"),
        ("weights/0/name", r#""ramp""#),
        ("weights/0/dtype", r#""float""#),
        ("weights/0/dims", "[2,128]"),
        ("weights/0/bytes", "1024"),
        ("source_lines", "{}"),
    ];
    let whole = folder.run("show dense.onnx --json");
    expect_json(&whole, 0, &members);
    whole.expect(0, &[r#""graph":""#, "MatMul (x, ramp)"]);
    let brief = folder.run("show dense.onnx --json --brief");
    expect_json(&brief, 0, &[&members[..], &[("graph", "null")]].concat());
}

#[test]
fn check() {
    let folder = folder_with(&[
        ("doubtful", 21, "g (double[2] x) => (double[2] y) { y = Tan (x) }"),
        ("broken", 21, "g (float[2] x, float[3] z) => (float[2] y) { [sum] y = Add (x, z) }"),
    ]);
    folder.run("check twice.onnxtxt --strict").expect(0, &["twice.onnxtxt: ok"]);
    folder.run("check doubtful.onnxtxt").expect(0, &["doubtful.onnxtxt: warning: "]);
    folder.run("check doubtful.onnxtxt --strict").expect(1, &["doubtful.onnxtxt: warning: "]);
    folder.run("check broken.onnxtxt").expect(1, &["broken.onnxtxt: error: node `sum` (Add): "]);
    folder.run("check absent.onnx").expect(1, &["absent.onnx: error: "]);

    let done = folder.run("check twice.onnxtxt doubtful.onnxtxt broken.onnxtxt --json");
    let members = [
        ("0/file", r#""twice.onnxtxt""#),
        ("0/valid", "true"),
        ("0/problems", "[]"),
        ("1/valid", "true"),
        ("1/problems/0/severity", r#""warning""#),
        ("1/problems/0/message", r#""onnxruntime has no CPU kernel for Tan on double""#),
        ("2/valid", "false"),
        ("2/problems/0/severity", r#""error""#),
        ("2/problems/0/node", r#""node `sum` (Add)""#),
    ];
    expect_json(&done, 1, &members);
}

#[test]
fn diff() {
    let folder = folder_with(&[("other", 21, &TWICE.replace("Mul", "Sub"))]);
    let same = folder.run("diff twice.onnxtxt twice.onnxtxt");
    assert_eq!((same.status, &*same.out), (0, ""));
    let lines = ["--- twice.onnxtxt\n+++ other.onnxtxt\n@@", "\n-  y = Mul (", "\n+  y = Sub ("];
    folder.run("diff twice.onnxtxt other.onnxtxt").expect(1, &lines);
    folder.run("diff twice.onnxtxt absent.onnx").expect(2, &["absent.onnx"]);

    let same = folder.run("diff twice.onnxtxt twice.onnxtxt --json");
    expect_json(&same, 0, &[("same", "true"), ("diff", "null")]);
    let different = folder.run("diff twice.onnxtxt other.onnxtxt --json");
    expect_json(&different, 1, &[("same", "false")]);
    different.expect(1, &[r#""diff":"@@"#, "+  y = Sub ("]);
}

#[test]
fn test() {
    let folder = Folder::with(&[("negate", 21, "g (float x) => (float y) { y = Neg (x) }")]);
    for (case, expected) in [("exact", -10.0_f32), ("near", -11.0)] {
        let case = folder.path("cases").join(case);
        fs::create_dir_all(case.join("test_data_set_0")).unwrap();
        fs::copy(folder.path("negate.onnxtxt"), case.join("model.onnxtxt")).unwrap();
        for (name, value) in [("input_0.pb", 10.0), ("output_0.pb", expected)] {
            let path = case.join("test_data_set_0").join(name);
            Tensor::scalar(value).to_proto("").save(path).unwrap();
        }
    }
    folder.run("test cases/exact").expect(0, &["1 passed, 0 failed"]);
    folder.run("test cases").expect(1, &["FAILED ", "near: ", "1 passed, 1 failed"]);
    folder.run("test cases --rtol 0.1 --atol 0").expect(0, &["2 passed, 0 failed"]);
    folder.run("test cases --rtol 0 --atol 1.5").expect(0, &["2 passed, 0 failed"]);
    folder.run("test cases --rtol 0 --atol 0.1").expect(1, &["1 passed, 1 failed"]);
    folder.run("test absent").expect(2, &["absent"]);

    let done = folder.run("test cases/exact cases/near --json");
    let members = [
        ("passed", "1"),
        ("failed", "1"),
        ("cases/0/case", r#""cases/exact""#),
        ("cases/0/failure", "null"),
        ("cases/1/case", r#""cases/near""#),
    ];
    expect_json(&done, 1, &members);
    done.expect(1, &[r#""failure":"test_data_set_0: output `y`"#]);
}

#[test]
fn convert() {
    let folder = folder_with(&[]);
    for (model, opset, out) in [
        ("twice.onnxtxt", 13, "new.onnx"),
        ("new.onnx", 29, "new.onnx"),
        ("new.onnx", 18, "new.onnxtxt"),
    ] {
        folder.run(&format!("convert {model} --opset {opset} --out {out}")).expect(0, &[]);
        let model = Model::load(folder.path(out)).unwrap();
        assert_eq!(model.opset(), Some(opset));
        assert_eq!(model.run::<Tensor<i32>>(tensor![3]).unwrap(), tensor![-30]);
    }
    folder.run("convert absent.onnx --opset 18 --out new.onnx").expect(2, &["absent.onnx"]);
}

#[test]
fn optimize() {
    let folder = folder_with(&[]);
    folder.run("optimize twice.onnxtxt --out new.onnx").expect(0, &["nodes: 4 before, 3 after"]);
    let done = folder.run("optimize twice.onnxtxt --out new.onnx --json");
    expect_json(&done, 0, &[("nodes_before", "4"), ("nodes_after", "3")]);
    let model = Model::load(folder.path("new.onnx")).unwrap();
    assert_eq!(model.run::<Tensor<i32>>(tensor![3]).unwrap(), tensor![-30]);
    folder.run("optimize absent.onnx --out new.onnx").expect(2, &["absent.onnx"]);
}

#[test]
fn run_with_files() {
    let folder = folder_with(&[]);
    tensor![3_i32].to_proto("x").save(folder.path("input_0.pb")).unwrap();
    for (inputs, printed) in [
        ("x=x.npy", "y: int32[2]\n[-10 -20]\n"),
        ("x=input_0.pb", "y: int32[1]\n[-30]\n"),
        ("--inputs .", "y: int32[1]\n[-30]\n"),
    ] {
        let done = folder.run(&format!("run twice.onnxtxt {inputs}"));
        assert_eq!((done.status, &*done.out), (0, printed), "{done:?}");
    }
    for (inputs, expected) in [("x=x.npy", tensor![-10, -20]), ("--inputs .", tensor![-30])] {
        let done = folder.run(&format!("run twice.onnxtxt {inputs} --outputs results"));
        assert_eq!((done.status, &*done.out), (0, ""), "{done:?}");
        let output = TensorProto::load(folder.path("results/output_0.pb")).unwrap();
        assert_eq!((output.name(), Tensor::<i32>::from_proto(&output).unwrap()), ("y", expected));
    }
    folder.run("run twice.onnxtxt").expect(2, &["input `x`"]);
}

#[test]
fn run_with_a_seed_limits_and_threads() {
    let random = "g () => (float[4] y) { y = RandomUniform <shape = [4]> () }";
    let folder = Folder::with(&[("random", 21, random)]);
    let draw = |seed: u8| folder.run(&format!("run random.onnxtxt --seed {seed}"));
    draw(1).expect(0, &["y: float[4]", &draw(1).out]);
    assert_ne!(draw(1).out, draw(2).out);

    folder.copy_released("flow.onnx", "flow.onnx");
    Tensor::scalar(2.0_f32).save_npy(folder.path("x.npy")).unwrap();
    Tensor::scalar(3_i64).save_npy(folder.path("times.npy")).unwrap();
    let run = |flag| folder.run(&format!("run flow.onnx x=x.npy times=times.npy {flag}"));
    for flag in [
        "--max-trips 3",
        "--max-memory 4096",
        "--max-memory 64K",
        "--max-memory 512M",
        "--max-memory 2G",
        "--threads 0",
        "--threads 2",
    ] {
        run(flag).expect(0, &["total: float[]\n54"]);
    }
    run("--max-trips 2").expect(2, &["2 trips"]);
    run("--max-memory 1").expect(2, &["memory"]);
}

#[test]
fn draw() {
    let folder = folder_with(&[]);
    for (out, start) in [("g.svg", "<svg "), ("g.dot", "digraph "), ("g.gv", "digraph ")] {
        folder.run(&format!("draw twice.onnxtxt --out {out}")).expect(0, &[]);
        let picture = fs::read_to_string(folder.path(out)).unwrap();
        assert!(picture.starts_with(start) && picture.contains("Mul"), "{picture}");
    }
    folder.run("draw absent.onnx --out g.svg").expect(2, &["absent.onnx"]);
}

#[test]
fn to_rust() {
    let folder = folder_with(&[]);
    let printed = folder.run("to-rust twice.onnxtxt");
    printed.expect(0, &["#[script(", "pub fn twice(#[shape(n)] x: &Tensor<i32>) -> Tensor<i32>"]);
    let done = folder.run("to-rust twice.onnxtxt --out twice.rs");
    assert_eq!((done.status, &*done.out), (0, "wrote twice.rs\n"));
    assert_eq!(fs::read_to_string(folder.path("twice.rs")).unwrap(), printed.out);

    folder.copy_released("golden/dense.onnx", "dense.onnx");
    for _ in 0..2 {
        let done = folder.run("to-rust dense.onnx --out dense.rs");
        assert_eq!((done.status, &*done.out), (0, "wrote dense.rs\nwrote dense.safetensors\n"));
    }
    let weights = Weights::load(folder.path("dense.safetensors")).unwrap();
    let ramp = weights.get_shaped::<f32>("ramp", [2, 128]).unwrap();
    assert_eq!(ramp.to_vec(), (0..=255_u8).map(f32::from).collect::<Vec<_>>());
    folder.run("to-rust dense.onnx --out dense.txt").expect(2, &["must end in .rs"]);
}
