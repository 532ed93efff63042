//! The feed-forward part of a transformer.

use onnxdsl_core::ensure;

use super::Linear;
use crate::{Float, Result, Tensor, Weights, op, script};

/// The activation function that a [`GatedMlp`] applies to the output of its `gate` layer.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::Activation;
///
/// assert_eq!(Activation::default(), Activation::Silu);
/// ```
#[doc(alias = "hidden_act")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activation {
    /// Applies [`Tensor::silu`], as Llama does.
    #[default]
    Silu,
    /// Applies the exact [`Tensor::gelu`].
    Gelu,
    /// Applies the approximation of GELU that uses a hyperbolic tangent, as Gemma does.
    #[doc(alias = "gelu_pytorch_tanh")]
    GeluTanh,
    /// Applies [`Tensor::relu`].
    Relu,
}

/// The gated feed-forward block of a transformer such as Llama, which computes
/// `down(activation(gate(x)) * up(x))`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::{Activation, GatedMlp, Linear};
///
/// let times = |factor: f32| Linear::new(tensor![[factor]], None);
/// let mlp = GatedMlp::new(times(2.0)?, times(3.0)?, times(0.5)?)?.activation(Activation::Relu);
/// assert_eq!(mlp.forward(tensor![[1.0], [-1.0]]), tensor![[3.0], [0.0]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("SwiGLU", "GeGLU", "FeedForward"))]
#[derive(Clone, Debug, PartialEq)]
pub struct GatedMlp<T: Float = f32> {
    gate: Linear<T>,
    up: Linear<T>,
    down: Linear<T>,
    activation: Activation,
}

impl<T: Float> GatedMlp<T> {
    /// Creates the block from its three layers, with the activation [`Activation::Silu`].
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{GatedMlp, Linear};
    ///
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let mlp = GatedMlp::new(times(100.0)?, times(3.0)?, times(0.5)?)?;
    /// assert_eq!(mlp.forward(tensor![1.0]), tensor![150.0]); // silu(100) rounds to 100.
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `gate` and `up` differ in their numbers of inputs or outputs, or if `down` does not
    /// take as many inputs as `up` has outputs.
    pub fn new(gate: Linear<T>, up: Linear<T>, down: Linear<T>) -> Result<Self> {
        let sizes = [&gate, &up, &down].map(|layer| (layer.inputs(), layer.outputs()));
        ensure!(
            sizes[0] == sizes[1] && up.outputs() == down.inputs(),
            "the layers `gate`, `up` and `down` do not fit: their inputs and outputs are {sizes:?}"
        );
        Ok(Self { gate, up, down, activation: Activation::default() })
    }

    /// Creates the block from the layers `gate_proj`, `up_proj` and `down_proj` in `weights`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// for (layer, factor) in [("gate_proj", 2.0_f32), ("up_proj", 3.0), ("down_proj", 4.0)] {
    ///     weights.insert(format!("mlp.{layer}.weight"), &tensor![[factor]])?;
    /// }
    /// let mlp = onnxdsl::nn::GatedMlp::<f32>::load(&weights.prefix("mlp"))?;
    /// assert_eq!(mlp.up().weight(), tensor![[3.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if [`Linear::load`] fails for one of the layers, or if their sizes do not fit together
    /// as [`new`](Self::new) requires.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        Self::new(
            Linear::load(&weights.prefix("gate_proj"))?,
            Linear::load(&weights.prefix("up_proj"))?,
            Linear::load(&weights.prefix("down_proj"))?,
        )
    }

    /// Sets the activation function. The default is [`Activation::Silu`].
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{Activation, GatedMlp, Linear};
    ///
    /// let one = Linear::new(tensor![[1.0_f32]], None)?;
    /// let mlp = GatedMlp::new(one.clone(), one.clone(), one)?.activation(Activation::Relu);
    /// assert_eq!(mlp.forward(tensor![[3.0], [-3.0]]), tensor![[9.0], [0.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    accessors! {
        /// Returns the layer whose output goes through the activation function.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{GatedMlp, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let mlp = GatedMlp::new(times(2.0)?, times(3.0)?, times(4.0)?)?;
        /// assert_eq!(mlp.gate().weight(), tensor![[2.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        gate: Linear<T>;
        /// Returns the layer whose output is multiplied by the activated gate.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{GatedMlp, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let mlp = GatedMlp::new(times(2.0)?, times(3.0)?, times(4.0)?)?;
        /// assert_eq!(mlp.up().weight(), tensor![[3.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        up: Linear<T>;
        /// Returns the last layer, which computes the output of the block.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// # use onnxdsl::nn::{GatedMlp, Linear};
        /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
        /// let mlp = GatedMlp::new(times(2.0)?, times(3.0)?, times(4.0)?)?;
        /// assert_eq!(mlp.down().weight(), tensor![[4.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        down: Linear<T>;
    }
}

#[script]
impl<T: Float> GatedMlp<T> {
    /// Applies the block to `x`, which has the shape `[..., inputs]`. The result has the shape
    /// `[..., outputs]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::{GatedMlp, Linear};
    ///
    /// let one = Linear::new(tensor![[1.0_f32]], None)?;
    /// let y = GatedMlp::new(one.clone(), one.clone(), one)?.forward(tensor![1.0]);
    /// onnxdsl::testing::assert_close(&y, &tensor![1.0 / (1.0 + (-1_f32).exp())]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` is a scalar, or if the size of its last axis is not the number of inputs of
    /// `gate`.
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
