//! Normalisation as reductions and arithmetic.

use super::{Expansion, Original};
use crate::convert::{Builder, Operand};
use crate::{Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[(Op::LpNormalization, lp)];

fn lp(builder: &mut dyn Builder, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, axis) = (node.input(0)?, node.int("axis")?);
    let norm = match node.int("p")? {
        1 => emit!(builder, ReduceL1(x, [axis]))?,
        _ => emit!(builder, ReduceL2(x, [axis], keepdims = 1))?,
    };
    Ok(vec![emit!(builder, Div(x, Where(Equal(norm, 0.0), 1.0, norm)))?])
}
