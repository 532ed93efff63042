//! Normalisation as reductions and arithmetic.

use super::sizes::{regroup, reshape_like};
use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::BatchNormalization, batch),
    (Op::GroupNormalization, group),
    (Op::InstanceNormalization, group),
    (Op::LayerNormalization, layer),
    (Op::LpNormalization, lp),
    (Op::MeanVarianceNormalization, mean_variance),
    (Op::RMSNormalization, root_mean_square),
];

/// The first input in the type that statistics are taken in: `double` if the input or
/// `stash_type` is that, or else `float`. Squares overflow the narrower types.
pub(super) fn stashed(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Operand> {
    let x = node.input(0)?;
    let is_double =
        [x.fact.dtype(), node.optional_dtype("stash_type")?].contains(&Some(DataType::F64));
    builder.cast(x, if is_double { DataType::F64 } else { DataType::F32 })
}

struct Moments {
    mean: Operand,
    centered: Operand,
    variance: Operand,
}

impl Moments {
    fn of(builder: &mut Builder<'_>, x: &Operand, axes: &[i64]) -> Result<Self> {
        let mean = emit!(builder, ReduceMean(x, axes))?;
        let centered = emit!(builder, Sub(x, mean))?;
        let variance = emit!(builder, ReduceMean(Mul(centered, centered), axes))?;
        Ok(Self { mean, centered, variance })
    }
}

/// The axes from `axis` on.
pub(super) fn trailing_axes(node: &Original<'_>) -> Result<Vec<i64>> {
    Ok(match node.int("axis")? {
        axis @ ..0 => (axis..0).collect(),
        axis => (axis..node.input(0)?.rank()? as i64).collect(),
    })
}

fn layer(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, scale, epsilon) = (stashed(builder, node)?, node.input(1)?, node.float("epsilon")?);
    let Moments { mean, centered, variance } = Moments::of(builder, &x, &trailing_axes(node)?)?;
    let deviation = emit!(builder, Sqrt(Add(variance, epsilon)))?;
    let normalized = emit!(builder, Div(centered, deviation))?;
    let normalized = builder.cast_like(&normalized, scale)?;
    let mut y = emit!(builder, Mul(normalized, scale))?;
    if let Some(bias) = node.optional_input(2) {
        y = emit!(builder, Add(y, bias))?;
    }
    let stash = node.optional_dtype("stash_type")?.unwrap_or(DataType::F32);
    let mut outputs = vec![y];
    if node.output_count > 1 {
        outputs.push(builder.cast(&mean, stash)?);
    }
    if node.output_count > 2 {
        let inverse = emit!(builder, Reciprocal(deviation))?;
        outputs.push(builder.cast(&inverse, stash)?);
    }
    Ok(outputs)
}

fn root_mean_square(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, scale) = (stashed(builder, node)?, node.input(1)?);
    let (axes, epsilon) = (trailing_axes(node)?, node.float("epsilon")?);
    let normalized = emit!(builder, Div(x, Sqrt(Add(ReduceMean(Mul(x, x), axes), epsilon))))?;
    let normalized = builder.cast_like(&normalized, scale)?;
    Ok(vec![emit!(builder, Mul(normalized, scale))?])
}

/// An input with one number for each channel, ready to meet `like`, which is `[batch, channel, rest]`.
fn column(builder: &mut Builder<'_>, input: &Operand, like: &Operand) -> Result<Operand> {
    let input = builder.cast_like(input, like)?;
    emit!(builder, Unsqueeze(input, [1]))
}

/// Applies each channel's scale and bias, and returns to the first input's type and shape.
fn rescaled(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let (scale, bias) = (column(builder, node.input(1)?, x)?, column(builder, node.input(2)?, x)?);
    let y = emit!(builder, Add(Mul(x, scale), bias))?;
    restored(builder, node, &y)
}

fn restored(builder: &mut Builder<'_>, node: &Original<'_>, y: &Operand) -> Result<Operand> {
    let y = reshape_like(builder, y, node.input(0)?)?;
    builder.cast_like(&y, node.input(0)?)
}

/// InstanceNormalization has a group for each channel.
fn group(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, epsilon) = (stashed(builder, node)?, node.float("epsilon")?);
    let channels = regroup(builder, &x, 2, &[-1])?;
    let groups = node.optional_int("num_groups").map(|count| regroup(builder, &x, 1, &[count, -1]));
    let groups = groups.transpose()?;
    let Moments { centered, variance, .. } =
        Moments::of(builder, groups.as_ref().unwrap_or(&channels), &[2])?;
    let mut normalized = emit!(builder, Div(centered, Sqrt(Add(variance, epsilon))))?;
    if groups.is_some() {
        normalized = reshape_like(builder, &normalized, &channels)?;
    }
    Ok(vec![rescaled(builder, node, &normalized)?])
}

/// Asked for five outputs, it adds the batch's own mean and variance, as before opset 14.
fn batch(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, epsilon) = (stashed(builder, node)?, node.float("epsilon")?);
    let x = match x.fact.rank() {
        Some(1) => emit!(builder, Unsqueeze(x, [1, 2]))?,
        _ => regroup(builder, &x, 2, &[-1])?,
    };
    let Moments { mean, centered, variance } = if node.flag("training_mode") {
        Moments::of(builder, &x, &[0, 2])?
    } else {
        let mean = column(builder, node.input(3)?, &x)?;
        let variance = column(builder, node.input(4)?, &x)?;
        Moments { centered: emit!(builder, Sub(x, mean))?, mean, variance }
    };
    let normalized = emit!(builder, Div(centered, Sqrt(Add(variance, epsilon))))?;
    let mut outputs = vec![rescaled(builder, node, &normalized)?];
    let momentum = f64::from(node.float("momentum")?);
    for (k, statistic) in
        [&mean, &variance].repeat(2).iter().enumerate().take(node.output_count - 1)
    {
        let before = node.input(3 + k % 2)?;
        let mut value = emit!(builder, Reshape(statistic, [-1]))?;
        if k < 2 {
            let before = builder.cast_like(before, &x)?;
            value = emit!(builder, Add(Mul(before, momentum), Mul(value, 1.0 - momentum)))?;
        }
        outputs.push(builder.cast_like(&value, before)?);
    }
    Ok(outputs)
}

fn mean_variance(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, epsilon) = (stashed(builder, node)?, node.float("epsilon")?);
    let Moments { centered, variance, .. } = Moments::of(builder, &x, node.ints("axes")?)?;
    let y = emit!(builder, Div(centered, Add(Sqrt(variance), epsilon)))?;
    Ok(vec![builder.cast_like(&y, node.input(0)?)?])
}

fn lp(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (x, axis) = (stashed(builder, node)?, node.int("axis")?);
    // Dividing by the largest magnitude keeps the norm from overflowing or vanishing.
    let peak = emit!(builder, ReduceMax(Abs(x), [axis]))?;
    let is_usable = emit!(builder, And(Greater(peak, 0.0), Less(peak, f64::INFINITY)))?;
    let x = emit!(builder, Div(x, Where(is_usable, peak, 1.0)))?;
    let norm = match node.int("p")? {
        1 => emit!(builder, ReduceL1(x, [axis]))?,
        _ => emit!(builder, ReduceL2(x, [axis]))?,
    };
    let y = emit!(builder, Div(x, Where(Equal(norm, 0.0), 1.0, norm)))?;
    Ok(vec![builder.cast_like(&y, node.input(0)?)?])
}
