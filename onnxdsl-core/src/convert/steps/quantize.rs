//! Changes to linear quantisation.

use super::{Builder, Change, Draft, Outcome};
use crate::{Array, DataType, Op, Result, emit, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(13, &[Op::DequantizeLinear, Op::QuantizeLinear]).down(one_scale_for_all),
    Change::at(19, &[Op::DequantizeLinear]).down(dequantize_to_f32),
    Change::at(21, &[Op::QLinearMatMul]).down(widen_scales),
    Change::at(21, &[Op::QuantizeLinear]).down(name_type_by_zero_point),
    Change::at(23, &[Op::QuantizeLinear]).down(cast_to_precision),
    Change::at(23, &[Op::DequantizeLinear]).down(dequantize_to_f32),
    Change::at(24, &[Op::DequantizeLinear]).down(dequantize_to_f32),
];

fn one_scale_for_all(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let is_single = draft.input(1)?.fact.shape().element_count().fixed() == Some(1);
    ensure!(is_single, "it has one scale for all elements there");
    draft.attributes.remove("axis");
    Ok(Outcome::Kept)
}

fn widen_scales(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    for position in [1, 4, 6] {
        draft.set_input(position, builder.cast(draft.input(position)?, DataType::F32)?);
    }
    Ok(Outcome::Kept)
}

fn name_type_by_zero_point(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let dtype = draft.operation().optional_dtype("output_dtype")?;
    draft.attributes.remove("output_dtype");
    if let (Some(dtype), Err(_)) = (dtype, draft.input(2)) {
        let scale = draft.input(1)?;
        let zeros = match scale.fact.shape().to_fixed().filter(|dims| dims.is_empty()) {
            Some(scalar) => builder.constant(Array::zeros(dtype, &scalar)?)?,
            None => emit!(builder, Cast(ConstantOfShape(Shape(scale)), to = dtype))?,
        };
        draft.set_input(2, zeros);
    }
    Ok(Outcome::Kept)
}

/// The division took place in the type that both operands had.
fn cast_to_precision(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let precision = match draft.operation().optional_dtype("precision")?.or(draft.dtype(1)) {
        Some(DataType::F8E8M0) => DataType::F32,
        Some(dtype) if dtype.is_float() => dtype,
        _ => return Ok(Outcome::Kept),
    };
    draft.attributes.remove("precision");
    for position in [0, 1] {
        if draft.dtype(position).is_some() {
            draft.set_input(position, builder.cast(draft.input(position)?, precision)?);
        }
    }
    Ok(Outcome::Kept)
}

/// Scales had to be `float` before opset 19, and of the result's type before 23.
fn dequantize_to_f32(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let Some(scale) = draft.dtype(1) else { return Ok(Outcome::Kept) };
    let result = draft.operation().optional_dtype("output_dtype")?.unwrap_or(scale);
    let allows_scale = scale == DataType::F32 || draft.target >= 19 && scale != DataType::F8E8M0;
    if allows_scale && draft.target >= 23 {
        return Ok(Outcome::Kept);
    }
    draft.attributes.remove("output_dtype");
    if allows_scale && result == scale {
        return Ok(Outcome::Kept);
    }
    draft.set_input(1, builder.cast(draft.input(1)?, DataType::F32)?);
    let inputs: Vec<_> = draft.inputs.iter().flatten().collect();
    let wide = builder.apply_with(Op::DequantizeLinear, &inputs, &draft.attributes)?;
    Ok(builder.cast(&wide, result)?.into())
}
