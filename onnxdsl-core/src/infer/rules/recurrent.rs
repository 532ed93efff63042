//! Recurrent layers.

use super::expected::{expect_rank, expect_shape, positive};
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{Dim, Op, Result, bail, ensure};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::GRU, recurrent), (Op::LSTM, recurrent), (Op::RNN, recurrent)];

/// A function that a recurrent layer applies to a gate.
#[derive(Clone, Copy, Debug)]
pub enum GateFunction {
    Relu,
    Tanh,
    Sigmoid,
    Softsign,
    Softplus,
    LeakyRelu { alpha: f64 },
    ThresholdedRelu { alpha: f64 },
    Elu { alpha: f64 },
    Affine { alpha: f64, beta: f64 },
    ScaledTanh { alpha: f64, beta: f64 },
    HardSigmoid { alpha: f64, beta: f64 },
}

/// One pass of a recurrent layer over its input.
pub struct Sweep {
    pub is_reversed: bool,
    pub functions: Vec<GateFunction>,
}

impl Sweep {
    /// One for each direction.
    pub fn declared(operation: &Operation<'_>) -> Result<Vec<Self>> {
        let choices: [(_, &[bool]); 3] =
            [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
        let directions = operation.choice("direction", &choices)?;
        let usual: &[&str] = match operation.op {
            Op::LSTM | Op::MsDynamicQuantizeLSTM => &["Sigmoid", "Tanh", "Tanh"],
            Op::GRU => &["Sigmoid", "Tanh"],
            _ => &["Tanh"],
        };
        let names = match operation.attributes.get("activations") {
            Some(_) => operation.strings("activations")?,
            None => usual.repeat(directions.len()),
        };
        let (given, needed) = (names.len(), usual.len() * directions.len());
        // The default of RNN has two names, whatever the direction.
        ensure!(
            given == needed || (operation.op, given) == (Op::RNN, 2),
            "attribute `activations` must hold {needed} names, but holds {given}"
        );
        let functions = gate_functions(operation, &names)?;
        let sweeps = directions.iter().zip(functions.chunks(usual.len()));
        Ok(sweeps.map(|(&is_reversed, own)| Self { is_reversed, functions: own.into() }).collect())
    }
}

/// Each function that has a parameter takes the next one of its list.
fn gate_functions(operation: &Operation<'_>, names: &[&str]) -> Result<Vec<GateFunction>> {
    use GateFunction::*;
    let [mut alpha, mut beta] = ["activation_alpha", "activation_beta"].map(|name| {
        let mut values = operation.optional_floats(name).unwrap_or_default().iter();
        move |default: f32| f64::from(*values.next().unwrap_or(&default))
    });
    let function = |name: &&str| {
        Ok(match name.to_ascii_lowercase().as_str() {
            "relu" => Relu,
            "tanh" => Tanh,
            "sigmoid" => Sigmoid,
            "softsign" => Softsign,
            "softplus" => Softplus,
            "leakyrelu" => LeakyRelu { alpha: alpha(0.01) },
            "thresholdedrelu" => ThresholdedRelu { alpha: alpha(1.0) },
            "elu" => Elu { alpha: alpha(1.0) },
            "affine" => Affine { alpha: alpha(1.0), beta: beta(0.0) },
            "scaledtanh" => ScaledTanh { alpha: alpha(1.0), beta: beta(1.0) },
            "hardsigmoid" => HardSigmoid { alpha: alpha(0.2), beta: beta(0.5) },
            _ => bail!(
                "attribute `activations` holds {name:?}, but the choices are Relu, Tanh, Sigmoid, \
                 Softsign, Softplus, LeakyRelu, ThresholdedRelu, Elu, Affine, ScaledTanh and \
                 HardSigmoid"
            ),
        })
    };
    names.iter().map(function).collect()
}

fn recurrent(site: &mut Site<'_>) -> Result<()> {
    let directions = Dim::Fixed(Sweep::declared(site)?.len() as i64);
    let layout = site.int("layout")?;
    ensure!(layout == 0 || layout == 1, "attribute `layout` must be 0 or 1, but is {layout}");
    let clip = site.optional_float("clip");
    ensure!(clip.is_none_or(|clip| clip > 0.0), "attribute `clip` must be positive");
    let hidden = match site.optional_int("hidden_size") {
        Some(_) => Dim::Fixed(positive(site, "hidden_size")?),
        None => site.shape(2).dim(2),
    };
    let gates = match site.op {
        Op::LSTM => &hidden * 4,
        Op::GRU => &hidden * 3,
        _ => hidden.clone(),
    };
    ensure!(hidden.fixed().is_none() || &hidden * 8 != Dim::Unknown, "`hidden_size` is too large");
    let [mut length, mut batch, features] = expect_rank(site, 0)?;
    if layout == 1 {
        std::mem::swap(&mut length, &mut batch);
    }
    expect_shape(site, 1, [&directions, &gates, &features])?;
    expect_shape(site, 2, [&directions, &gates, &hidden])?;
    expect_shape(site, 3, [&directions, &(gates * 2)])?;
    expect_shape(site, 4, [&batch])?;
    expect_shape(site, 7, [&directions, &(&hidden * 3)])?;
    let (all, state) = match layout {
        0 => ([&length, &directions, &batch, &hidden], [&directions, &batch, &hidden]),
        _ => ([&batch, &length, &directions, &hidden], [&batch, &directions, &hidden]),
    };
    site.set_shape(0, all.map(Dim::clone));
    for (input, output) in [(5, 1), (6, 2)] {
        expect_shape(site, input, state)?;
        site.set_shape(output, state.map(Dim::clone));
    }
    Ok(())
}
