//! Changes to Gemm, Einsum and Det.

use super::activation::widen_bf16;
use super::{Builder, Change, Draft, Outcome};
use crate::DataType::{BF16, F16, F32, F64};
use crate::graph::Operand;
use crate::{Array, Op, Result, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(11, &[Op::Gemm]).down(with_a_bias),
    Change::at(22, &[Op::Det]).down(widen_bf16::<0>),
    Change::at(28, &[Op::Einsum]).down(widen_bf16::<0>),
    Change::at(29, &[Op::Gemm]).down(gemm_of_any_rank),
];

fn with_a_bias(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(2).is_err() {
        draft.attributes.remove("beta");
        draft.set_input(2, builder.constant_like(Array::vector([0_f32]), draft.input(0)?)?);
    }
    Ok(Outcome::Kept)
}

/// Older versions take only a matrix for `A`, so any other is left to MatMul.
fn gemm_of_any_rank(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.input(0)?.fact.rank() == Some(2) {
        return Ok(Outcome::Kept);
    }
    if let Some(F16 | BF16) = draft.dtype(0) {
        return draft.widened(builder, 0, F32);
    }
    let gemm = draft.operation();
    let (mut a, mut b) = (draft.input(0)?.clone(), draft.input(1)?.clone());
    if gemm.flag("transA") && a.rank()? > 1 {
        let mut order: Vec<i64> = (0..a.rank()? as i64).collect();
        order[a.rank()? - 2..].reverse();
        a = emit!(builder, Transpose(a, perm = order))?;
    }
    if gemm.flag("transB") {
        b = emit!(builder, Transpose(b, perm = vec![1_i64, 0]))?;
    }
    let (alpha, beta) = (gemm.float("alpha")?, gemm.float("beta")?);
    let c = draft.input(2).ok().filter(|_| beta != 0.0);
    let has_fraction = alpha.fract() != 0.0 || (c.is_some() && beta.fract() != 0.0);
    let integer = draft.dtype(0).filter(|dtype| dtype.is_integer() && has_fraction);
    let scaled = |builder: &mut Builder<'_>, term: &Operand, factor: f32| {
        let term = if integer.is_some() { builder.cast(term, F64)? } else { term.clone() };
        if factor == 1.0 { Ok(term) } else { emit!(builder, Mul(term, factor)) }
    };
    let product = emit!(builder, MatMul(a, b))?;
    let mut y = scaled(builder, &product, alpha)?;
    if let Some(c) = c {
        let bias = scaled(builder, c, beta)?;
        y = emit!(builder, Add(y, bias))?;
    }
    if let Some(dtype) = integer {
        y = builder.cast(&y, dtype)?;
    }
    Ok(y.into())
}
