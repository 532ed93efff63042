//! `onnxdsl run`, as a user calls it.

use std::process::Command;

use onnxdsl_core::file::{self, numpy::npy};
use onnxdsl_core::ir::{Graph, Initializer, Model, Node, Opsets, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, Type, attributes};
use tempfile::TempDir;

/// A folder with `model.onnx`, in which the command runs.
struct Folder(TempDir);

impl Folder {
    fn with(graph: Graph) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let opsets = Opsets(vec![("".into(), 21)]);
        let model = Model { ir_version: 10, opsets, graph, ..Model::default() };
        file::save_model(&model, &folder.path().join("model.onnx")).unwrap();
        Self(folder)
    }

    fn put(&self, name: &str, array: Array) {
        let path = self.0.path().join(name);
        match name.ends_with(".npy") {
            true => npy::save(&array, &path).unwrap(),
            false => file::save_value(&array.into(), "", &path).unwrap(),
        }
    }

    /// What the command prints, or its complaint.
    fn run(&self, arguments: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_onnxdsl"));
        command.current_dir(&self.0).args(["run", "model.onnx"]).args(arguments.split_whitespace());
        let done = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if done.status.success() { Ok(text(done.stdout)) } else { Err(text(done.stderr)) }
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let message = self.run(arguments).unwrap_err();
        assert!(message.starts_with("error: ") && message.contains(cause), "{message}");
    }
}

fn untyped(names: &[&str]) -> Vec<ValueInfo> {
    names.iter().map(|&name| ValueInfo::new(name, Type::Unknown)).collect()
}

/// `y = (a - b) * w`, where `w` is 10 by default and comes first among the inputs.
fn scaled_difference() -> Folder {
    let ty = Type::tensor(DataType::I32, onnxdsl_core::Shape::of_rank(1));
    let folder = Folder::with(Graph {
        inputs: ["w", "a", "b=c"].map(|name| ValueInfo::new(name, ty.clone())).into(),
        initializers: vec![Initializer::new("w", Array::vector([10]))],
        nodes: vec![
            Node::new(Op::Sub, ["a", "b=c"], ["d\u{1b}"], attributes!()),
            Node::new(Op::Mul, ["d\u{1b}", "w"], ["y"], attributes!()),
        ],
        outputs: untyped(&["y", "d\u{1b}"]),
        ..Graph::default()
    });
    folder.put("input_0.pb", Array::vector([5, 7]));
    folder.put("input_1.pb", Array::vector([1, 2]));
    folder.put("three.npy", Array::vector([3]));
    folder
}

#[test]
fn folders_hold_the_inputs_and_outputs_by_position() {
    let folder = scaled_difference();
    assert_eq!(folder.run("--inputs . --outputs new/out").unwrap(), "");
    for (name, expected) in [("output_0.pb", [40, 50]), ("output_1.pb", [4, 5])] {
        let found = file::load_value(&folder.0.path().join("new/out").join(name), &Type::Unknown);
        assert_eq!(found.unwrap(), Array::vector(expected).into());
    }
}

#[test]
fn named_inputs_come_from_npy_and_pb_files_and_results_are_printed() {
    let printed = scaled_difference().run("b=c=three.npy a=input_0.pb").unwrap();
    assert_eq!(printed, "y: int32[2]\n[20 40]\nd\\u{1b}: int32[2]\n[2 4]\n");
}

#[test]
fn a_named_input_comes_before_the_folder_and_the_default() {
    let printed = scaled_difference().run("--inputs . a=three.npy w=three.npy").unwrap();
    assert!(printed.starts_with("y: int32[2]\n[6 3]\n"), "{printed}");
}

#[test]
fn wrong_inputs_are_named_and_nothing_is_written() {
    let folder = scaled_difference();
    folder.put("floats.npy", Array::vector([1_f32]));
    for (arguments, cause) in [
        ("a=three.npy", "input `b=c` is missing"),
        ("three.npy", "expected NAME=FILE"),
        ("z=three.npy", r#"the model's inputs are ["w", "a", "b=c"]"#),
        ("a=absent.npy", "absent.npy"),
        ("a=model.onnx", "model.onnx"),
        ("a=three.npy a=three.npy", "input `a` is given twice"),
        ("--inputs . a=floats.npy", "input `a`: expected int32[?], found float[1]"),
        ("--inputs absent", "input_0.pb"),
        ("--max-memory 3X", "the units are K, M and G"),
        ("--max-memory 99999999999G", "too large"),
    ] {
        folder.refuses(&format!("{arguments} --outputs out"), cause);
    }
    assert!(!folder.0.path().join("out").exists());
}

#[test]
fn a_seed_repeats_the_random_values() {
    let attributes = attributes!(shape = vec![4_i64]);
    let nodes = vec![Node::new(Op::RandomUniform, None::<&str>, ["y"], attributes)];
    let folder = Folder::with(Graph { nodes, outputs: untyped(&["y"]), ..Graph::default() });
    let draw = |arguments| folder.run(arguments).unwrap();
    assert_eq!(draw("--seed 1"), draw("--seed 1"));
    assert_ne!(draw("--seed 1"), draw("--seed 2"));
    assert_ne!(draw(""), draw(""));
}

#[test]
fn an_endless_loop_stops_at_the_trip_limit() {
    let body =
        Graph { inputs: untyped(&["i", "c"]), outputs: untyped(&["c", "i"]), ..Graph::default() };
    let nodes = vec![Node::new(Op::Loop, ["", ""], ["y"], attributes!(body = body))];
    let folder = Folder::with(Graph { nodes, outputs: untyped(&["y"]), ..Graph::default() });
    folder.refuses("--max-trips 5", "its limit of 5 trips");
    folder.refuses("--max-memory 1k", "memory limit is 1024");
}
