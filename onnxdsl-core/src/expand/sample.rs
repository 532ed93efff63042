//! AffineGrid as a sum of one term per axis.

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{DataType, Op, Result, emit, error};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[(Op::AffineGrid, affine_grid)];

fn affine_grid(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (given, size) = (node.input(0)?, node.input(1)?);
    let axes = given.fact.shape().dim(1).fixed().or((size.fact.shape().dim(0) - 2).fixed());
    let axes = axes.ok_or_else(|| error!("the length of `size` is unknown; declare its shape"))?;
    let wide = if given.dtype()? == DataType::F64 { DataType::F64 } else { DataType::F32 };
    let theta = builder.cast(given, wide)?;
    let theta = emit!(builder, Unsqueeze(theta, (1..=axes).collect::<Vec<_>>()))?;
    let mut grid = emit!(builder, Gather(theta, axes, axis = -1_i64))?;
    // The columns of `theta` run from the last axis to the first.
    for column in 0..axes {
        let count = emit!(builder, Cast(Gather(size, axes + 1 - column), to = wide))?;
        let steps = emit!(builder, Range(0.0, count, 1.0))?;
        let shares = match node.flag("align_corners") {
            true => emit!(builder, Div(steps, Max(Sub(count, 1.0), 1.0)))?,
            false => emit!(builder, Div(Add(steps, 0.5), count))?,
        };
        let later_axes: Vec<i64> = (1..=column + 1).collect();
        let coordinates = emit!(builder, Unsqueeze(Sub(Mul(shares, 2.0), 1.0), later_axes))?;
        grid = emit!(builder, Add(grid, Mul(coordinates, Gather(theta, column, axis = -1_i64))))?;
    }
    Ok(vec![builder.cast_like(&grid, given)?])
}
