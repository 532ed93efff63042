//! Random operators in terms of uniform draws.

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[(Op::Bernoulli, bernoulli)];

fn bernoulli(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let given = node.input(0)?;
    // Draws of 16 bits would be too coarse for small probabilities.
    let wide = given.fact.dtype().filter(|&dtype| dtype == DataType::F64).unwrap_or(DataType::F32);
    let probabilities = builder.cast(given, wide)?;
    let mut seed = node.attributes.clone();
    seed.remove("dtype");
    let draws = builder.apply_with(Op::RandomUniformLike, &[&probabilities], &seed)?;
    let hits = emit!(builder, Less(draws, probabilities))?;
    Ok(vec![match node.optional_dtype("dtype")? {
        Some(dtype) => builder.cast(&hits, dtype)?,
        None => builder.cast_like(&hits, given)?,
    }])
}
