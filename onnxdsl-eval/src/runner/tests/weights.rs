//! Weights that are folded, deferred or packed give the bits that the same arrays give as inputs.

use fastrand::Rng;
use onnxdsl_core::DataType::{self, F16, F32, I4, I8, U4, U8};
use onnxdsl_core::ir::{Initializer, Model, Node};
use onnxdsl_core::proto::{from_raw, raw_size};
use onnxdsl_core::{Array, Name, Op, Value, attributes};

use super::build::{constant, graph, int, ints, model, node, node_with, repeat};
use crate::cases::noise;
use crate::{Plan, RunOptions};

type Tensors<'a> = &'a [(&'a str, DataType, &'a [usize])];

fn arrays(tensors: Tensors<'_>) -> Vec<(Name, Array)> {
    let random = &mut Rng::with_seed(1);
    let array = |&(name, dtype, dims): &(&str, DataType, &[usize])| {
        let bytes = Vec::from_iter((0..raw_size(dtype, dims).unwrap()).map(|_| random.u8(..)));
        let array = if dtype.is_float() {
            noise(random, dtype, dims)
        } else {
            from_raw(dtype, dims, &bytes).unwrap()
        };
        (name.into(), array)
    };
    tensors.iter().map(array).collect()
}

fn values(arrays: &[(Name, Array)]) -> Vec<(Name, Value)> {
    arrays.iter().map(|(name, array)| (name.clone(), array.clone().into())).collect()
}

/// The nodes read the first tensor as an input, and make `y`.
fn with_weights(nodes: &[Node], arrays: &[(Name, Array)], input_count: usize) -> Model {
    let names = Vec::from_iter(arrays[..input_count].iter().map(|(name, _)| name.as_str()));
    let mut model = model(21, &format!("{} -> y", names.join(" ")), nodes);
    let weight = |(name, array): &(Name, Array)| Initializer::new(name.clone(), array.clone());
    model.graph.initializers = arrays[input_count..].iter().map(weight).collect();
    model
}

fn observed(plan: &Plan, inputs: &[(Name, Array)]) -> Vec<(String, Value)> {
    let mut seen = Vec::new();
    let observer =
        &mut |_: &Node, name: &str, value: &Value| seen.push((name.to_owned(), value.clone()));
    plan.run_with(values(inputs), RunOptions { observer: Some(observer), ..RunOptions::default() })
        .unwrap();
    seen
}

/// Gives the plan that has the weights as constants.
#[track_caller]
fn assert_as_inputs(nodes: &[Node], tensors: Tensors<'_>) -> Plan {
    let arrays = arrays(tensors);
    let [plan, unprepared] =
        [1, arrays.len()].map(|count| Plan::new(&with_weights(nodes, &arrays, count)).unwrap());
    let expected = unprepared.run(values(&arrays)).unwrap();
    // Floats are packed for the second run, and the third finds them so.
    for _ in 0..3 {
        assert!(plan.run(values(&arrays[..1])).unwrap() == expected);
    }
    assert!(observed(&plan, &arrays[..1]) == observed(&unprepared, &arrays));
    plan
}

/// Also checks that no node makes the weight's `f32` form, which has more than 32 KiB.
#[track_caller]
fn assert_stays_narrow(nodes: &[Node], tensors: Tensors<'_>) {
    let options = RunOptions { memory_limit: Some(8000), ..RunOptions::default() };
    assert_as_inputs(nodes, tensors).run_with(values(&arrays(&tensors[..1])), options).unwrap();
}

fn cast(ports: &str) -> Node {
    node_with(Op::Cast, ports, attributes!(to = F32))
}

fn dequantize(axis: i64, block_size: i64) -> Node {
    node_with(Op::DequantizeLinear, "q s z -> w", attributes!(axis = axis, block_size = block_size))
}

#[test]
fn floats_and_halves() {
    for (dtype, rows) in [(F32, 1), (F32, 3), (F16, 1), (F16, 3)] {
        let (x, gemm) = (
            ("x", dtype, &[rows, 100][..]),
            node_with(Op::Gemm, "x w -> y", attributes!(transB = true)),
        );
        assert_as_inputs(&[node(Op::MatMul, "x w -> y")], &[x, ("w", dtype, &[2, 100, 90])]);
        assert_as_inputs(&[gemm], &[x, ("w", dtype, &[90, 100])]);
    }
    let nodes = [node(Op::Transpose, "h -> t"), cast("t -> w"), node(Op::MatMul, "x w -> y")];
    assert_stays_narrow(&nodes, &[("x", F32, &[2, 100]), ("h", F16, &[90, 100])]);
}

#[test]
fn dequantised_matrices() {
    let cases: [(DataType, Node, &[usize]); 6] = [
        (I8, dequantize(1, 0), &[]),
        (U8, dequantize(1, 0), &[90]),
        (U4, dequantize(0, 32), &[4, 90]),
        (I4, dequantize(0, 48), &[3, 90]),
        // No group of rows shares its scales in these two.
        (I8, dequantize(0, 0), &[100]),
        (U4, dequantize(1, 16), &[100, 6]),
    ];
    for (dtype, dequantize, dims) in cases {
        for rows in [1, 3] {
            let tensors = [
                ("x", F32, &[rows, 100][..]),
                ("q", dtype, &[100, 90]),
                ("s", F32, dims),
                ("z", dtype, dims),
            ];
            assert_stays_narrow(&[dequantize.clone(), node(Op::MatMul, "x w -> y")], &tensors);
        }
    }
}

