//! Kernels that are large enough to be shared give the same bits on any number of threads.

use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Op, Value, attributes};

use super::build::{model, node_with};
use crate::{Plan, RunOptions};

fn noise(dims: &[usize]) -> Array {
    let mut random = fastrand::Rng::with_seed(dims.len() as u64);
    let values = (0..dims.iter().product()).map(|_| random.f32() - 0.5);
    Array::from_vec(dims, values.collect()).unwrap()
}

#[track_caller]
fn assert_same_bits(op: Op, attributes: Attributes, inputs: &[Array]) {
    let names = &["a", "b"][..inputs.len()];
    let ports = format!("{} -> y", names.join(" "));
    let plan = Plan::new(&model(21, &ports, [node_with(op, &ports, attributes)])).unwrap();
    let [one, two] = [1, 2].map(|threads| {
        let named =
            names.iter().zip(inputs).map(|(&name, x)| (name.into(), Value::from(x.clone())));
        let options = RunOptions { threads, ..RunOptions::default() };
        plan.run_with(named.collect(), options).unwrap().remove(0).into_tensor().unwrap()
    });
    assert_eq!(one, two);
}

#[test]
fn matrix_products() {
    let cases: [[&[usize]; 2]; 5] = [
        [&[50, 300], &[300, 301]],
        [&[33, 4300], &[4300, 30]],
        [&[5, 70, 120], &[5, 120, 101]],
        [&[700], &[700, 801]],
        [&[801, 700], &[700]],
    ];
    for dims in cases {
        assert_same_bits(Op::MatMul, attributes!(), &dims.map(noise));
    }
    let doubles = cases[0].map(|dims| noise(dims).cast(DataType::F64).unwrap());
    assert_same_bits(Op::MatMul, attributes!(), &doubles);
}

#[test]
fn convolutions() {
    let cases: [(i64, [&[usize]; 2]); 4] = [
        (1, [&[1, 30, 31, 31], &[17, 30, 3, 3]]),
        (1, [&[1, 70, 9, 9], &[90, 70, 3, 3]]),
        (2, [&[1, 60, 15, 15], &[40, 30, 3, 3]]),
        (90, [&[1, 90, 27, 27], &[90, 1, 3, 3]]),
    ];
    for (group, dims) in cases {
        let attributes = attributes!(group = group, pads = vec![1_i64; 4]);
        assert_same_bits(Op::Conv, attributes, &dims.map(noise));
    }
}

#[test]
fn elementwise_functions_and_softmax() {
    for op in [Op::Erf, Op::Softmax] {
        assert_same_bits(op, attributes!(), &[noise(&[401, 333])]);
    }
}
