//! Activation functions.

use super::arithmetic::same_shape;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Celu, same_shape),
    (Op::Elu, same_shape),
    (Op::GeGLU, |site| gelu(site).and_then(|()| gated(site))),
    (Op::Gelu, gelu),
    (Op::HardSigmoid, same_shape),
    (Op::HardSwish, same_shape),
    (Op::LeakyRelu, same_shape),
    (Op::Mish, same_shape),
    (Op::PRelu, prelu),
    (Op::Relu, same_shape),
    (Op::Selu, same_shape),
    (Op::Shrink, same_shape),
    (Op::Sigmoid, same_shape),
    (Op::Softplus, same_shape),
    (Op::Softsign, same_shape),
    (Op::SwiGLU, gated),
    (Op::Swish, same_shape),
    (Op::ThresholdedRelu, same_shape),
];

fn gelu(site: &mut Site<'_>) -> Result<()> {
    site.choice("approximate", &[("none", ()), ("tanh", ())])?;
    same_shape(site)
}

fn gated(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, site.shape(0).unify(site.shape(1))?);
    Ok(())
}

fn prelu(site: &mut Site<'_>) -> Result<()> {
    expect_broadcast_to(site.shape(1), site.shape(0), "slope")?;
    same_shape(site)
}

/// Checks that the input `name` can broadcast to `target` without enlarging it.
pub(super) fn expect_broadcast_to(shape: &Shape, target: &Shape, name: &str) -> Result<()> {
    if let (Some(from), Some(to)) = (shape.dims(), target.dims()) {
        let may_fit = |(from, to): (&Dim, &Dim)| from.fixed() == Some(1) || from.unify(to).is_ok();
        ensure!(
            from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(may_fit),
            "`{name}` has the shape {shape}, which does not broadcast to {target}"
        );
    }
    Ok(())
}