#[test]
fn a_table_that_nodes_widen_is_both_gathered_and_multiplied() {
    let nodes = [
        cast("q -> a"),
        cast("s -> scales"),
        cast("z -> zeros"),
        constant("blocks", ints(&[3], &[150, 2, 32])),
        node(Op::Reshape, "a blocks -> b"),
        node(Op::Sub, "b zeros -> c"),
        node(Op::Mul, "scales c -> d"),
        constant("rows", ints(&[2], &[150, 64])),
        node(Op::Reshape, "d rows -> table"),
        node_with(Op::Cast, "x -> ids", attributes!(to = DataType::I64)),
        node(Op::Gather, "table ids -> e"),
        node(Op::Transpose, "table -> w"),
        node(Op::MatMul, "e w -> y"),
    ];
    assert_stays_narrow(
        &nodes,
        &[
            ("x", I8, &[2, 2]),
            ("q", U4, &[150, 64]),
            ("s", F16, &[150, 2, 1]),
            ("z", U4, &[150, 2, 1]),
        ],
    );
}

#[test]
fn convolutions() {
    let conv = |op, ports| node_with(op, ports, attributes!(group = 2_i64, pads = vec![1_i64; 4]));
    let (x, dims) = (("x", F32, &[1, 60, 3, 3][..]), &[36, 30, 3, 3][..]);
    assert_as_inputs(&[conv(Op::Conv, "x w b -> y")], &[x, ("w", F32, dims), ("b", F32, &[36])]);
    assert_as_inputs(&[conv(Op::ConvTranspose, "x w -> y")], &[x, ("w", F32, &[60, 4, 3, 3])]);
    assert_as_inputs(
        &[conv(Op::ConvInteger, "x w _ z -> y")],
        &[("x", U8, x.2), ("w", U8, dims), ("z", U8, &[36])],
    );
    let tensors = [x, ("q", I8, dims), ("s", F32, &[36]), ("z", I8, &[36])];
    assert_stays_narrow(&[dequantize(0, 0), conv(Op::Conv, "x w -> y")], &tensors);
}

#[test]
fn a_loop_that_multiplies_by_another_slice_on_each_trip() {
    let body = [
        constant("one", ints(&[1], &[1])),
        constant("width", ints(&[1], &[16])),
        node(Op::Mul, "i one -> start"),
        node(Op::Add, "start width -> end"),
        node(Op::Slice, "w start end one -> part"),
        node(Op::MatMul, "x part -> row"),
    ];
    let nodes = [constant("n", int(20)), repeat("n _ -> y", graph("i c -> c row", body))];
    assert_as_inputs(&nodes, &[("x", F32, &[2, 17]), ("w", F32, &[17, 40])]);
}

#[test]
fn an_input_that_overrides_a_packed_default_is_used() {
    let arrays = arrays(&[("x", F32, &[2, 17]), ("w", F32, &[17, 16])]);
    let mut model = with_weights(&[node(Op::MatMul, "x w -> y")], &arrays, 2);
    let expected = Plan::new(&model).unwrap().run(values(&arrays)).unwrap();
    let zeros = |rows| Array::zeros(F32, &[rows, 16]).unwrap();
    model.graph.initializers.push(Initializer::new("w", zeros(17)));
    let plan = Plan::new(&model).unwrap();
    for _ in 0..3 {
        assert_eq!(plan.run(values(&arrays[..1])).unwrap(), [zeros(2).into()]);
    }
    assert_eq!(plan.run(values(&arrays)).unwrap(), expected);
}

#[test]
fn a_constant_node_that_fails_or_draws_is_left_to_the_run() {
    let plan =
        Plan::new(&model(21, "-> y", [constant("z", int(0)), node(Op::Div, "z z -> y")])).unwrap();
    assert!(plan.run(Vec::new()).unwrap_err().message().ends_with("integer division by zero"));
    let draw = node_with(Op::RandomUniform, "-> y", attributes!(shape = vec![4_i64]));
    let plan = Plan::new(&model(21, "-> y", [draw])).unwrap();
    assert_ne!(plan.run(Vec::new()).unwrap(), plan.run(Vec::new()).unwrap());
}

#[test]
fn constants_that_keep_growing_meet_the_memory_limit_of_the_run() {
    let cases = [
        (Op::StringConcat, attributes!(), Array::scalar("ab".to_owned())),
        (Op::Concat, attributes!(axis = 0_i64), Array::vector([1_u8])),
    ];
    for (op, attributes, first) in cases {
        let doubled = |k| node_with(op, &format!("v{k} v{k} -> v{}", k + 1), attributes.clone());
        let nodes = Vec::from_iter([constant("v0", first)].into_iter().chain((0..50).map(doubled)));
        let options = RunOptions { memory_limit: Some(1 << 20), ..RunOptions::default() };
        let outcome = Plan::new(&model(21, "-> v50", nodes)).unwrap().run_with(Vec::new(), options);
        assert!(outcome.unwrap_err().message().contains("memory limit"));
    }
}
