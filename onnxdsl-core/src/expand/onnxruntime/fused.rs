//! Operators that join a product, a bias and an activation.

use super::{apply_like, renamed};
use crate::expand::activation::in_full_precision;
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::infer::{fused_activation, fused_transposition};
use crate::ir::Attributes;
use crate::{Op, Result, emit};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::MsBiasGelu, |builder, node| in_full_precision(builder, node, biased_gelu)),
    (Op::MsFastGelu, |builder, node| in_full_precision(builder, node, biased_gelu)),
    (Op::MsFusedConv, |builder, node| activated_product(builder, node, Op::Conv)),
    (Op::MsFusedGemm, |builder, node| activated_product(builder, node, Op::Gemm)),
    (Op::MsFusedMatMul, matmul),
    (Op::MsGelu, |builder, node| renamed(builder, node, Op::Gelu)),
    (Op::MsQuickGelu, |builder, node| in_full_precision(builder, node, quick_gelu)),
];

fn biased_gelu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let x = builder.plus(x, node.optional_input(1))?;
    match node.op {
        Op::MsFastGelu => emit!(builder, Gelu(x, approximate = "tanh")),
        _ => emit!(builder, Gelu(x)),
    }
}

/// Not a Swish, which onnxruntime lacks in most opsets.
fn quick_gelu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Mul(x, Sigmoid(Mul(x, node.float("alpha")?))))
}

/// Applies the function `op`, whose `parameters` come in the order of its attributes.
pub(super) fn activated(
    builder: &mut Builder<'_>,
    x: &Operand,
    op: Op,
    parameters: &[f32],
) -> Result<Operand> {
    match (op, parameters) {
        (Op::Affine, &[alpha, beta]) => emit!(builder, Add(Mul(x, alpha), beta)),
        (Op::Clip, &[low, high]) => emit!(builder, Clip(x, low, high)),
        (Op::ParametricSoftplus, &[alpha, beta]) => {
            emit!(builder, Mul(Softplus(Mul(x, beta)), alpha))
        }
        (Op::ScaledTanh, &[alpha, beta]) => emit!(builder, Mul(Tanh(Mul(x, beta)), alpha)),
        _ => {
            let mut attributes = Attributes::NONE;
            op.newest()
                .attributes
                .iter()
                .zip(parameters)
                .for_each(|(spec, &it)| attributes.set(spec.name, it));
            builder.apply_with(op, &[x], &attributes)
        }
    }
}

fn activated_product(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    op: Op,
) -> Result<Vec<Operand>> {
    let product = apply_like(builder, node, op, &[0, 1, 2].map(|at| node.optional_input(at)))?;
    let sum = builder.plus(&product, node.optional_input(3))?;
    Ok(vec![match fused_activation(node)? {
        Some((function, parameters)) => activated(builder, &sum, function, &parameters)?,
        None => sum,
    }])
}

fn matmul(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let mut turned = |position, side: char| {
        let x = node.input(position)?;
        if !["trans", "transBatch"].iter().any(|name| node.flag(&format!("{name}{side}"))) {
            return Ok(x.clone());
        }
        let order = fused_transposition(node, side, x.rank()?)?;
        emit!(builder, Transpose(x, perm = Vec::from_iter(order.iter().map(|&axis| axis as i64))))
    };
    let (a, b) = (turned(0, 'A')?, turned(1, 'B')?);
    Ok(vec![match node.float("alpha")? {
        1.0 => emit!(builder, MatMul(a, b))?,
        // Scaled afterwards, a product could overflow `f16`.
        alpha => emit!(builder, MatMul(Mul(a, alpha), b))?,
    }])
}
