//! The feed-forward part of a transformer.

use onnxdsl_core::ensure;

use super::Linear;
use crate::{Float, Result, Tensor, Weights, op, script};

/// The function that opens the gate of a [`GatedMlp`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// [`Tensor::silu`], as in Llama.
    #[default]
    Silu,
    /// [`Tensor::gelu`].
    Gelu,
    /// The approximation of that with a hyperbolic tangent, as in Gemma.
    GeluTanh,
    /// [`Tensor::relu`].
    Relu,
}

/// Computes `down(activation(gate(x)) * up(x))`.
///
/// ```
/// use onnxdsl::nn::{Activation, GatedMlp, Linear};
/// use onnxdsl::prelude::*;
///
/// let times = |factor: f32| Linear::new(tensor![[factor]], None);
/// let mlp = GatedMlp::new(times(2.0)?, times(3.0)?, times(0.5)?)?.activation(Activation::Relu);
/// assert_eq!(mlp.forward(tensor![[1.0], [-1.0]]), tensor![[3.0], [0.0]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GatedMlp<T: Float = f32> {
    gate: Linear<T>,
    up: Linear<T>,
    down: Linear<T>,
    activation: Activation,
}

impl<T: Float> GatedMlp<T> {
    /// # Errors
    ///
    /// If the sizes of the layers do not fit together.
    pub fn new(gate: Linear<T>, up: Linear<T>, down: Linear<T>) -> Result<Self> {
        let sizes = [&gate, &up, &down].map(|layer| (layer.inputs(), layer.outputs()));
        ensure!(
            sizes[0] == sizes[1] && up.outputs() == down.inputs(),
            "the layers `gate`, `up` and `down` do not fit: their inputs and outputs are {sizes:?}"
        );
        Ok(Self { gate, up, down, activation: Activation::default() })
    }

    /// Reads the layers `gate_proj`, `up_proj` and `down_proj`.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        Self::new(
            Linear::load(&weights.prefix("gate_proj"))?,
            Linear::load(&weights.prefix("up_proj"))?,
            Linear::load(&weights.prefix("down_proj"))?,
        )
    }

    /// The default is [`Activation::Silu`].
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    accessors! {
        /// The layer before the activation.
        gate: Linear<T>;
        /// The layer that the gate multiplies.
        up: Linear<T>;
        /// The last layer.
        down: Linear<T>;
    }
}

#[script]
impl<T: Float> GatedMlp<T> {
    /// From `[..., inputs]` to `[..., outputs]`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let gate = self.gate.forward(&x);
        let opened = match self.activation {
            Activation::Silu => gate.silu(),
            Activation::Gelu => gate.gelu(),
            Activation::GeluTanh => op::gelu(gate, approximate = "tanh"),
            Activation::Relu => gate.relu(),
        };
        self.down.forward(opened * self.up.forward(&x))
    }
}
