//! `Model::call`, also on models in forms that no export has.

use onnxdsl::prelude::*;
use onnxdsl_core::ir::{self, Attributes, Graph, Initializer, Node, Opsets, ValueInfo};
use onnxdsl_core::{Array, DataType, Dim, Op, Type, attributes, proto};

use super::structure::nested;
use super::{assert_gives, check};
use crate::support::{assert_mentions, assert_reported, count, int};

fn floats(name: &str, sizes: &[i64]) -> ValueInfo {
    let sizes: Vec<_> = sizes.iter().copied().map(Dim::Fixed).collect();
    ValueInfo::new(name, Type::tensor(DataType::F32, sizes))
}

fn loaded(ir_version: i64, opset: i64, graph: &Graph) -> Model {
    let (opsets, graph) =
        (Opsets(vec![("".into(), opset)]), Graph { name: "old".into(), ..graph.clone() });
    let model = ir::Model { ir_version, opsets, graph, ..ir::Model::default() };
    Model::from_bytes(&proto::encode_model(&model).unwrap()).unwrap()
}

#[script]
fn wrapped(#[shape(a, b, c)] x: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
    inner.call(x)
}

#[test]
fn an_old_operator_keeps_its_meaning() {
    let graph = Graph {
        inputs: vec![floats("x", &[1, 2, 2])],
        outputs: vec![floats("y", &[1, 2, 2])],
        nodes: vec![Node::new(Op::Softmax, ["x"], ["y"], Attributes::NONE)],
        ..Graph::default()
    };
    let zeros = Tensor::<f32>::zeros([1, 2, 2]);
    check!(wrapped(&zeros; &loaded(6, 11, &graph)) == Tensor::full([1, 2, 2], 0.25));
    check!(wrapped(&zeros; &loaded(7, 13, &graph)) == Tensor::full([1, 2, 2], 0.5));
}

#[test]
fn an_input_with_an_initializer_is_no_argument() {
    let graph = Graph {
        inputs: vec![floats("bias", &[1]), floats("x", &[1, 1, 2])],
        outputs: vec![floats("y", &[1, 1, 2])],
        initializers: vec![Initializer::new("bias", Array::vector([10.0_f32]))],
        nodes: vec![Node::new(Op::Add, ["x", "bias"], ["y"], Attributes::NONE)],
        ..Graph::default()
    };
    for model in [loaded(3, 8, &graph), loaded(7, 13, &graph)] {
        check!(wrapped(&tensor![[[1.0_f32, 2.0]]]; &model) == tensor![[[11.0, 12.0]]]);
    }
}

#[test]
fn stale_annotations_are_not_taken_over() {
    let graph = Graph {
        inputs: vec![ValueInfo::new("x", Type::Tensor(DataType::F32, Default::default()))],
        outputs: vec![floats("y", &[1])],
        value_info: vec![floats("negative", &[1])],
        nodes: vec![
            Node::new(Op::Neg, ["x"], ["negative"], Attributes::NONE),
            Node::new(Op::Abs, ["negative"], ["y"], Attributes::NONE),
        ],
        ..Graph::default()
    };
    #[script]
    fn length(#[shape(n)] x: &Tensor<f32>, inner: &Model) -> Tensor<i64> {
        inner.call::<Tensor<f32>>(x).dim(0)
    }
    check!(length(&tensor![1.0_f32, 2.0]; &loaded(7, 13, &graph)) == int(2));
}

#[test]
fn subgraphs_that_share_names_or_pass_on_their_inputs_are_repaired() {
    let untyped =
        |names: &[&str]| names.iter().map(|name| ValueInfo::new(*name, Type::Unknown)).collect();
    let scalar = |name, dtype| ValueInfo::new(name, Type::tensor(dtype, Vec::<Dim>::new()));
    let body = Graph {
        name: "body".into(),
        inputs: vec![
            scalar("i", DataType::I64),
            scalar("go", DataType::Bool),
            floats("x", &[1, 1, 1]),
        ],
        outputs: untyped(&["go", "next"]),
        initializers: vec![Initializer::new("w", Array::scalar(2.0_f32))],
        nodes: vec![Node::new(Op::Mul, ["x", "w"], ["next"], Attributes::NONE)],
        ..Graph::default()
    };
    let other =
        Graph { initializers: vec![Initializer::new("w", Array::scalar(3.0_f32))], ..body.clone() };
    let graph = Graph {
        inputs: vec![floats("x", &[1, 1, 1])],
        outputs: vec![floats("y", &[1, 1, 1])],
        initializers: vec![
            Initializer::new("n", Array::scalar(2_i64)),
            Initializer::new("on", Array::scalar(true)),
        ],
        nodes: vec![
            Node::new(Op::Loop, ["n", "on", "x"], ["half"], attributes![body = body]),
            Node::new(Op::Loop, ["n", "on", "half"], ["y"], attributes![body = other]),
        ],
        ..Graph::default()
    };
    check!(wrapped(&tensor![[[1.0_f32]]]; &loaded(6, 11, &graph)) == tensor![[[36.0]]]);
}

