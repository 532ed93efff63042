//! Windows as sums of cosines.

use std::f64::consts::TAU;

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Array, DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::BlackmanWindow, |builder, node| cosine_sum(builder, node, &[0.42, -0.5, 0.08])),
    (Op::HammingWindow, hamming),
    (Op::HannWindow, |builder, node| cosine_sum(builder, node, &[0.5, -0.5])),
];

fn hamming(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    cosine_sum(builder, node, &[node.float("alpha")?, -node.float("beta")?].map(f64::from))
}

/// `weights[k]` is that of the cosine which goes round `k` times within the window.
fn cosine_sum(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    weights: &[f64],
) -> Result<Vec<Operand>> {
    let (size, dtype) = (node.input(0)?, node.dtype("output_datatype")?);
    let wide = if dtype == DataType::F64 { dtype } else { DataType::F32 };
    let positions = emit!(builder, Cast(Range(0.0, size, 1.0), to = wide))?;
    let mut period = builder.cast(size, wide)?;
    if !node.flag("periodic") {
        period = emit!(builder, Sub(period, 1.0))?;
    }
    let mut sum = builder.constant_like(Array::scalar(weights[0]), &period)?;
    for (turns, weight) in weights.iter().enumerate().skip(1) {
        let angles = emit!(builder, Mul(positions, Div(TAU * turns as f64, period)))?;
        sum = emit!(builder, Add(sum, Mul(Cos(angles), weight)))?;
    }
    Ok(vec![builder.cast(&sum, dtype)?])
}
