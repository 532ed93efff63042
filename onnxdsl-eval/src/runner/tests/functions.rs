//! A model's own functions.

use onnxdsl_core::ir::{AttributeKind, AttributeValue, Attributes, Function, Model, Node, Opsets};
use onnxdsl_core::passes::inline_functions;
use onnxdsl_core::{Array, Op, attributes};
use rustc_hash::FxHashSet;

use super::build::{branch, graph, int, ints, model, node, node_with};
use super::{Plan, run};

pub(super) fn function(
    name: &str,
    opset: i64,
    ports: &str,
    nodes: impl Into<Vec<Node>>,
) -> Function {
    let mut body = graph(ports, nodes);
    body.name = name.into();
    let opsets = Opsets(vec![("".into(), opset), ("my".into(), 1)]);
    Function { domain: "my".into(), opsets, body, ..Function::default() }
}

pub(super) fn call(name: &str, ports: &str, attributes: Attributes) -> Node {
    Node { domain: "my".into(), op_type: name.into(), ..node_with(Op::Identity, ports, attributes) }
}

fn reference(name: &str) -> AttributeValue {
    AttributeValue::Reference(name.into(), AttributeKind::Int)
}

/// Multiplies by its attribute `by`, which is 2 by default.
fn scale() -> Function {
    let factor = node_with(Op::Constant, "-> t", attributes!(value_int = reference("by")));
    let function = function("scale", 21, "x -> y", [factor, node(Op::Mul, "x t -> y")]);
    Function { attribute_defaults: attributes!(by = 2_i64), ..function }
}

#[test]
fn attributes_pass_through_calls_and_fall_back_on_defaults() {
    let outer = function(
        "outer",
        21,
        "x -> y",
        [call("scale", "x -> y", attributes!(by = reference("k")))],
    );
    let nodes = [
        call("scale", "x -> t", attributes!(by = 3_i64)),
        call("outer", "t -> y", attributes!(k = 5_i64)),
        call("outer", "y -> z", attributes!()),
    ];
    let model = Model { functions: vec![outer, scale()], ..model(21, "x -> t y z", nodes) };
    assert_eq!(run(&model, [("x", int(1))]).unwrap(), [int(3), int(15), int(30)]);
}

#[test]
fn an_overload_is_another_function() {
    let negate = Function {
        overload: "minus".into(),
        ..function("scale", 21, "x -> y", [node(Op::Neg, "x -> y")])
    };
    let minus = Node { overload: "minus".into(), ..call("scale", "x -> z", attributes!()) };
    let nodes = [call("scale", "x -> y", attributes!()), minus];
    let model = Model { functions: vec![negate, scale()], ..model(21, "x -> y z", nodes) };
    assert_eq!(run(&model, [("x", int(4))]).unwrap(), [int(8), int(-4)]);
}

#[test]
fn inlining_leaves_every_name_unique_and_every_output_its_own_node() {
    let arm = || graph("-> t", [call("scale", "x -> t", attributes!())]);
    let pick = function("pick", 21, "c x -> y y x", [branch("c -> y", arm(), arm())]);
    let nodes = [
        call("pick", "c x -> t y scale_2/t", attributes!()),
        call("pick", "c t -> _ z", attributes!()),
    ];
    let mut model =
        Model { functions: vec![pick, scale()], ..model(21, "c x -> t y scale_2/t z", nodes) };
    inline_functions(&mut model).unwrap();
    assert_eq!((model.functions.len(), model.opsets.get("my")), (0, None));
    let outputs = run(&model, [("c", Array::scalar(true)), ("x", int(1))]).unwrap();
    assert_eq!(outputs, [int(2), int(2), int(1), int(4)]);
    let mut names = FxHashSet::default();
    model.graph.walk(&mut |graph| {
        graph.defined_names().for_each(|name| assert!(names.insert(name), "{name}"))
    });
}

#[test]
fn a_function_keeps_the_meaning_of_its_own_opset() {
    let axes = AttributeValue::Reference("at".into(), AttributeKind::Ints);
    let old = function(
        "lift",
        11,
        "x -> y",
        [node_with(Op::Unsqueeze, "x -> y", attributes!(axes = axes))],
    );
    let nodes = [call("lift", "x -> y", attributes!(at = vec![1_i64]))];
    let model = Model { functions: vec![old], ..model(21, "x -> y", nodes) };
    assert_eq!(run(&model, [("x", ints(&[2], &[1, 2]))]).unwrap(), [ints(&[2, 1], &[1, 2])]);
}

#[test]
fn broken_functions_are_refused() {
    let calling = |name: &str, callee: &str| {
        function(name, 21, "x -> y", [call(callee, "x -> y", attributes!())])
    };
    let chain = (0..200).map(|i| calling(&"f".repeat(i + 1), &"f".repeat(i + 2)));
    for (functions, cause) in [
        (vec![calling("f", "g"), calling("g", "f")], "function `f` is recursive"),
        (vec![calling("f", "scale"); 2], "function `f` is defined twice"),
        (vec![calling("f", "g")], "no operator `g` in the domain `my`"),
        (vec![function("f", 21, "a -> y", [node(Op::Neg, "x -> y")])], "`x` is not defined"),
        (vec![function("f", 21, "-> y", [])], "1 inputs are too many"),
        (chain.collect(), "calls nest more than 100 deep"),
    ] {
        let model =
            Model { functions, ..model(21, "x -> y", [call("f", "x -> y", attributes!())]) };
        let error = Plan::new(&model).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