#[test]
fn a_model_with_functions_and_branches_is_called_in_a_loop() {
    #[script(function, domain = "test")]
    fn add(x: &Tensor<i64>, amount: Attr<i64>) -> Tensor<i64> {
        x + amount
    }
    #[script]
    fn step(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<bool>) {
        let next = if n % 2 == 0 { n / 2 } else { add(&(3 * n), 1.into()) };
        (next.clone(), next == 1)
    }
    #[script]
    fn collatz(#[shape()] mut n: Tensor<i64>, step: &Model) -> Tensor<i64> {
        let (mut steps, mut is_done) = (int(0), n == 1);
        while !is_done {
            (n, is_done) = step.call(&n);
            steps += 1;
        }
        steps
    }
    for (inner_opset, outer_opset) in [(13, 24), (24, 13)] {
        let inner = step::export().opset(inner_opset).build().unwrap();
        check!(collatz(int(6); &inner) == int(8));
        assert_gives(&collatz::export(&inner).opset(outer_opset).build().unwrap(), int(6), int(8));
    }
}

#[script]
fn project(#[shape(n, 2)] x: &Tensor<f32>) -> Tensor<f32> {
    x.matmul(tensor![[0.0, 1.0], [2.0, 0.0]].named("weight"))
}

#[test]
fn weights_are_stored_once_and_size_names_do_not_clash() {
    #[script]
    fn both(
        #[shape(m, 2)] a: &Tensor<f32>,
        #[shape(n, 2)] b: &Tensor<f32>,
        inner: &Model,
    ) -> [Tensor<f32>; 2] {
        [inner.call(inner.call::<Tensor<f32>>(a)), inner.call(b)]
    }
    let (a, b) = (tensor![[1.0_f32, 2.0]], tensor![[1.0_f32, 0.0], [0.0, 1.0]]);
    let inner = project::export().build().unwrap();
    let model =
        check!(both(&a, &b; &inner) == [tensor![[2.0, 4.0]], tensor![[0.0, 1.0], [2.0, 0.0]]]);
    assert_eq!(model.graph().initializer_names().collect::<Vec<_>>(), ["weight"]);
    assert_eq!(count(&model, "MatMul"), 3);
    let shapes: Vec<_> = model.graph().outputs().map(|output| output.shape()).collect();
    assert_eq!(shapes, [shape![m, 2], shape![n, 2]]);
}

#[test]
fn a_function_may_call_a_model() {
    #[script(function, domain = "test")]
    fn layer(x: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
        inner.call(x)
    }
    #[script]
    fn layers(#[shape(n, 2)] x: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
        layer(&layer(x, inner), inner)
    }
    let inner = project::export().build().unwrap();
    let model = check!(layers(&tensor![[1.0_f32, 2.0]]; &inner) == tensor![[2.0, 4.0]]);
    assert_eq!(model.functions().len(), 1);
}

#[test]
fn wrong_arguments_and_results_are_reported_at_the_call() {
    let inner = project::export().build().unwrap();
    type Call = fn(&Model, &Tensor<f32>) -> Tensor<f32>;
    let calls: [(Call, &[&str]); 5] = [
        (|model, x| model.call(x.reshape([2, 3])), &["`x`", "[n, 2]", "[2, 3]"]), // here
        (|model, x| model.call(x.flatten()), &["`x`", "[n, 2]", "[6]"]),          // here
        (|model, x| model.call(x.cast::<f64>()), &["`x`", "float", "double"]),    // here
        (|model, x| model.call((x, x)), &["2 were given"]),                       // here
        (|model, x| model.call::<Tensor<i8>>(x).cast(), &["int8", "float"]),      // here
    ];
    for (call, words) in calls {
        let eager = onnxdsl::attempt(|| call(&inner, &Tensor::zeros([3, 2])));
        let export =
            Export::new("outer", |graph| _ = call(&inner, &graph.input("x", shape![3, 2])));
        for error in [eager.unwrap_err(), export.build().unwrap_err()] {
            assert_mentions(&error, words);
            assert_reported(error, "the model `project`");
        }
    }
}

#[test]
fn a_models_subgraphs_count_towards_the_depth() {
    #[script]
    fn guarded(#[shape()] x: &Tensor<i64>, inner: &Model) -> Tensor<i64> {
        if x > 0 { inner.call(x) } else { int(0) } // here
    }
    check!(guarded(&int(50); &nested::export(30).build().unwrap()) == int(-50));
    let deepest = nested::export(31).build().unwrap();
    assert_reported(guarded::export(&deepest).build().unwrap_err(), "nested more than 31 deep");
}
