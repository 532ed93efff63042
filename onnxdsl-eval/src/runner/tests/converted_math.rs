//! Activations, reductions and Gemm give the same values at every opset that they are converted to.

use onnxdsl_core::DataType::{BF16, Bool, F16, F32, F64, I16, I32};
use onnxdsl_core::compare::{Tolerance, compare_values};
use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Attributes, Model, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, Shape, Type, attributes};

use super::{model, run};

fn array(dtype: DataType, dims: &[usize], values: &[f64]) -> Array {
    Array::from_f64s(dtype, dims, values).unwrap()
}

/// One node, whose first input has unknown sizes and whose other inputs are constants.
fn single(opset: i64, op: Op, attributes: Attributes, inputs: &[Array]) -> Model {
    let names = &["x", "b", "c"][..inputs.len()];
    let constants = names.iter().zip(inputs).skip(1).map(|(&name, array)| {
        Node::new(Op::Constant, [""; 0], [name], attributes!(value = array.clone()))
    });
    let nodes = constants.chain([Node::new(op, names.iter().copied(), ["y"], attributes)]);
    let ty = Type::tensor(inputs[0].dtype(), Shape::of_rank(inputs[0].rank()));
    model(opset, vec![ValueInfo::new("x", ty)], nodes.collect(), &["y"])
}

fn result(model: &Model, x: &Array) -> Array {
    run(model, [("x", x.clone())]).unwrap().remove(0)
}

#[track_caller]
fn assert_gives(source: i64, op: Op, attributes: Attributes, inputs: &[Array], expected: Array) {
    let tolerance = Tolerance { atol: 0.0, ..Tolerance::for_type(expected.dtype()) };
    let original = single(source, op, attributes, inputs);
    for target in [13, 17, 19, 21, 27, 29] {
        let mut model = original.clone();
        to_opset(&mut model, target).unwrap();
        let found = result(&model, &inputs[0]);
        let agrees =
            compare_values(&found.clone().into(), &expected.clone().into(), Some(tolerance));
        assert!(agrees.is_none(), "{op} at opset {target} gave {found:?}, not {expected:?}");
    }
}

/// The kernels have tests of their own, so here they judge the older forms.
#[track_caller]
fn assert_keeps_values(op: Op, attributes: Attributes, inputs: &[Array]) {
    let expected = result(&single(29, op, attributes.clone(), inputs), &inputs[0]);
    assert_gives(29, op, attributes, inputs, expected);
}

#[test]
fn newer_activations_are_expanded() {
    for dtype in [F16, BF16, F32, F64] {
        let x = array(dtype, &[6], &[-1.5, -0.25, 0.0, 0.75, 20.0, f64::NAN]);
        let (one, two) = ([x.clone()], [x.clone(), x]);
        for op in [Op::Gelu, Op::HardSwish, Op::Mish, Op::Swish, Op::Sin, Op::LeakyRelu, Op::IsInf]
        {
            assert_keeps_values(op, attributes!(), &one);
        }
        assert_keeps_values(Op::Celu, attributes!(alpha = 2_f32), &one);
        assert_keeps_values(Op::Gelu, attributes!(approximate = "tanh"), &one);
        assert_keeps_values(Op::GeGLU, attributes!(), &two);
        assert_keeps_values(Op::SwiGLU, attributes!(alpha = 0.5_f32), &two);
    }
    let x = [array(I16, &[2], &[-3.0, 3.0])];
    assert_gives(29, Op::Relu, attributes!(), &x, array(I16, &[2], &[0.0, 3.0]));
}

#[test]
fn expm1_and_log1p_stay_accurate_near_zero() {
    const INF: f64 = f64::INFINITY;
    let values = [0.0, 1e-20, -3e-7, 1e-4, 0.5, -1.0, -2.0, 80.0, 1e30, INF, -INF, f64::NAN];
    for dtype in [F32, F64] {
        let x = [array(dtype, &[values.len()], &values)];
        assert_keeps_values(Op::Expm1, attributes!(), &x);
        assert_keeps_values(Op::Log1p, attributes!(), &x);
    }
}

