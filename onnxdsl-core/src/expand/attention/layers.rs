//! The layers around attention: positions, short convolutions and experts.

use crate::expand::Original;
use crate::expand::normalization::stashed;
use crate::expand::sizes::{regroup, scalar_size};
use crate::graph::{Builder, Operand};
use crate::{DataType, Dim, Result, emit};

pub(super) fn rotary_embedding(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Vec<Operand>> {
    let mut x = node.input(0)?.clone();
    let is_packed = node.flag("num_heads") && x.rank()? == 3;
    if is_packed {
        x = regroup(builder, &x, 2, &[node.int("num_heads")?, -1])?;
    }
    let head_axis = if is_packed { 2 } else { 1 };
    let mut angles = |cache: &Operand| match node.optional_input(3) {
        Some(positions) => emit!(builder, Unsqueeze(Gather(cache, positions), [head_axis])),
        None => emit!(builder, Unsqueeze(cache, [head_axis])),
    };
    let (cos, sin) = (angles(node.input(1)?)?, angles(node.input(2)?)?);

    let (count, mut rest) = (node.int("rotary_embedding_dim")?, None);
    if count != 0 && x.fact.shape().dim(3) != Dim::Fixed(count) {
        rest = Some(emit!(builder, Slice(x, [count], [i64::MAX], [3]))?);
        x = emit!(builder, Slice(x, [0], [count], [3]))?;
    }
    let is_interleaved = node.flag("interleaved");
    if is_interleaved {
        x = regroup(builder, &x, 3, &[-1, 2])?;
    }
    let [a, b] = builder.split(&x, None)?;
    let (cos, sin) = match is_interleaved {
        true => (emit!(builder, Unsqueeze(cos, [4]))?, emit!(builder, Unsqueeze(sin, [4]))?),
        false => (cos, sin),
    };
    let mut y = emit!(
        builder,
        Concat(Sub(Mul(a, cos), Mul(b, sin)), Add(Mul(a, sin), Mul(b, cos)), axis = -1)
    )?;
    if is_interleaved {
        y = regroup(builder, &y, 3, &[-1])?;
    }
    if let Some(rest) = rest {
        y = emit!(builder, Concat(y, rest, axis = 3))?;
    }
    Ok(vec![if is_packed { regroup(builder, &y, 2, &[-1])? } else { y }])
}

pub(super) fn causal_convolution(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Vec<Operand>> {
    let (input, dilation) = (node.input(0)?, node.int("dilation")?);
    let x = stashed(builder, node)?;
    let weight = builder.cast_like(node.input(1)?, &x)?;
    let mut optional = |at| node.optional_input(at).map(|it| builder.cast_like(it, &x)).transpose();
    let (bias, past) = (optional(2)?, optional(3)?);
    let padded = match (past, weight.fact.shape().dim(2).fixed()) {
        (Some(past), _) => emit!(builder, Concat(past, x, axis = 2))?,
        (None, Some(taps)) => emit!(builder, Pad(x, [0, 0, (taps - 1) * dilation, 0, 0, 0]))?,
        (None, None) => {
            let taps = builder.size(&weight, 2)?;
            emit!(builder, Pad(x, Mul(Sub(taps, 1), [0, 0, dilation, 0, 0, 0])))?
        }
    };
    let length = builder.size(&x, 2)?;
    let present = emit!(builder, Slice(padded, length, [i64::MAX], [2]))?;

    let mut y = match weight.fact.shape().dim(0).unify(&x.fact.shape().dim(1))? {
        _ if x.fact.shape().element_count() == Dim::Fixed(0) => x,
        Dim::Fixed(channels) => emit!(
            builder,
            Conv(padded, weight, bias, group = channels, dilations = vec![dilation])
        )?,
        // Conv must be told the number of channels, so the windows are gathered.
        _ => {
            let (length, taps) = (scalar_size(builder, &x, 2)?, scalar_size(builder, &weight, 2)?);
            let windows = emit!(
                builder,
                Add(Unsqueeze(Range(0, length, 1), [1]), Mul(Range(0, taps, 1), dilation))
            )?;
            let terms = emit!(builder, Mul(Gather(padded, windows, axis = 2), weight))?;
            let sums = emit!(builder, ReduceSum(terms, [3], keepdims = false))?;
            bias.map_or(Ok(sums.clone()), |bias| emit!(builder, Add(sums, Unsqueeze(bias, [1]))))?
        }
    };
    if node.string("activation")? != "none" {
        y = emit!(builder, Mul(y, Sigmoid(y)))?;
    }
    Ok(vec![builder.cast_like(&y, input)?, builder.cast_like(&present, input)?])
}

/// Multiplies by every group and then selects, since selecting first would copy a matrix of
/// weights for each token.
pub(super) fn grouped_matmul(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Vec<Operand>> {
    let (x, weights) = (node.input(0)?, node.input(1)?);
    let mut all = match node.flag("transB") {
        true => emit!(builder, Transpose(MatMul(weights, Transpose(x)), perm = vec![2, 0, 1]))?,
        false => emit!(builder, Transpose(MatMul(x, weights), perm = vec![1, 0, 2]))?,
    };
    if let Some(bias) = node.optional_input(3) {
        all = emit!(builder, Add(all, bias))?;
    }
    let groups = builder.cast(node.input(2)?, DataType::I64)?;
    Ok(vec![emit!(builder, GatherND(all, Unsqueeze(groups, [2]), batch_dims = 1))?])
}
