//! Activations and elementary functions in terms of older ones.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::precision::rounded_once;
use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Celu, |builder, node| in_full_precision(builder, node, celu)),
    (Op::Elu, |builder, node| in_full_precision(builder, node, elu)),
    (Op::Expm1, |builder, node| in_full_precision(builder, node, expm1)),
    (Op::GeGLU, |builder, node| in_full_precision(builder, node, geglu)),
    (Op::Gelu, |builder, node| in_full_precision(builder, node, gelu)),
    (Op::HardSigmoid, |builder, node| in_full_precision(builder, node, hard_sigmoid)),
    (Op::HardSwish, |builder, node| in_full_precision(builder, node, hard_swish)),
    (Op::LeakyRelu, |builder, node| in_full_precision(builder, node, leaky_relu)),
    (Op::Log1p, |builder, node| in_full_precision(builder, node, log1p)),
    (Op::Mish, |builder, node| in_full_precision(builder, node, mish)),
    (Op::PRelu, |builder, node| in_full_precision(builder, node, leaky_relu)),
    (Op::Relu, |builder, node| Ok(vec![emit!(builder, Max(node.input(0)?, 0.0))?])),
    (Op::Selu, |builder, node| in_full_precision(builder, node, elu)),
    (Op::Softplus, |builder, node| in_full_precision(builder, node, softplus)),
    (Op::Softsign, |builder, node| in_full_precision(builder, node, softsign)),
    (Op::SwiGLU, |builder, node| in_full_precision(builder, node, swiglu)),
    (Op::Swish, |builder, node| in_full_precision(builder, node, swish)),
    (Op::ThresholdedRelu, |builder, node| in_full_precision(builder, node, thresholded_relu)),
];

/// Gives the only output, from the node and its first input.
type Formula = fn(&mut Builder<'_>, &Original<'_>, &Operand) -> Result<Operand>;

/// Applies `formula` with f16 and bf16 as f32, and so rounds once, as the kernels do.
pub(super) fn in_full_precision(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    formula: Formula,
) -> Result<Vec<Operand>> {
    rounded_once(builder, node, |builder, node| Ok(vec![formula(builder, node, node.input(0)?)?]))
}

fn celu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let alpha = node.float("alpha")?;
    emit!(builder, Where(Less(x, 0.0), Mul(Sub(Exp(Div(x, alpha)), 1.0), alpha), x))
}

/// Selu is a multiple of Elu.
fn elu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let y = emit!(builder, Where(Less(x, 0.0), Mul(Sub(Exp(x), 1.0), node.float("alpha")?), x))?;
    node.optional_float("gamma").map_or(Ok(y.clone()), |gamma| emit!(builder, Mul(y, gamma)))
}

fn hard_sigmoid(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Max(Min(Add(Mul(x, node.float("alpha")?), node.float("beta")?), 1.0), 0.0))
}

/// PRelu has its slope as an input.
fn leaky_relu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let leaked = match node.optional_input(1) {
        Some(slope) => emit!(builder, Mul(x, slope))?,
        None => emit!(builder, Mul(x, node.float("alpha")?))?,
    };
    emit!(builder, Where(Less(x, 0.0), leaked, x))
}

fn softplus(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Add(Max(x, 0.0), Log1p(Exp(Neg(Abs(x))))))
}

fn softsign(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Div(x, Add(Abs(x), 1.0)))
}

fn thresholded_relu(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    x: &Operand,
) -> Result<Operand> {
    emit!(builder, Where(Greater(x, node.float("alpha")?), x, 0.0))
}

fn gelu(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let odd = if node.string("approximate")? == "tanh" {
        let cubic = emit!(builder, Add(x, Mul(Mul(Mul(x, x), x), 0.044715)))?;
        emit!(builder, Tanh(Mul(cubic, FRAC_2_SQRT_PI * FRAC_1_SQRT_2)))?
    } else {
        emit!(builder, Erf(Div(x, SQRT_2)))?
    };
    emit!(builder, Mul(Mul(x, 0.5), Add(odd, 1.0)))
}

fn geglu(builder: &mut Builder<'_>, node: &Original<'_>, gate: &Operand) -> Result<Operand> {
    let approximate = node.string("approximate")?;
    emit!(builder, Mul(Gelu(gate, approximate = approximate), node.input(1)?))
}

fn hard_swish(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Mul(x, HardSigmoid(x, alpha = 1.0_f32 / 6.0, beta = 0.5_f32)))
}

fn mish(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    emit!(builder, Mul(x, Tanh(Softplus(x))))
}

fn swish(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    match node.float("alpha")? {
        1.0 => emit!(builder, Mul(x, Sigmoid(x))),
        alpha => emit!(builder, Mul(x, Sigmoid(Mul(x, alpha)))),
    }
}

fn swiglu(builder: &mut Builder<'_>, node: &Original<'_>, gate: &Operand) -> Result<Operand> {
    emit!(builder, Mul(Swish(gate, alpha = node.float("alpha")?), node.input(1)?))
}

/// Near zero, `x / log(u)` cancels the error that rounding `u = e^x` made.
fn expm1(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    let u = emit!(builder, Exp(x))?;
    let rough = emit!(builder, Sub(u, 1.0))?;
    let near = emit!(builder, Where(Equal(u, 1.0), x, Mul(rough, Div(x, Log(u)))))?;
    emit!(builder, Where(Less(Abs(x), 1.0), near, rough))
}

/// `x / (u - 1)` cancels the error that rounding `u = 1 + x` made.
fn log1p(builder: &mut Builder<'_>, _: &Original<'_>, x: &Operand) -> Result<Operand> {
    let u = emit!(builder, Add(x, 1.0))?;
    let is_own_result = emit!(builder, Or(Equal(u, 1.0), Equal(u, f64::INFINITY)))?;
    emit!(builder, Where(is_own_result, x, Mul(Log(u), Div(x, Sub(u, 1.0)))))
}
