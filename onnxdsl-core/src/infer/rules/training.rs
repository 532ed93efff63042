//! Losses and optimisers.

use super::expected::{expect_channels, expect_scalars, expect_shape};
use crate::infer::{Rule, Site};
use crate::{Op, Result, Shape, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Adagrad, |site| optimizer(site, 3)),
    (Op::Adam, |site| optimizer(site, 4)),
    (Op::Momentum, momentum),
    (Op::NegativeLogLikelihoodLoss, loss),
    (Op::SoftmaxCrossEntropyLoss, loss),
];

fn loss(site: &mut Site<'_>) -> Result<()> {
    let reduces = site.choice("reduction", &[("none", false), ("sum", true), ("mean", true)])?;
    expect_shape(site, 2, [&expect_channels(site)?])?;
    let (scores, labels) = (site.shape(0), site.shape(1));
    let samples = match scores.dims() {
        Some([batch, _, rest @ ..]) => std::iter::once(batch).chain(rest).cloned().collect(),
        _ => Shape::UNKNOWN,
    };
    let samples = samples.unify(labels).map_err(|_| {
        error!("scores of the shape {scores} need labels of the shape {samples}, not {labels}")
    })?;
    site.set_shape(0, if reduces { Shape::scalar() } else { samples });
    site.set_shape(1, scores);
    Ok(())
}

fn momentum(site: &mut Site<'_>) -> Result<()> {
    site.choice("mode", &[("standard", ()), ("nesterov", ())])?;
    optimizer(site, 3)
}

/// After the rate and the step come `lists` lists of one length: the weights, their gradients, and
/// what is accumulated. All but the gradients are given back, updated.
fn optimizer(site: &mut Site<'_>, lists: usize) -> Result<()> {
    expect_scalars(site, &[0, 1])?;
    let tensors: Vec<_> = site.inputs().skip(2).collect();
    let count = tensors.len() / lists;
    ensure!(tensors.len() == count * lists, "it takes {lists} tensors for each weight");
    let results = count * (lists - 1);
    ensure!(site.output_count == results, "it gives {results} outputs, not {}", site.output_count);
    for (k, weight) in tensors[..count].iter().enumerate() {
        let mut group = tensors[k..].iter().step_by(count);
        let ty = group.try_fold(weight.ty.clone(), |ty, tensor| ty.unify(&tensor.ty))?;
        (k..results).step_by(count).for_each(|output| site.set(output, ty.clone()));
    }
    Ok(())
}
