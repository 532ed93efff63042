//! Changes to the operators that make constants.

use super::{Builder, Change, Draft, Outcome};
use crate::DataType::{F16, F32, F64};
use crate::{Array, Op, Result, attributes, emit, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::Constant]).down(store_unless_float),
    Change::at(9, &[Op::ConstantOfShape]).down(expand_the_value),
    Change::at(12, &[Op::Constant]).down(as_a_tensor),
];

fn as_a_tensor(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.attributes.get("value").is_none()
        && let Some(value) = draft.operation().constant_value()
    {
        draft.attributes = attributes!(value = value);
    }
    Ok(Outcome::Kept)
}

/// A Constant could only give floats, but a weight has any type.
fn store_unless_float(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let value =
        draft.operation().constant_value().ok_or_else(|| error!("it must be dense there"))?;
    if matches!(value.dtype(), F16 | F32 | F64) {
        return Ok(Outcome::Kept);
    }
    let name = builder.fresh_name();
    let stored = builder.graph.add_constant(value, name);
    Ok(builder.graph.operand(stored).into())
}

fn expand_the_value(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let value = draft.operation().optional_tensor("value");
    let value = value.map_or(Ok(Array::scalar(0_f32)), |value| value.reshaped(&[]))?;
    Ok(emit!(builder, Expand(value, draft.input(0)?))?.into())
}
