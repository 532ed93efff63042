//! Operators on 8-bit numbers with a scale and a zero point.

use super::{given_shape, like_standard, shape_from};
use crate::infer::rules::arithmetic::same_shape;
use crate::infer::rules::expected::{
    expect_rank, expect_scalars, expect_shape, expect_together, name, positive,
};
use crate::infer::rules::matmul::product_shape;
use crate::infer::rules::softmax::along_axis;
use crate::infer::{Rule, Site, Sweep};
use crate::{DataType, Dim, Op, Result, Shape, ensure};

pub(crate) const RULES: &[(Op, Rule)] = &[
    (Op::MsDequantizeLinear, |site| like_standard(site, Op::DequantizeLinear)),
    (Op::MsDynamicQuantizeLSTM, lstm),
    (Op::MsDynamicQuantizeMatMul, |site| product(site, &[2, 3, 4])),
    (Op::MsMatMulIntegerToFloat, |site| product(site, &[3, 5, 6])),
    (Op::MsQGemm, gemm),
    (Op::MsQLinearAdd, binary),
    (Op::MsQLinearAveragePool, |site| pool(site, Op::AveragePool)),
    (Op::MsQLinearConcat, concat),
    (Op::MsQLinearGlobalAveragePool, |site| pool(site, Op::GlobalAveragePool)),
    (Op::MsQLinearLeakyRelu, unary),
    (Op::MsQLinearMul, binary),
    (Op::MsQLinearSigmoid, unary),
    (Op::MsQLinearSoftmax, |site| unary(site).and_then(|()| along_axis(site))),
    (Op::MsQuantizeLinear, |site| like_standard(site, Op::QuantizeLinear)),
];

fn unary(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1, 2, 3, 4])?;
    same_shape(site)
}

fn binary(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1, 2, 4, 5, 6, 7])?;
    site.set_shape(0, site.shape(0).broadcast(site.shape(3))?);
    Ok(())
}

fn pool(site: &mut Site<'_>, op: Op) -> Result<()> {
    expect_scalars(site, &[1, 2, 3, 4])?;
    let moved = |shape: &Shape, turn: fn(&mut [Dim], usize)| {
        let mut dims = shape.dims()?.to_vec();
        if site.flag("channels_last") && dims.len() > 2 {
            turn(&mut dims[1..], 1);
        }
        Some(Shape::from(dims))
    };
    let input = moved(site.shape(0), <[Dim]>::rotate_right).unwrap_or_default();
    let result = shape_from(site, op, &[Some(&input)])?;
    site.set_shape(0, moved(&result, <[Dim]>::rotate_left).unwrap_or_default());
    Ok(())
}

fn concat(site: &mut Site<'_>) -> Result<()> {
    let count = site.inputs.len();
    ensure!(count % 3 == 2, "each tensor must be followed by its scale and its zero point");
    expect_scalars(site, &Vec::from_iter((0..count).filter(|position| position % 3 != 2)))?;
    let parts = Vec::from_iter((2..count).step_by(3).map(|position| given_shape(site, position)));
    site.set_shape(0, shape_from(site, Op::Concat, &parts)?);
    Ok(())
}

/// Checks that each of these inputs holds one number, or one for each column.
fn expect_by_column(site: &Site<'_>, positions: &[usize], columns: &Dim) -> Result<()> {
    for &position in positions {
        let (name, shape) = (name(site, position), site.shape(position));
        ensure!(
            shape.dim(-1).unify(columns).is_ok() || shape.dim(-1) == Dim::Fixed(1),
            "`{name}` must hold one number or {columns}, but has the shape {shape}"
        );
    }
    Ok(())
}

fn product(site: &mut Site<'_>, by_column: &[usize]) -> Result<()> {
    let shape = product_shape(site.shape(0), site.shape(1))?;
    let columns =
        if site.shape(1).rank() == Some(1) { Dim::Fixed(1) } else { site.shape(1).dim(-1) };
    expect_by_column(site, by_column, &columns)?;
    site.set_shape(0, shape);
    Ok(())
}

fn gemm(site: &mut Site<'_>) -> Result<()> {
    expect_rank::<2>(site, 0)?;
    expect_scalars(site, &[1, 2, 7, 8])?;
    let shape = shape_from(site, Op::Gemm, &[0, 3, 6].map(|position| given_shape(site, position)))?;
    expect_by_column(site, &[4, 5], &shape.dim(1))?;
    let is_quantized = expect_together(site, [7, 8])?;
    if let Some(dtype) = if is_quantized { site.input(8).dtype() } else { Some(DataType::F32) } {
        site.set_tensor(0, dtype, shape);
    }
    Ok(())
}

/// Its weights are those of LSTM, with their last two axes swapped.
fn lstm(site: &mut Site<'_>) -> Result<()> {
    let directions = Dim::Fixed(Sweep::declared(site)?.len() as i64);
    ensure!(
        site.optional_float("clip").is_none_or(|clip| clip > 0.0),
        "attribute `clip` must be positive"
    );
    let hidden = Dim::Fixed(positive(site, "hidden_size")?);
    ensure!(&hidden * 8 != Dim::Unknown, "`hidden_size` is too large");
    let (gates, [length, batch, features]) = (&hidden * 4, expect_rank(site, 0)?);
    expect_shape(site, 1, [&directions, &features, &gates])?;
    expect_shape(site, 2, [&directions, &hidden, &gates])?;
    expect_shape(site, 3, [&directions, &(&gates * 2)])?;
    expect_shape(site, 4, [&batch])?;
    expect_shape(site, 7, [&directions, &(&hidden * 3)])?;
    for position in 8..12 {
        match site.shape(position).rank() {
            Some(2) => _ = expect_shape(site, position, [&directions, &gates])?,
            Some(_) => _ = expect_shape(site, position, [&directions])?,
            None => {}
        }
    }
    site.set_shape(0, [&length, &directions, &batch, &hidden].map(Dim::clone));
    for (input, output) in [(5, 1), (6, 2)] {
        site.set_shape(output, expect_shape(site, input, [&directions, &batch, &hidden])?);
    }
    Ok(())
}
