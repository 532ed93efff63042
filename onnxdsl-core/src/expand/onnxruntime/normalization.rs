//! Layer normalisation, joined with what comes before it in a transformer.

use super::apply_like;
use crate::expand::normalization::{stashed, trailing_axes};
use crate::expand::precision::{rounded_once, widened};
use crate::expand::sizes::positions;
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::ir::Operation;
use crate::{Array, DataType, Op, Result, attributes, emit};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::MsEmbedLayerNormalization, embed),
    (Op::MsSkipLayerNormalization, |builder, node| rounded_once(builder, node, skip)),
    (Op::MsSkipSimplifiedLayerNormalization, |builder, node| {
        rounded_once(builder, node, simplified_skip)
    }),
    (Op::SimplifiedLayerNormalization, simplified),
];

/// The result, then as many of the mean and the inverse deviation as make `count` outputs.
fn layer_normalized(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    inputs: &[Option<&Operand>],
    count: usize,
) -> Result<Vec<Operand>> {
    let attributes = &attributes!(epsilon = node.float("epsilon")?);
    let operation = Operation { op: Op::LayerNormalization, attributes, output_count: count };
    let inputs = Vec::from_iter(inputs.iter().copied().filter(Option::is_some));
    Ok(builder.emit(operation, &inputs)?.into_vec())
}

fn inverse_root_mean_square(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    x: &Operand,
    axes: &[i64],
) -> Result<Operand> {
    emit!(builder, Reciprocal(Sqrt(Add(ReduceMean(Mul(x, x), axes), node.float("epsilon")?))))
}

fn skipped(builder: &mut Builder<'_>, node: &Original<'_>, bias: usize) -> Result<Operand> {
    let sum = emit!(builder, Add(node.input(0)?, node.input(1)?))?;
    builder.plus(&sum, node.optional_input(bias))
}

fn skip(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let sum = skipped(builder, node, 4)?;
    let inputs = [Some(&sum), node.optional_input(2), node.optional_input(3)];
    let mut outputs = layer_normalized(builder, node, &inputs, node.output_count.min(3))?;
    outputs.push(sum);
    Ok(outputs)
}

/// It takes no mean, and gives zeros for one.
fn simplified_skip(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let sum = skipped(builder, node, 3)?;
    let y =
        emit!(builder, RMSNormalization(sum, node.input(2)?, epsilon = node.float("epsilon")?))?;
    if node.output_count == 1 {
        return Ok(vec![y]);
    }
    let inverse = inverse_root_mean_square(builder, node, &sum, &[-1])?;
    Ok(vec![y, emit!(builder, ConstantOfShape(Shape(inverse)))?, inverse, sum])
}

fn simplified(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let inputs = [0, 1].map(|position| node.optional_input(position));
    let mut outputs = vec![apply_like(builder, node, Op::RMSNormalization, &inputs)?];
    if node.output_count > 1 {
        let x = stashed(builder, node)?;
        let inverse = inverse_root_mean_square(builder, node, &x, &trailing_axes(node)?)?;
        outputs.push(
            builder.cast(&inverse, node.optional_dtype("stash_type")?.unwrap_or(DataType::F32))?,
        );
    }
    Ok(outputs)
}

fn embed(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (ids, words) = (node.input(0)?, node.input(2)?);
    let places =
        node.optional_input(8).map_or_else(|| positions(builder, ids, 1), |it| Ok(it.clone()))?;
    let mut rows = |table: &Operand, ids: &Operand| {
        let rows = emit!(builder, Gather(table, ids))?;
        widened(builder, &rows)
    };
    let segments = node.optional_input(4).zip(node.optional_input(1));
    let (a, b) = (rows(words, ids)?, rows(node.input(3)?, &places)?);
    let c = segments.map(|(table, ids)| rows(table, ids)).transpose()?;
    let sum = emit!(builder, Add(a, b))?;
    let sum = builder.plus(&sum, c.as_ref())?;
    let (scale, bias) = (widened(builder, node.input(5)?)?, widened(builder, node.input(6)?)?);
    let y = layer_normalized(builder, node, &[Some(&sum), Some(&scale), Some(&bias)], 1)?;
    let lengths = match node.optional_input(7) {
        Some(mask) => emit!(
            builder,
            ReduceSum(Cast(Equal(mask, 1.0), to = DataType::I32), [1], keepdims = false)
        )?,
        None => emit!(builder, Expand(Array::scalar(0_i32), Shape(ids, end = 1)))?,
    };
    Ok(vec![builder.cast_like(&y[0], words)?, lengths, builder.cast_like(&sum, words)?])
}
