//! Operators on images give the same values at every opset that they are converted to.

use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::{Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Op, attributes};

use super::converted::assert_gives;
use super::{model, run};

fn floats(dims: &[usize], values: &[f64]) -> Array {
    Array::from_f64s(DataType::F32, dims, values).unwrap()
}

#[test]
fn space_to_depth_keeps_its_channel_order() {
    let values = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
    let (x, y) = (floats(&[1, 2, 2, 2], &values), floats(&[1, 8, 1, 1], &values));
    assert_gives(29, Op::SpaceToDepth, attributes!(blocksize = 2_i64, mode = "CRD"), &[x], y);
}

#[test]
fn an_affine_grid_stretches_and_shifts() {
    let theta = floats(&[1, 2, 3], &[2.0, 0.0, 1.0, 0.0, 4.0, 0.0]);
    let grid = floats(&[1, 2, 2, 2], &[0.0, -2.0, 2.0, -2.0, 0.0, 2.0, 2.0, 2.0]);
    assert_gives(
        29,
        Op::AffineGrid,
        attributes!(),
        &[theta, Array::vector([1_i64, 1, 2, 2])],
        grid,
    );
}

#[test]
fn the_first_resize_rounds_by_the_direction_of_each_axis() {
    let x = floats(&[1, 4], &[1.0, 2.0, 3.0, 4.0]);
    let y = floats(&[2, 3], &[1.0, 3.0, 4.0, 1.0, 3.0, 4.0]);
    assert_gives(10, Op::Resize, attributes!(), &[x, floats(&[2], &[2.0, 0.75])], y);
}

#[test]
fn resize_keeps_its_axes() {
    let inputs = [floats(&[2, 1], &[1.0, 2.0]), floats(&[0], &[]), floats(&[1], &[2.0])];
    let y = floats(&[2, 2], &[1.0, 1.0, 2.0, 2.0]);
    assert_gives(29, Op::Resize, attributes!(axes = vec![-1_i64]), &inputs, y);
}

#[test]
fn col2im_becomes_a_scatter() {
    let (image, block) = (Array::vector([3_i64]), Array::vector([2_i64]));
    let inputs = [("x", floats(&[1, 2, 2], &[1.0, 2.0, 4.0, 8.0])), ("i", image), ("b", block)];
    let declared = inputs.iter().map(|(name, array)| ValueInfo::new(*name, array.ty())).collect();
    let attributes = attributes!(dilations = vec![2_i64], pads = vec![1_i64, 0]);
    let node = Node::new(Op::Col2Im, ["x", "i", "b"], ["y"], attributes);
    let mut model = model(29, declared, vec![node], &["y"]);
    to_opset(&mut model, 16).unwrap();
    assert_eq!(run(&model, inputs).unwrap(), [floats(&[1, 1, 3], &[2.0, 4.0, 8.0])]);
}
