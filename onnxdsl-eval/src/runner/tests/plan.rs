//! Preparing a graph, checking its inputs and moving its values.

use onnxdsl_core::ir::{Initializer, Model, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Dim, Op, Shape, Type, Value, attributes};

use super::{Plan, model, run};

fn add(a: &str, b: &str, sum: &str) -> Node {
    Node::new(Op::Add, [a, b], [sum], attributes!())
}

/// Its inputs are `float[n]`.
fn on_vectors(inputs: &[&str], nodes: Vec<Node>, outputs: &[&str]) -> Model {
    let ty = Type::tensor(DataType::F32, [Dim::named("n")]);
    model(21, inputs.iter().map(|&name| ValueInfo::new(name, ty.clone())).collect(), nodes, outputs)
}

fn floats(values: &[f32]) -> Array {
    Array::vector(values)
}

#[test]
fn a_plan_serves_many_threads() {
    let plan = &Plan::new(&on_vectors(&["x"], vec![add("x", "x", "y")], &["y"])).unwrap();
    std::thread::scope(|threads| {
        for (x, y) in [(1.0, 2.0), (4.0, 8.0)] {
            let outputs = threads.spawn(move || plan.run(vec![("x".into(), floats(&[x]).into())]));
            assert_eq!(outputs.join().unwrap().unwrap(), [floats(&[y]).into()]);
        }
    });
}

#[test]
fn a_long_chain_runs_in_any_order() {
    let link = |i: i32| add(&format!("v{i}"), "v0", &format!("v{}", i + 1));
    let chain = on_vectors(&["v0"], (0..100_000).rev().map(link).collect(), &["v100000"]);
    assert_eq!(run(&chain, [("v0", floats(&[1.0]))]).unwrap(), [floats(&[100_001.0])]);
}

#[test]
fn outputs_may_repeat_and_name_inputs_or_weights() {
    let nodes = vec![add("x", "w", "y"), add("y", "w", "z"), add("z", "z", "unread")];
    let mut model = on_vectors(&["x"], nodes, &["y", "z", "y", "x", "w"]);
    model.graph.initializers.push(Initializer::new("w", floats(&[10.0])));
    let expected = [11.0, 21.0, 11.0, 1.0, 10.0].map(|value| floats(&[value]));
    assert_eq!(run(&model, [("x", floats(&[1.0]))]).unwrap(), expected);
}

#[test]
fn a_value_is_moved_into_its_last_reader() {
    let nodes = vec![add("x", "x", "twice"), Node::new(Op::Identity, ["x"], ["y"], attributes!())];
    let plan = Plan::new(&on_vectors(&["x"], nodes, &["y"])).unwrap();
    let steps = plan.body.steps.iter();
    let moves: Vec<_> = steps.flat_map(|step| &step.reads).flatten().map(|r| r.is_last).collect();
    assert_eq!(moves, [false, false, true]);
    assert_eq!(plan.body.steps[0].writes, [None]);
}

#[test]
fn a_chain_of_sums_works_in_the_callers_buffer() {
    let model = on_vectors(&["x", "w"], vec![add("x", "w", "y"), add("y", "w", "z")], &["z"]);
    let (x, w) = (floats(&[1.0; 4096]), floats(&[2.0; 4096]));
    let address = x.buffer::<f32>().unwrap().as_ptr();
    let outputs = run(&model, [("x", x), ("w", w.clone())]).unwrap();
    assert_eq!((&outputs[0], &w), (&floats(&[5.0; 4096]), &floats(&[2.0; 4096])));
    assert_eq!(outputs[0].buffer::<f32>().unwrap().as_ptr(), address);
}

#[test]
fn an_initializer_is_a_default_for_its_input() {
    let mut model = on_vectors(&["x", "w"], vec![add("x", "w", "y")], &["y"]);
    model.graph.initializers.push(Initializer::new("w", floats(&[10.0])));
    let x = ("x", floats(&[1.0]));
    assert_eq!(run(&model, [x.clone()]).unwrap(), [floats(&[11.0])]);
    assert_eq!(run(&model, [("w", floats(&[2.0])), x]).unwrap(), [floats(&[3.0])]);
}

