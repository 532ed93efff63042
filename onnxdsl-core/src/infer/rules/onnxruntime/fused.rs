//! Operators that join a product, a bias and an activation.

use super::{given_shape, shape_from};
use crate::infer::rules::arithmetic::same_shape;
use crate::infer::rules::expected::expect_shape;
use crate::infer::rules::matmul::product_shape;
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{Dims, Op, Result, Shape, bail, ensure};

pub(crate) const RULES: &[(Op, Rule)] = &[
    (Op::MsBiasGelu, biased),
    (Op::MsFastGelu, biased),
    (Op::MsFusedConv, convolution),
    (Op::MsFusedGemm, gemm),
    (Op::MsFusedMatMul, matmul),
    (Op::MsGelu, same_shape),
    (Op::MsQuickGelu, same_shape),
];

/// The function that follows a fused product, and its parameters in the order of the operator's
/// attributes.
pub(crate) fn fused_activation(operation: &Operation<'_>) -> Result<Option<(Op, Vec<f32>)>> {
    use Op::*;
    let Some(name) = operation.optional_string("activation").filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    let (op, parameters): (_, &[&str]) = match Op::find("", name) {
        Some(op @ (Relu | Sigmoid | Tanh | Softplus | Softsign | HardSwish)) => (op, &[]),
        Some(op @ (Elu | LeakyRelu | ThresholdedRelu)) => (op, &["alpha"]),
        Some(op @ (Clip | HardSigmoid | ParametricSoftplus | ScaledTanh)) => {
            (op, &["alpha", "beta"])
        }
        Some(Selu) => (Selu, &["alpha", "gamma"]),
        _ => bail!(Unsupported, "attribute `activation` is {name:?}, which is not supported"),
    };
    let values = match operation.op {
        MsFusedConv if !parameters.is_empty() => operation.floats("activation_params")?.to_vec(),
        _ => parameters
            .iter()
            .map(|it| operation.float(&format!("activation_{it}")))
            .collect::<Result<_>>()?,
    };
    let needed = parameters.len();
    ensure!(values.len() == needed, "`activation_params` must hold {needed} numbers for {name}");
    Ok(Some((op, values)))
}

/// How FusedMatMul turns an operand of this rank. `side` is `A` or `B`.
pub(crate) fn fused_transposition(
    operation: &Operation<'_>,
    side: char,
    rank: usize,
) -> Result<Dims> {
    let mut order: Dims = (0..rank).collect();
    if operation.flag(&format!("transBatch{side}")) {
        ensure!(rank > 2, "`transBatch{side}` needs three axes or more");
        order[..rank - 1].rotate_left(1);
    }
    if operation.flag(&format!("trans{side}")) && rank > 1 {
        order.swap(rank - 2, rank - 1);
    }
    Ok(order)
}

fn biased(site: &mut Site<'_>) -> Result<()> {
    if site.optional_input(1).is_some() {
        ensure!(site.input(0).rank() != Some(0), "a scalar has no axis for the bias");
        expect_shape(site, 1, [&site.shape(0).dim(-1)])?;
    }
    same_shape(site)
}

fn convolution(site: &mut Site<'_>) -> Result<()> {
    fused_activation(site)?;
    let shape = shape_from(site, Op::Conv, &[0, 1, 2].map(|at| given_shape(site, at)))?;
    site.set_shape(0, shape.unify(site.shape(3)).map_err(|error| error.within("`Z` is added"))?);
    Ok(())
}

fn gemm(site: &mut Site<'_>) -> Result<()> {
    fused_activation(site)?;
    site.set_shape(0, shape_from(site, Op::Gemm, &[0, 1, 2].map(|at| given_shape(site, at)))?);
    Ok(())
}

fn matmul(site: &mut Site<'_>) -> Result<()> {
    let turned = |position, side| -> Result<Shape> {
        let Some(dims) = site.shape(position).dims() else { return Ok(Shape::UNKNOWN) };
        Ok(fused_transposition(site, side, dims.len())?
            .iter()
            .map(|&axis| dims[axis].clone())
            .collect())
    };
    site.set_shape(0, product_shape(&turned(0, 'A')?, &turned(1, 'B')?)?);
    Ok(())
}
