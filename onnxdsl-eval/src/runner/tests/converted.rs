//! A node gives the same values at every opset that it is converted to.

use half::{bf16, f16};
use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Attributes, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, Shape, Type, attributes};

use super::{model, run};

/// Converts a node of opset `source` to each target. The sizes of its first input stay unknown.
#[track_caller]
pub(super) fn assert_gives(
    source: i64,
    op: Op,
    attributes: Attributes,
    inputs: &[Array],
    expected: Array,
) {
    let names = &["a", "b", "c"][..inputs.len()];
    let mut declared: Vec<_> =
        names.iter().zip(inputs).map(|(&name, array)| ValueInfo::new(name, array.ty())).collect();
    declared[0].ty = Type::tensor(inputs[0].dtype(), Shape::of_rank(inputs[0].rank()));
    let node = Node::new(op, names.iter().copied(), ["y"], attributes);
    let original = model(source, declared, vec![node], &["y"]);
    for target in 13..=29 {
        let mut model = original.clone();
        to_opset(&mut model, target).unwrap();
        let outputs = run(&model, names.iter().copied().zip(inputs.to_vec())).unwrap();
        assert_eq!(outputs, std::slice::from_ref(&expected), "{op} at opset {target}");
    }
}

fn ints(dtype: DataType, values: &[i64]) -> Array {
    Array::vector(values).cast(dtype).unwrap()
}

fn zeros(dims: &[usize]) -> Array {
    Array::zeros(DataType::F32, dims).unwrap()
}

#[test]
fn small_integers_wrap_as_before() {
    use DataType::{I8, I16, U8, U16};
    let cases = [
        (Op::Add, I8, [127, -7], [1, 2], [-128, -5]),
        (Op::Sub, U8, [0, 7], [1, 2], [255, 5]),
        (Op::Mul, U16, [65535, 7], [65535, 2], [1, 14]),
        (Op::Div, I16, [-7, 7], [2, -2], [-3, -3]),
    ];
    for (op, dtype, a, b, y) in cases {
        assert_gives(29, op, attributes!(), &[ints(dtype, &a), ints(dtype, &b)], ints(dtype, &y));
    }
}

#[test]
fn bitwise_not_flips_every_bit() {
    let flips = |x, y| assert_gives(29, Op::BitwiseNot, attributes!(), &[x], y);
    flips(Array::vector([0, 5, i8::MIN, i8::MAX]), Array::vector([-1, -6, i8::MAX, i8::MIN]));
    flips(Array::vector([0, u64::MAX - 1]), Array::vector([u64::MAX, 1]));
}

#[test]
fn signed_shifts_extend_the_sign() {
    use DataType::{I8, I16, I32, I64};
    for (dtype, bits) in [(I8, 8), (I16, 16), (I32, 32), (I64, 64)] {
        let min = -1 << (bits - 1);
        let x = ints(dtype, &[-7, 7, min, 1, -7, 7, -7, 7]);
        let inputs = [x, ints(dtype, &[1, 1, 1, bits - 1, bits, bits, -1, -1])];
        let left = ints(dtype, &[-14, 14, 0, min, 0, 0, 0, 0]);
        let right = ints(dtype, &[-4, 3, min / 2, 0, -1, 0, -1, 0]);
        assert_gives(29, Op::BitShift, attributes!(direction = "LEFT"), &inputs, left);
        assert_gives(29, Op::BitShift, attributes!(direction = "RIGHT"), &inputs, right);
    }
}

#[test]
fn a_float_remainder_takes_the_divisors_sign() {
    const INF: f64 = f64::INFINITY;
    let a = Array::vector([-7.0, 7.0, -4.0, 4.0, 1e17, -1.0, 1.0]);
    let b = Array::vector([2.0, -2.0, 2.0, -2.0, 3.0, INF, INF]);
    let y = Array::vector([1.0, -1.0, 0.0, -0.0, 1.0, INF, 1.0]);
    assert_gives(29, Op::Mod, attributes!(), &[a, b], y);
}

#[test]
fn half_floats_go_through_f32() {
    let brain = |values: [f32; 2]| Array::vector(values.map(bf16::from_f32));
    let (a, b, flags) = (brain([1.5, -2.0]), brain([1.5, 3.0]), Array::vector([true, false]));
    assert_gives(29, Op::GreaterOrEqual, attributes!(), &[a.clone(), b.clone()], flags.clone());
    assert_gives(29, Op::Where, attributes!(), &[flags, b, a.clone()], a);

    let bounds = [1.0, 2.5, 0.5].map(|bound| Array::scalar(f16::from_f32(bound)));
    let range = Array::vector([1.0, 1.5, 2.0].map(f16::from_f32));
    assert_gives(29, Op::Range, attributes!(), &bounds, range);
}

#[test]
fn a_zero_in_reshape_stays_a_zero() {
    let cases: [(&[usize], &[i64], &[usize]); 5] = [
        (&[0, 4], &[4, 0], &[4, 0]),
        (&[3, 0], &[0, 2, 0], &[0, 2, 0]),
        (&[3, 0], &[0], &[0]),
        (&[3, 0], &[-1, 4], &[0, 4]),
        (&[1, 1], &[], &[]),
    ];
    let reshapes = |x, sizes: &[i64], y| {
        assert_gives(29, Op::Reshape, attributes!(allowzero = true), &[x, Array::vector(sizes)], y);
    };
    for (from, sizes, to) in cases {
        reshapes(zeros(from), sizes, zeros(to));
    }
    let counting = |dims| Array::from_vec(dims, (0..6).collect::<Vec<i32>>()).unwrap();
    reshapes(counting(&[2, 3]), &[3, -1], counting(&[3, 2]));
}

#[test]
fn shape_clamps_its_bounds() {
    let cases: [(Attributes, &[i64]); 4] = [
        (attributes!(start = 1_i64), &[3, 4]),
        (attributes!(start = -9_i64, end = -1_i64), &[2, 3]),
        (attributes!(start = -1_i64, end = 9_i64), &[4]),
        (attributes!(start = 2_i64, end = 1_i64), &[]),
    ];
    for (bounds, sizes) in cases {
        assert_gives(29, Op::Shape, bounds, &[zeros(&[2, 3, 4])], Array::vector(sizes));
    }
}

#[test]
fn types_that_older_opsets_lack_are_cast() {
    let x = Array::vector([1.5_f32, -2.5]);
    let like = [x.clone(), Array::scalar(0_i32)];
    assert_gives(29, Op::CastLike, attributes!(), &like, Array::vector([1, -2]));
    let at = [x, Array::vector([-1_i32])];
    assert_gives(29, Op::GatherND, attributes!(), &at, Array::scalar(-2.5_f32));
}

#[test]
fn old_attributes_become_inputs() {
    let x = [Array::vector([1_f32, 2.0, 3.0])];
    let bounds = attributes!(starts = vec![1_i64], ends = vec![99_i64]);
    assert_gives(9, Op::Slice, bounds, &x, Array::vector([2_f32, 3.0]));
    assert_gives(7, Op::Clip, attributes!(max = 2_f32), &x, Array::vector([1_f32, 2.0, 2.0]));
    let last = || attributes!(axes = vec![-1_i64]);
    assert_gives(11, Op::Unsqueeze, last(), &[zeros(&[2])], zeros(&[2, 1]));
    assert_gives(11, Op::Squeeze, last(), &[zeros(&[1, 2, 1])], zeros(&[1, 2]));
    assert_gives(11, Op::Squeeze, attributes!(), &[zeros(&[1, 2, 1])], zeros(&[2]));
}
