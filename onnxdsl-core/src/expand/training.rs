//! Losses and optimisers.

use super::normalization::stashed;
use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Array, DataType, Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::Adagrad, adagrad),
    (Op::Adam, adam),
    (Op::Momentum, momentum),
    (Op::NegativeLogLikelihoodLoss, loss),
    (Op::SoftmaxCrossEntropyLoss, loss),
];

fn loss(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let mut logs = stashed(builder, node)?;
    if node.op == Op::SoftmaxCrossEntropyLoss {
        logs = emit!(builder, LogSoftmax(logs, axis = 1))?;
    }
    let mut labels = builder.cast(node.input(1)?, DataType::I64)?;
    let ignored =
        node.optional_int("ignore_index").map(|label| emit!(builder, Equal(labels, label)));
    let ignored = ignored.transpose()?;
    if ignored.is_some() {
        labels = emit!(builder, Where(ignored, 0, labels))?;
    }
    let mut losses =
        emit!(builder, Neg(Squeeze(GatherElements(logs, Unsqueeze(labels, [1]), axis = 1), [1])))?;
    let mut weights = None;
    if let Some(by_class) = node.optional_input(2) {
        let by_class = builder.cast_like(by_class, &logs)?;
        weights = Some(emit!(builder, Gather(by_class, labels))?);
        losses = emit!(builder, Mul(losses, weights))?;
    }
    if ignored.is_some() {
        losses = emit!(builder, Where(ignored, 0.0, losses))?;
        let counted =
            weights.map_or_else(|| builder.constant_like(Array::scalar(1.0), &logs), Ok)?;
        weights = Some(emit!(builder, Where(ignored, 0.0, counted))?);
    }
    let loss = match (node.string("reduction")?, weights) {
        ("none", _) => losses,
        ("sum", _) => emit!(builder, ReduceSum(losses, keepdims = false))?,
        (_, None) => emit!(builder, ReduceMean(losses, keepdims = false))?,
        (_, weights) => emit!(
            builder,
            Div(ReduceSum(losses, keepdims = false), ReduceSum(weights, keepdims = false))
        )?,
    };
    let scores = node.input(0)?;
    [loss, logs].iter().take(node.output_count).map(|it| builder.cast_like(it, scores)).collect()
}

/// One weight of an optimiser, with all in its type.
struct Weight<'a> {
    value: &'a Operand,
    /// Includes the regularisation.
    gradient: Operand,
    accumulated: Vec<&'a Operand>,
    rate: Operand,
}

/// The learning rate and the number of updates so far, as `double` scalars.
fn schedule(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<(Operand, Operand)> {
    let mut scalar = |x: &Operand| emit!(builder, Cast(Squeeze(x), to = DataType::F64));
    Ok((scalar(node.input(0)?)?, scalar(node.input(1)?)?))
}

/// Updates each weight. `update` gives its new value and what it accumulates, `N` tensors in all.
fn optimize<const N: usize>(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    rate: &Operand,
    update: impl Fn(&mut Builder<'_>, Weight<'_>) -> Result<[Operand; N]>,
) -> Result<Vec<Operand>> {
    let tensors: Vec<&Operand> = node.inputs.iter().skip(2).flatten().collect();
    let (count, decay) = (tensors.len() / (N + 1), node.float("norm_coefficient")?);
    let mut lists = vec![Vec::new(); N];
    for (k, &value) in tensors[..count].iter().enumerate() {
        let weight = Weight {
            value,
            gradient: emit!(builder, Add(Mul(value, decay), tensors[count + k]))?,
            accumulated: tensors[k..].iter().step_by(count).skip(2).copied().collect(),
            rate: builder.cast_like(rate, value)?,
        };
        lists.iter_mut().zip(update(builder, weight)?).for_each(|(list, new)| list.push(new));
    }
    Ok(lists.concat())
}

fn adagrad(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (decay, epsilon) = (node.float("decay_factor")?, node.float("epsilon")?);
    let (rate, step) = schedule(builder, node)?;
    let rate = emit!(builder, Div(rate, Add(1.0, Mul(step, decay))))?;
    optimize(builder, node, &rate, |builder, Weight { value, gradient, accumulated, rate }| {
        let squares = emit!(builder, Add(accumulated[0], Mul(gradient, gradient)))?;
        let change = emit!(builder, Div(Mul(rate, gradient), Add(Sqrt(squares), epsilon)))?;
        Ok([emit!(builder, Sub(value, change))?, squares])
    })
}

fn adam(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (alpha, beta, epsilon) =
        (node.float("alpha")?, node.float("beta")?, node.float("epsilon")?);
    let kept = 1.0 - node.float("norm_coefficient_post")?;
    let (rate, step) = schedule(builder, node)?;
    let correction =
        emit!(builder, Div(Sqrt(Sub(1.0, Pow(beta, step))), Sub(1.0, Pow(alpha, step))))?;
    let rate = emit!(builder, Where(Greater(step, 0.0), Mul(rate, correction), rate))?;
    optimize(builder, node, &rate, |builder, Weight { value, gradient, accumulated, rate }| {
        let mean = emit!(builder, Add(Mul(accumulated[0], alpha), Mul(gradient, 1.0 - alpha)))?;
        let squares = emit!(
            builder,
            Add(Mul(accumulated[1], beta), Mul(Mul(gradient, gradient), 1.0 - beta))
        )?;
        let change = emit!(builder, Mul(rate, Div(mean, Add(Sqrt(squares), epsilon))))?;
        Ok([emit!(builder, Mul(Sub(value, change), kept))?, mean, squares])
    })
}

fn momentum(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (alpha, looks_ahead) = (node.float("alpha")?, node.string("mode")? == "nesterov");
    let (rate, step) = schedule(builder, node)?;
    let one = builder.constant(Array::scalar(1.0))?;
    let beta = emit!(builder, Where(Greater(step, 0.0), node.float("beta")?, one))?;
    optimize(builder, node, &rate, |builder, Weight { value, gradient, accumulated, rate }| {
        let beta = builder.cast_like(&beta, value)?;
        let velocity = emit!(builder, Add(Mul(accumulated[0], alpha), Mul(gradient, beta)))?;
        let direction = match looks_ahead {
            true => emit!(builder, Add(gradient, Mul(velocity, alpha)))?,
            false => velocity.clone(),
        };
        Ok([emit!(builder, Sub(value, Mul(rate, direction)))?, velocity])
    })
}