#[test]
fn a_sparse_initializer_is_a_default_or_a_constant() {
    for inputs in [&["x", "w"][..], &["x"]] {
        let mut model = on_vectors(inputs, vec![add("x", "w", "y")], &["y"]);
        model.graph.sparse_initializers.push(onnxdsl_core::ir::SparseInitializer {
            values: Initializer::new("w", floats(&[10.0])),
            indices: Initializer::new("", Array::vector([1_i64])),
            dims: [2][..].into(),
        });
        assert_eq!(run(&model, [("x", floats(&[1.0, 2.0]))]).unwrap(), [floats(&[1.0, 12.0])]);
    }
}

#[test]
fn broken_graphs_are_refused() {
    let custom = Node { domain: "my".into(), ..add("x", "x", "y") };
    let cases = [
        (
            vec![add("x", "z", "y"), add("y", "x", "z")],
            "the node that makes `z`: `y` depends on itself through a cycle",
        ),
        (
            vec![add("x", "y", "y")],
            "the node that makes `y`: `y` depends on itself through a cycle",
        ),
        (vec![add("x", "q", "y")], "the node that makes `y`: `q` is not defined"),
        (vec![add("x", "x", "z")], "the graph's outputs: `y` is not defined"),
        (vec![add("x", "x", "y"); 2], "the node that makes `y`: `y` is defined twice"),
        (
            vec![custom],
            "the node that makes `y`: the evaluator has no operator `Add` in the domain `my`",
        ),
    ];
    for (nodes, message) in cases {
        assert_eq!(Plan::new(&on_vectors(&["x"], nodes, &["y"])).unwrap_err().message(), message);
    }
}

#[test]
fn wrong_inputs_are_refused() {
    let model = on_vectors(&["a", "b"], vec![add("a", "b", "y")], &["y"]);
    let a = ("a", floats(&[1.0]));
    let cases = [
        (vec![], "input `b` is missing; the model needs `a`, `b`"),
        (vec![("c", floats(&[]))], "the model has no input `c`; it needs `a`, `b`"),
        (vec![a.clone()], "input `a` is given twice"),
        (vec![("b", Array::vector([1_i32]))], "input `b`: expected float[n], found int32[1]"),
        (vec![("b", Array::scalar(1_f32))], "input `b`: expected the shape [n], found []"),
        (
            vec![("b", floats(&[1.0, 2.0]))],
            "input `b`: expected the shape [n], found [2], but n is 1 elsewhere",
        ),
    ];
    for (mut inputs, message) in cases {
        inputs.push(a.clone());
        assert_eq!(run(&model, inputs).unwrap_err().message(), message);
    }
}

#[test]
fn the_items_of_a_sequence_are_checked_one_by_one() {
    let item = Type::tensor(DataType::F32, [Dim::named("n")]);
    let input = ValueInfo::new("s", Type::Sequence(item.clone().into()));
    let plan = Plan::new(&model(21, vec![input], vec![], &["s"])).unwrap();
    let with = |second: Array| Value::sequence(&item, vec![floats(&[1.0]).into(), second.into()]);
    let ragged = with(floats(&[1.0, 2.0]));
    assert_eq!(plan.run(vec![("s".into(), ragged.clone())]).unwrap(), [ragged]);
    let error = plan.run(vec![("s".into(), with(Array::scalar(1_f32)))]).unwrap_err();
    assert_eq!(error.message(), "input `s`: item 1: expected the shape [n], found []");
}

#[test]
fn a_failure_names_its_node_once_and_its_line() {
    let origin = Some(std::panic::Location::caller());
    let node = Node { name: "sum".into(), origin, ..add("a", "b", "y") };
    let input = |name| ValueInfo::new(name, Type::tensor(DataType::F32, Shape::UNKNOWN));
    let model = model(21, vec![input("a"), input("b")], vec![node], &["y"]);
    let error = run(&model, [("a", floats(&[0.0; 2])), ("b", floats(&[0.0; 3]))]).unwrap_err();
    let message = "node `sum`: Add(float[2], float[3]): the shapes [2] and [3] do not broadcast";
    assert_eq!((error.message(), error.location()), (message, origin));
}