#[test]
fn log_cum_sum_exp_is_expanded_for_any_size() {
    const INF: f64 = f64::INFINITY;
    let values = [-INF, -INF, 1.0, 900.0, 900.0, 2.0, 3.0, INF, INF, f64::NAN];
    assert_keeps_values(
        Op::LogCumSumExp,
        attributes!(axis = -1_i64),
        &[array(F32, &[2, 5], &values)],
    );
}

#[test]
fn axes_move_between_attribute_and_input() {
    let x = || array(F32, &[2, 2], &[1.0, -2.0, 3.0, 4.0]);
    let last = || attributes!(axes = vec![-1_i64], keepdims = false);
    assert_gives(11, Op::ReduceSum, last(), &[x()], array(F32, &[2], &[-1.0, 7.0]));
    assert_gives(13, Op::ReduceMax, last(), &[x()], array(F32, &[2], &[1.0, 4.0]));
    assert_gives(7, Op::ReduceMean, attributes!(), &[x()], array(F32, &[1, 1], &[1.5]));
    for op in
        [Op::ReduceL1, Op::ReduceL2, Op::ReduceLogSum, Op::ReduceLogSumExp, Op::ReduceSumSquare]
    {
        for axes in [&[][..], &[0_i64]] {
            for noop in [false, true] {
                let attributes = attributes!(noop_with_empty_axes = noop);
                assert_keeps_values(op, attributes, &[x(), Array::vector(axes)]);
            }
        }
    }
}

#[test]
fn axes_that_are_computed_need_opset_18() {
    let x = ValueInfo::new("x", Type::tensor(DataType::I64, Shape::fixed(&[1])));
    let node = Node::new(Op::ReduceMax, ["x", "x"], ["y"], attributes!());
    let error = to_opset(&mut model(29, vec![x], vec![node], &["y"]), 13).unwrap_err();
    assert!(error.message().ends_with("constant there; the lowest opset that works is 18"));
}

#[test]
fn types_that_a_version_lacks_are_cast() {
    for (op, identity) in [(Op::ReduceMax, 0.0), (Op::ReduceMin, 1.0)] {
        let reduces = |x, y| assert_gives(29, op, attributes!(), &[x], array(Bool, &[1], &[y]));
        reduces(array(Bool, &[0], &[]), identity);
        reduces(array(Bool, &[2], &[0.0, 1.0]), 1.0 - identity);
    }
    let x = [array(I32, &[2], &[10.0, 20.0])];
    assert_gives(13, Op::ReduceLogSum, attributes!(), &x, array(I32, &[1], &[3.0]));
    let inputs = [array(F16, &[2], &[1.0, 2.0]), Array::scalar(0_i64)];
    assert_gives(29, Op::CumSum, attributes!(), &inputs, array(F16, &[2], &[1.0, 3.0]));
}

#[test]
fn the_old_softmax_works_on_all_trailing_axes() {
    let zeros = [array(F32, &[1, 2, 2], &[0.0; 4])];
    let gives = |op, attributes, y: [f64; 4]| {
        assert_gives(11, op, attributes, &zeros, array(F32, &[1, 2, 2], &y));
    };
    gives(Op::Softmax, attributes!(), [0.25; 4]);
    gives(Op::Softmax, attributes!(axis = 2_i64), [0.5; 4]);
    gives(Op::Hardmax, attributes!(axis = -2_i64), [1.0, 0.0, 0.0, 0.0]);
    let empty = array(F32, &[2, 0, 3], &[]);
    assert_gives(7, Op::LogSoftmax, attributes!(), std::slice::from_ref(&empty), empty.clone());
}

#[test]
fn gemm_of_any_rank_becomes_a_matmul() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    for dtype in [F16, F32, I32] {
        for dims in [&[2][..], &[2, 2], &[2, 2, 2]] {
            let a = array(dtype, dims, &values[..1 << dims.len()]);
            let inputs = [a, array(dtype, &[2, 2], &values[..4]), array(dtype, &[2], &values[..2])];
            let attributes =
                attributes!(transA = true, transB = true, alpha = 0.5_f32, beta = 2_f32);
            assert_keeps_values(Op::Gemm, attributes, &inputs);
            assert_keeps_values(Op::Gemm, attributes!(), &inputs[..2]);
        }
    }
}
