//! Linear quantisation, and products of quantised matrices.

use super::expected::{expect_scalars, may_be_single, name};
use super::matmul::product_shape;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{DataType, Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::DequantizeLinear, dequantize),
    (Op::DynamicQuantizeLinear, dynamic_quantize),
    (Op::MatMulInteger, |site| multiply(site, (0, &[2]), (1, &[3]))),
    (Op::QLinearMatMul, qlinear_matmul),
    (Op::QuantizeLinear, quantize),
];

fn quantize(site: &mut Site<'_>) -> Result<()> {
    check_granularity(site)?;
    if let Some(precision) = site.optional_dtype("precision")? {
        let is_wide_float = precision.is_float() && precision.bits() >= Some(16);
        ensure!(
            is_wide_float,
            "`precision` is {precision}, but must be a float of 16 bits or more"
        );
    }
    let implied = site.optional_input(2).map_or(Some(DataType::U8), |zero| zero.dtype());
    let Some(dtype) = site.optional_dtype("output_dtype")?.or(implied) else { return Ok(()) };
    if let Some(zero) = site.input(2).dtype() {
        ensure!(zero == dtype, "`output_dtype` is {dtype}, but the zero point is {zero}");
    }
    site.set_tensor(0, dtype, site.shape(0));
    Ok(())
}

fn dequantize(site: &mut Site<'_>) -> Result<()> {
    check_granularity(site)?;
    if let Some(dtype) = site.optional_dtype("output_dtype")?.or(site.input(1).dtype()) {
        site.set_tensor(0, dtype, site.shape(0));
    }
    Ok(())
}

/// A scale serves the whole tensor, a position of `axis`, or a block of positions.
fn check_granularity(site: &Site<'_>) -> Result<()> {
    let (input, scale, zero) = (site.shape(0), site.shape(1), site.shape(2));
    let block = site.int("block_size")?;
    ensure!(block >= 0, "`block_size` is {block}, which is negative");
    ensure!(
        scale.unify(zero).is_ok() || may_be_single(scale) && may_be_single(zero),
        "the scale has the shape {scale}, but the zero point {zero}"
    );
    let Some(mut dims) = input.dims().map(Sizes::from).filter(|_| !may_be_single(scale)) else {
        return Ok(());
    };
    let axis = site.axis(dims.len())?;
    let wanted = if block == 0 {
        Shape::from(&dims[axis..=axis])
    } else {
        dims[axis] = (&dims[axis] - 1).floor_div(block) + 1;
        dims.into()
    };
    ensure!(
        scale.unify(&wanted).is_ok(),
        "the scale has the shape {scale}, but axis {axis} of {input} needs {wanted} or a scalar"
    );
    Ok(())
}

fn dynamic_quantize(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, site.shape(0));
    site.set_shape(1, Shape::scalar());
    site.set_shape(2, Shape::scalar());
    Ok(())
}

fn qlinear_matmul(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[6, 7])?;
    multiply(site, (0, &[1, 2]), (3, &[4, 5]))
}

/// The position of a matrix among the inputs, and those of its scale and zero point.
type Factor = (usize, &'static [usize]);

/// The parameters of the left matrix may differ by row, and those of the right one by column.
fn multiply(site: &mut Site<'_>, left: Factor, right: Factor) -> Result<()> {
    for ((matrix, parameters), [varying, summed]) in [(left, [2, 1]), (right, [1, 2])] {
        let matrix = site.shape(matrix);
        for &position in parameters {
            let given = site.shape(position);
            let fits = match (given.dims(), matrix.dims()) {
                _ if may_be_single(given) => true,
                (Some([count]), Some([_, _, ..])) => count.unify(&matrix.dim(-varying)).is_ok(),
                (_, Some([_, _, ..])) => {
                    given.dim(-summed).unify(&Dim::Fixed(1)).is_ok()
                        && matrix.broadcast(given).and_then(|both| both.unify(matrix)).is_ok()
                }
                (_, dims) => dims.is_none(),
            };
            let name = name(site, position);
            ensure!(fits, "`{name}` has the shape {given}, which does not suit the shape {matrix}");
        }
    }
    site.set_shape(0, product_shape(site.shape(left.0), site.shape(right.0))?);
    Ok(())
}
