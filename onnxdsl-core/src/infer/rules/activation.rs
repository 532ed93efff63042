//! Activation functions.

use super::arithmetic::same_shape;
use super::expected::expect_broadcast;
use crate::infer::{Rule, Site};
use crate::{Op, Result};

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
    expect_broadcast(site, 1, site.shape(0))?;
    same_shape(site)
}
