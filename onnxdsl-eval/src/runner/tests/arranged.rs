//! Data movement, quantisation and windows give the same values at every opset that it is converted to.

use half::bf16;
use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Attributes, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, Shape, Type, attributes};

use super::{model, run};

/// Converts a node of opset `source` to each target, with the sizes of its first input known and
/// unknown. The others are vectors or scalars whose elements are unknown.
#[track_caller]
fn assert_gives(source: i64, op: Op, attributes: Attributes, inputs: &[Array], outputs: &[Array]) {
    let (names, results) = (&["a", "b", "c", "d"][..inputs.len()], &["x", "y"][..outputs.len()]);
    let node = Node::new(op, names.iter().copied(), results.iter().copied(), attributes);
    for shape in [Shape::fixed(inputs[0].dims()), Shape::of_rank(inputs[0].rank())] {
        let mut declared: Vec<_> =
            names.iter().zip(inputs).map(|(&name, x)| ValueInfo::new(name, x.ty())).collect();
        declared[0].ty = Type::tensor(inputs[0].dtype(), shape);
        for target in [13, 17, 18, 23, 29] {
            let mut model = model(source, declared.clone(), vec![node.clone()], results);
            to_opset(&mut model, target).unwrap();
            let found = run(&model, names.iter().copied().zip(inputs.to_vec())).unwrap();
            assert_eq!(found, outputs, "{op} at opset {target}");
        }
    }
}

fn floats(dims: &[usize], values: &[i16]) -> Array {
    Array::from_vec(dims, values.iter().map(|&value| f32::from(value)).collect()).unwrap()
}

fn row(values: &[i16]) -> Array {
    floats(&[values.len()], values)
}

fn ints(values: &[i64]) -> Array {
    Array::vector(values)
}

#[test]
fn split_keeps_its_parts() {
    let (x, parts) = ([row(&[1, 2, 3])], [row(&[1, 2]), row(&[3])]);
    assert_gives(29, Op::Split, attributes!(num_outputs = 2), &x, &parts);
    assert_gives(11, Op::Split, attributes!(split = vec![2_i64, 1]), &x, &parts);
    assert_gives(7, Op::Split, attributes!(), &[row(&[1, 2])], &[row(&[1]), row(&[2])]);
}

#[test]
fn pad_keeps_its_axes_and_modes() {
    let old = attributes!(pads = vec![1_i64, 0], value = 7_f32);
    assert_gives(7, Op::Pad, old, &[row(&[1])], &[row(&[7, 1])]);
    let (x, nine) = (floats(&[1, 3], &[1, 2, 3]), floats(&[], &[9]));
    let last = [x, ints(&[-1, 3]), nine, Array::vector([-1_i32])];
    assert_gives(29, Op::Pad, attributes!(), &last, &[floats(&[1, 5], &[2, 3, 9, 9, 9])]);
    let wrap = || attributes!(mode = "wrap");
    assert_gives(29, Op::Pad, wrap(), &last, &[floats(&[1, 5], &[2, 3, 2, 3, 2])]);
    assert_gives(29, Op::Pad, wrap(), &[row(&[1, 2, 3]), ints(&[3, -1])], &[row(&[2, 1, 2, 1, 2])]);
}

#[test]
fn newer_operators_are_expanded() {
    let square = |values: [i16; 4]| floats(&[2, 2], &values);
    let x = square([1, 2, 3, 4]);
    assert_gives(29, Op::Trilu, attributes!(), std::slice::from_ref(&x), &[square([1, 2, 0, 4])]);
    let below = [x.clone(), Array::scalar(-1_i64)];
    assert_gives(29, Op::Trilu, attributes!(upper = false), &below, &[square([0, 0, 3, 0])]);

    let (axes, crop) = (attributes!(axes = vec![-1_i64, 0]), [x.clone(), ints(&[1, 3])]);
    assert_gives(29, Op::CenterCropPad, axes, &crop, &[floats(&[3, 1], &[1, 3, 0])]);

    let write = [x, floats(&[2, 1], &[8, 9]), ints(&[3, 0])];
    let circular = attributes!(axis = 1, mode = "circular");
    assert_gives(29, Op::TensorScatter, circular, &write, &[square([1, 8, 9, 4])]);
}

