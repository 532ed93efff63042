//! The experimental operators of old files.

use super::renamed;
use crate::expand::activation::in_full_precision;
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Array, Op, Result, emit};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Affine, |builder, node| in_full_precision(builder, node, parametric)),
    (Op::Crop, crop),
    (Op::DynamicSlice, |builder, node| renamed(builder, node, Op::Slice)),
    (Op::ImageScaler, |builder, node| in_full_precision(builder, node, scaled_image)),
    (Op::ParametricSoftplus, |builder, node| in_full_precision(builder, node, parametric)),
    (Op::Scale, |builder, node| in_full_precision(builder, node, scaled_image)),
    (Op::ScaledTanh, |builder, node| in_full_precision(builder, node, parametric)),
];

fn parametric(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    super::fused::activated(builder, x, node.op, &[node.float("alpha")?, node.float("beta")?])
}

fn scaled_image(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let scaled = emit!(builder, Mul(x, node.float("scale")?))?;
    let Some(bias) = node.optional_floats("bias").filter(|bias| !bias.is_empty()) else {
        return Ok(scaled);
    };
    let bias = builder.constant_like(Array::from_vec(&[bias.len(), 1, 1], bias.to_vec())?, x)?;
    emit!(builder, Add(scaled, bias))
}

fn crop(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let border = node.ints("border")?;
    let [left, top, right, bottom] = [0, 1, 2, 3].map(|side| border[side]);
    let ends = match node.optional_ints("scale") {
        Some(&[height, width]) => [top + height, left + width],
        _ => [bottom, right].map(|margin| if margin == 0 { i64::MAX } else { -margin }),
    };
    Ok(vec![emit!(builder, Slice(node.input(0)?, [top, left], ends, [2, 3]))?])
}
