//! If, Loop, Scan and SequenceMap. The expected values are worked out by hand.

use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Model, Node};
use onnxdsl_core::{Array, Op, Type, Value, attributes};

use super::build::{branch, constant, graph, int, ints, ints_of, model, node, node_with, repeat};
use super::{Plan, run};
use crate::RunOptions;

#[test]
fn only_the_chosen_branch_runs_and_it_reads_outer_values() {
    let divide = graph("-> q q", [node(Op::Div, "a b -> q")]);
    let model = model(21, "c a b -> y z", [branch("c -> y z", divide, graph("-> a b", []))]);
    let with = |c: Array, b| run(&model, [("c", c), ("a", int(6)), ("b", int(b))]);
    assert_eq!(with(Array::scalar(true), 2).unwrap(), [int(3), int(3)]);
    assert_eq!(with(Array::vector([false]), 0).unwrap(), [int(6), int(0)]);
    let error = with(Array::vector([true, true]), 1).unwrap_err();
    assert!(error.message().contains("the condition"), "{error}");
}

/// Doubles `x`, and collects the counter and `x`. The body says to stop after its second trip.
fn doubling(limits: &str) -> Model {
    let body =
        [node(Op::Add, "x x -> twice"), constant("one", int(1)), node(Op::Less, "i one -> more")];
    let body = graph("i c x -> more twice i x", body);
    model(21, "n go x -> y counts xs", [repeat(&format!("{limits} x -> y counts xs"), body)])
}

fn run_doubling(limits: &str, n: i64, go: bool) -> Vec<Array> {
    let inputs = [("n", int(n)), ("go", Array::scalar(go)), ("x", ints(&[1, 2], &[1, 3]))];
    run(&doubling(limits), inputs).unwrap()
}

#[test]
fn a_loop_with_no_condition_makes_all_its_trips_and_rows_gain_an_axis() {
    let expected =
        [ints(&[1, 2], &[8, 24]), ints(&[3], &[0, 1, 2]), ints(&[3, 1, 2], &[1, 3, 2, 6, 4, 12])];
    assert_eq!(run_doubling("n _", 3, true), expected);
}

#[test]
fn a_loop_ends_at_its_condition_or_its_count() {
    for (limits, n, last) in [("n go", 9, [4, 12]), ("_ go", 0, [4, 12]), ("n go", 1, [2, 6])] {
        assert_eq!(run_doubling(limits, n, true)[0], ints(&[1, 2], &last));
    }
}

#[test]
fn no_trips_keep_the_state_and_the_shape_of_a_row() {
    for (n, go) in [(0, true), (-1, true), (3, false)] {
        let expected = [ints(&[1, 2], &[1, 3]), ints(&[0], &[]), ints(&[0, 1, 2], &[])];
        assert_eq!(run_doubling("n go", n, go), expected);
    }
}

#[test]
fn a_carried_value_may_grow_but_a_collected_one_may_not() {
    let grow = |ports, results| {
        let mut body =
            graph(results, [node_with(Op::Concat, "s x -> t", attributes!(axis = 0_i64))]);
        body.inputs[2].ty = ints_of("1");
        run(&model(21, "n x -> y", [repeat(ports, body)]), [("n", int(2)), ("x", ints(&[1], &[7]))])
    };
    assert_eq!(grow("n _ x -> y", "i c s -> c t").unwrap(), [ints(&[3], &[7; 3])]);
    let error = grow("n _ x -> y rows", "i c s -> c t t").unwrap_err();
    assert!(error.message().contains("trip 1: it collects int64[2] on the first trip"), "{error}");
}