#[test]
fn old_forms_keep_their_meaning() {
    assert_gives(7, Op::TopK, attributes!(k = 1), &[row(&[1, 3])], &[row(&[3]), ints(&[1])]);
    let classes = [ints(&[-1, 1]), Array::scalar(2_i64), row(&[0, 1])];
    assert_gives(9, Op::OneHot, attributes!(), &classes, &[floats(&[2, 2], &[0, 1, 0, 1])]);
    let write = [row(&[1, 2]), ints(&[1]), row(&[9])];
    assert_gives(9, Op::Scatter, attributes!(), &write, &[row(&[1, 9])]);
}

#[test]
fn bf16_goes_through_f32() {
    let (x, top) = (Array::vector([bf16::ZERO, bf16::ONE]), Array::vector([bf16::ONE]));
    assert_gives(29, Op::TopK, attributes!(), &[x, ints(&[1])], &[top, ints(&[1])]);
}

#[test]
fn old_dropout_keeps_everything() {
    let (x, ratio) = (row(&[3, 4]), || attributes!(ratio = 0.9_f32));
    let inputs = [x.clone()];
    assert_gives(7, Op::Dropout, ratio(), &inputs, &[x.clone(), row(&[1, 1])]);
    assert_gives(10, Op::Dropout, ratio(), &inputs, &[x, Array::vector([true, true])]);
}

#[test]
fn quantisation_keeps_its_types() {
    let (codes, two) = (Array::vector([-3_i8, 4]), floats(&[], &[2]));
    let signed = || attributes!(output_dtype = DataType::I8, axis = 0);
    let (x, outputs) = (row(&[-6, 8]), [codes.clone()]);
    assert_gives(29, Op::QuantizeLinear, signed(), &[x.clone(), two.clone()], &outputs);
    assert_gives(29, Op::QuantizeLinear, signed(), &[x.clone(), row(&[2, 2])], &outputs);
    let half = attributes!(output_dtype = DataType::F16);
    assert_gives(29, Op::DequantizeLinear, half, &[codes, two], &[x.cast(DataType::F16).unwrap()]);
}

#[test]
fn packing_is_expanded() {
    let codes = Array::from_vec(&[3, 2], vec![1_u8, 31, 2, 0, 3, 16]).unwrap();
    let packed = Array::from_vec(&[2, 2], vec![65_u8, 31, 12, 64]).unwrap();
    // Each group of 39 ternary digits takes 62 bits, and 3^39 - 1 is 0x383d_9170_b85f_f80a.
    let (digits, words) = (Array::vector([2_u8; 40]), [0xb85f_f80a_u32, 0xb83d_9170, 0, 0]);
    for (mut packing, codes, packed) in [
        (attributes!(bits = 5, axis = 0), codes, packed),
        (attributes!(radix = 3, group_size = 39), digits, Array::vector(words)),
    ] {
        let (inputs, codes) = ([packed.clone(), Array::scalar(codes.dims()[0] as i64)], [codes]);
        assert_gives(29, Op::Unpack, packing.clone(), &inputs, &codes);
        packing.set("output_type", packed.dtype());
        assert_gives(29, Op::Pack, packing, &codes, &[packed]);
    }
}

#[test]
fn hamming_windows_keep_their_weights() {
    let size = [Array::scalar(1_i64)];
    let first = |alpha: f32, beta: f32| [Array::vector([alpha - beta])];
    assert_gives(17, Op::HammingWindow, attributes!(), &size, &first(25.0 / 46.0, 21.0 / 46.0));
    assert_gives(29, Op::HammingWindow, attributes!(), &size, &first(0.54, 0.46));
}
