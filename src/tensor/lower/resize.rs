//! Resize, in a form that `onnx.checker` and onnxruntime accept.

use onnxdsl_core::infer::misjudged_axes;
use onnxdsl_core::ir::{Attributes, Operation};
use onnxdsl_core::{DataType, Op};

use super::cast;
use crate::Result;
use crate::trace::{Handle, apply, apply_one};

pub(crate) fn resize(inputs: &mut [Option<Handle>], attributes: Attributes) -> Result<Handle> {
    let operation = Operation { op: Op::Resize, attributes: &attributes, output_count: 1 };
    // A float literal is an `f64`, but onnxruntime reads the region only as `f32`.
    if operation.string("coordinate_transformation_mode") == Ok("tf_crop_and_resize")
        && let Some(Some(roi)) = inputs.get_mut(1)
    {
        *roi = cast(roi.clone(), DataType::F32)?;
    }
    let misjudged = match &*inputs {
        [Some(x), _, Some(scales), ..] => misjudged_axes(&operation, &x.shape(), &scales.fact()),
        _ => None,
    };
    let resized = apply_one(Op::Resize, inputs, attributes)?;
    let Some(axes) = misjudged else { return Ok(resized) };
    // Unless a Reshape states the true sizes, the first node that needs them is refused. In its
    // operand, 0 keeps a size.
    let mut sizes = vec![0; resized.known_rank("the resized tensor")?];
    for axis in axes {
        sizes[axis] = resized.size(axis as i64).fixed().unwrap_or(0);
    }
    apply!(Reshape(resized, sizes))
}
