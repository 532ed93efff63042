//! Inference over whole models.

use onnxdsl_core::graph::{BlockId, Mistake, ROOT, WorkGraph};
use onnxdsl_core::ir::Model;
use onnxdsl_core::{Array, Op, Result, Type, attributes, passes};

use super::build::{branch, constant, graph, int, ints_of, model, node, node_with, repeat};
use super::functions::{call, function};

struct Inferred {
    graph: WorkGraph,
    mistakes: Vec<Mistake>,
}

fn infer_model(model: &Model) -> Result<Inferred> {
    let mut graph = passes::normalized(model)?.graph;
    Ok(Inferred { mistakes: graph.infer(), graph })
}

impl Inferred {
    fn ty(&self, name: &str) -> &Type {
        self.ty_in(ROOT, name)
    }

    /// In a graph of the last node.
    fn ty_inside(&self, attribute: &str, name: &str) -> &Type {
        self.ty_in(self.graph.subgraph(self.graph[ROOT].last().unwrap(), attribute).unwrap(), name)
    }

    fn ty_in(&self, block: BlockId, name: &str) -> &Type {
        let mut values = self.graph.values_of(block).into_iter().map(|value| &self.graph[value]);
        &values.find(|value| value.name() == name).unwrap().fact.ty
    }
}

/// Its first input is `int64[n, 2]`.
fn on_matrix(mut model: Model) -> Model {
    model.graph.inputs[0].ty = ints_of("n 2");
    model
}

#[test]
fn a_loop_keeps_only_the_sizes_that_hold_on_every_trip() {
    let grow = node_with(Op::Concat, "s x -> t", attributes!(axis = 1_i64));
    let mut body = graph("i c s -> c t x", [grow]);
    body.inputs[2].ty = ints_of("n 2");
    let nodes = [
        constant("three", int(3)),
        constant("go", Array::scalar(true)),
        repeat("three go x -> y rows", body),
    ];
    let model = on_matrix(model(21, "x -> y rows", nodes));
    let inferred = infer_model(&model).unwrap();
    assert_eq!(inferred.ty("y").to_string(), "int64[n, ?]");
    assert_eq!(*inferred.ty("rows"), ints_of("3 n 2"));
    assert_eq!(inferred.ty_inside("body", "s").to_string(), "int64[n, ?]");
}

#[test]
fn the_declared_shape_of_a_sequences_items_is_not_believed() {
    let mut ragged = on_matrix(model(21, "x k -> y", [node(Op::SplitToSequence, "x k -> y")]));
    ragged.graph.outputs[0].ty = Type::Sequence(ints_of("1 2").into());
    assert_eq!(infer_model(&ragged).unwrap().ty("y").to_string(), "seq(int64[?, 2])");
}

#[test]
fn arithmetic_on_fixed_sizes_is_followed() {
    let nodes =
        [node(Op::Shape, "x -> s"), node(Op::Add, "s s -> t"), node(Op::ConstantOfShape, "t -> y")];
    let mut model = model(21, "x -> y", nodes);
    model.graph.inputs[0].ty = ints_of("3 2");
    assert_eq!(infer_model(&model).unwrap().ty("y").to_string(), "float[6, 4]");
}

#[test]
fn sibling_branches_may_give_one_name_two_types() {
    let arm = |op| graph("-> t", [node(op, "x -> t")]);
    let model =
        on_matrix(model(21, "x c -> y", [branch("c -> y", arm(Op::Neg), arm(Op::Transpose))]));
    let inferred = infer_model(&model).unwrap();
    let inside = |name| inferred.ty_inside(name, "t").clone();
    assert_eq!([inside("then_branch"), inside("else_branch")], [ints_of("n 2"), ints_of("2 n")]);
    assert_eq!(inferred.ty("y").to_string(), "int64[?, ?]");
}

#[test]
fn sizes_pass_through_functions_of_older_opsets() {
    let lift = node_with(Op::Unsqueeze, "a -> b", attributes!(axes = vec![0_i64]));
    let functions = vec![function("lift", 11, "a -> b", [lift])];
    let model = Model { functions, ..model(12, "x -> y", [call("lift", "x -> y", attributes!())]) };
    assert_eq!(*infer_model(&on_matrix(model)).unwrap().ty("y"), ints_of("1 n 2"));
}

#[test]
fn mistakes_are_reported_and_inference_goes_on() {
    let wrong =
        graph("-> t", [constant("k", Array::vector([0_i64; 3])), node(Op::Add, "x k -> t")]);
    let nodes = [branch("c -> y", wrong, graph("-> x", [])), node(Op::Neg, "x -> z")];
    let mut model = on_matrix(model(21, "x c -> y z", nodes));
    model.graph.outputs[1].ty = ints_of("n 5");
    let inferred = infer_model(&model).unwrap();
    assert_eq!(*inferred.ty("z"), ints_of("n 2"));
    let blamed = |it: &Mistake| inferred.graph.blame(it.node, it.error.clone()).to_string();
    let messages: Vec<_> = inferred.mistakes.iter().rev().map(blamed).collect();
    let expected = [
        "the node that makes `z`: `z` is declared as int64[n, 5], but is int64[n, 2]",
        "the node that makes `t`: Add(int64[n, 2], int64[3]): the shapes [n, 2] and [3] do not broadcast",
    ];
    assert_eq!(messages, expected);
}