#[test]
fn a_body_that_does_not_suit_its_node_is_refused() {
    let scan = |count: i64| {
        node_with(
            Op::Scan,
            "x -> y",
            attributes!(body = graph("a -> a", []), num_scan_inputs = count),
        )
    };
    for (node, cause) in [
        (repeat("_ _ x -> y", graph("i c -> c c", [])), "`body` has 2 inputs, but must have 3"),
        (repeat("_ _ x -> y", graph("i c s -> c", [])), "`body` has 1 outputs, but must have 2"),
        (repeat("_ _ x x -> y", graph("i c s t -> c s", [])), "it carries 2 values, but gives 1"),
        (branch("x -> y", graph("-> x", []), graph("-> q", [])), "`q` is not defined"),
        (branch("x -> y", graph("-> x", []), graph("-> _", [])), "has no name"),
        (node(Op::If, "x -> y"), "is missing"),
        (scan(2), "`num_scan_inputs` is 2"),
        (scan(-1), "`num_scan_inputs` is -1"),
    ] {
        let error = Plan::new(&model(29, "x -> y", [node])).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

/// Where the elements of `watched` lie each time that it is made.
fn addresses(model: &Model, inputs: Vec<(&str, Value)>, watched: &str) -> (Vec<usize>, Vec<Value>) {
    let mut seen = Vec::new();
    let mut observer = |_: &Node, name: &str, value: &Value| match value {
        Value::Tensor(array) if name == watched => seen.push(array.storage_address()),
        Value::Sequence { items, .. } if name == watched => seen.push(items.as_ptr().addr()),
        _ => {}
    };
    let inputs = inputs.into_iter().map(|(name, value)| (name.into(), value)).collect();
    let options = RunOptions { observer: Some(&mut observer), ..RunOptions::default() };
    let outputs = Plan::new(model).unwrap().run_with(inputs, options).unwrap();
    (seen, outputs)
}

#[test]
fn a_loop_writes_its_rows_in_place_even_under_a_branch() {
    let write = graph("-> w", [node(Op::ScatterND, "s at i -> w")]);
    let body = [
        constant("one", ints(&[1], &[1])),
        node(Op::Reshape, "i one -> at"),
        branch("c -> t", write, graph("-> s", [])),
    ];
    let model = model(21, "n x -> y", [repeat("n _ x -> y", graph("i c s -> c t", body))]);
    let x = ints(&[4], &[9; 4]);
    let address = x.storage_address();
    let (seen, outputs) = addresses(&model, vec![("n", int(3).into()), ("x", x.into())], "w");
    assert_eq!((seen, outputs), (vec![address; 3], vec![ints(&[4], &[0, 1, 2, 9]).into()]));
}

#[test]
fn a_loop_swaps_elements_in_place() {
    let body = [
        constant("one", int(1)),
        constant("list", ints(&[1], &[1])),
        node(Op::Add, "i one -> j"),
        node(Op::Reshape, "i list -> at_i"),
        node(Op::Reshape, "j list -> at_j"),
        node(Op::Gather, "s i -> a"),
        node(Op::Gather, "s j -> b"),
        node(Op::ScatterND, "s at_i b -> half"),
        node(Op::ScatterND, "half at_j a -> t"),
    ];
    let model = model(21, "n x -> y", [repeat("n _ x -> y", graph("i c s -> c t", body))]);
    let x = Array::vector(Vec::from_iter(0..100_i64));
    let address = x.storage_address();
    let (seen, outputs) = addresses(&model, vec![("n", int(99).into()), ("x", x.into())], "half");
    let rotated = Array::vector(Vec::from_iter((1..100_i64).chain([0])));
    assert_eq!((seen, outputs), (vec![address; 99], vec![rotated.into()]));
}

#[test]
fn a_loop_pushes_onto_its_sequence_in_place() {
    let body = graph("i c s -> c t", [node(Op::SequenceInsert, "s i -> t")]);
    let model = model(21, "n x -> y", [repeat("n _ x -> y", body)]);
    let items = Vec::with_capacity(3);
    let address = <[Value]>::as_ptr(&items).addr();
    let inputs = vec![("n", int(3).into()), ("x", Value::sequence(&ints_of(""), items))];
    let counts = Value::sequence(&ints_of(""), [0, 1, 2].map(|i| int(i).into()).into());
    assert_eq!(addresses(&model, inputs, "t"), (vec![address; 3], vec![counts]));
}

#[test]
fn a_scan_follows_its_axes_and_directions() {
    let attributes = attributes!(
        body = graph("s a -> t t", [node(Op::Add, "s a -> t")]),
        num_scan_inputs = 1_i64,
        scan_input_axes = vec![-1_i64],
        scan_input_directions = vec![1_i64],
        scan_output_axes = vec![1_i64],
        scan_output_directions = vec![1_i64],
    );
    let model = model(21, "z x -> y sums", [node_with(Op::Scan, "z x -> y sums", attributes)]);
    let with = |x| run(&model, [("z", ints(&[2], &[0, 0])), ("x", x)]).unwrap();
    let expected = [ints(&[2], &[6, 15]), ints(&[2, 3], &[6, 5, 3, 15, 11, 6])];
    assert_eq!(with(ints(&[2, 3], &[1, 2, 3, 4, 5, 6])), expected);
    assert_eq!(with(ints(&[2, 0], &[])), [ints(&[2], &[0, 0]), ints(&[2, 0], &[])]);
}

#[test]
fn the_first_scan_has_a_batch_and_lengths() {
    let body = graph("s a -> t t", [node(Op::Add, "s a -> t")]);
    let attributes = attributes!(body = body, num_scan_inputs = 1_i64, directions = vec![1_i64]);
    let model = model(8, "n z x -> y sums", [node_with(Op::Scan, "n z x -> y sums", attributes)]);
    let x = ints(&[2, 3], &[1, 2, 3, 4, 5, 6]);
    let outputs = run(&model, [("n", ints(&[2], &[3, 2])), ("z", ints(&[2], &[0, 10])), ("x", x)]);
    assert_eq!(outputs.unwrap(), [ints(&[2], &[6, 19]), ints(&[2, 3], &[3, 5, 6, 15, 19, 0])]);
}

#[test]
fn a_map_over_a_sequence_means_the_same_as_a_loop() {
    let mut body = graph("a b -> sum", [node(Op::Add, "a b -> sum")]);
    body.outputs[0].ty = ints_of("k");
    let mut newest =
        model(21, "s b -> y", [node_with(Op::SequenceMap, "s b -> y", attributes!(body = body))]);
    newest.graph.inputs[0].ty = Type::Sequence(ints_of("k").into());
    newest.graph.inputs[1].ty = ints_of("");
    let mut oldest = newest.clone();
    to_opset(&mut oldest, 13).unwrap();
    assert_eq!(oldest.graph.nodes.last().unwrap().op(), Some(Op::Loop));
    let sequence = |items: &[&[i64]]| {
        Value::sequence(
            &ints_of("k"),
            items.iter().map(|&item| Array::vector(item).into()).collect(),
        )
    };
    for model in [newest, oldest] {
        let plan = Plan::new(&model).unwrap();
        let with = |s| plan.run(vec![("s".into(), s), ("b".into(), int(10).into())]).unwrap();
        assert_eq!(with(sequence(&[&[1], &[2, 3]])), [sequence(&[&[11], &[12, 13]])]);
        assert_eq!(with(sequence(&[])), [sequence(&[])]);
    }
}

#[test]
fn sequences_are_split_edited_and_joined() {
    let nodes = [
        node(Op::SplitToSequence, "x two -> parts"),
        node(Op::SequenceAt, "parts at -> item"),
        node(Op::SequenceErase, "parts at -> rest"),
        node(Op::SequenceInsert, "rest item at -> moved"),
        node(Op::SequenceLength, "parts -> count"),
        node_with(Op::ConcatFromSequence, "moved -> y", attributes!(axis = 0_i64)),
    ];
    let model = model(21, "x two at -> y count", nodes);
    let with =
        |two, at| run(&model, [("x", ints(&[5], &[1, 2, 3, 4, 5])), ("two", two), ("at", int(at))]);
    assert_eq!(with(int(2), -1).unwrap(), [ints(&[5], &[1, 2, 5, 3, 4]), int(3)]);
    for (two, at, cause) in [
        (int(2), 3, "position 3 is out of range for a sequence of length 3"),
        (int(2), i64::MIN, "out of range"),
        (int(0), 0, "must be positive"),
        (ints(&[2], &[6, -1]), 0, "negative length"),
        (ints(&[2], &[1, 1]), 0, "add up to 2, but the axis has size 5"),
    ] {
        let error = with(two, at).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn an_empty_optional_has_no_element() {
    let with = |op| {
        let none = node_with(Op::Optional, "-> o", attributes!(type = ints_of("")));
        run(&model(21, "-> y", [none, node(op, "o -> y")]), [])
    };
    assert_eq!(with(Op::OptionalHasElement).unwrap(), [Array::scalar(false)]);
    assert!(with(Op::OptionalGetElement).unwrap_err().message().ends_with("the optional is empty"));
}

#[test]
fn a_body_is_converted_with_the_types_that_its_node_gives_it() {
    // Opset 13 adds no bytes, which only the type of the undeclared `s` shows.
    let body = graph("i c s -> c t", [node(Op::Add, "s s -> t")]);
    let mut model = model(21, "n x -> y", [repeat("n _ x -> y", body)]);
    model.graph.inputs[1].ty = Array::scalar(0_u8).ty();
    to_opset(&mut model, 13).unwrap();
    let body = model.graph.nodes[0].subgraphs().next().unwrap();
    assert_eq!(body.nodes[0].op(), Some(Op::Cast));
    let outputs = run(&model, [("n", int(2)), ("x", Array::scalar(70_u8))]);
    assert_eq!(outputs.unwrap(), [Array::scalar(24_u8)]);
}
