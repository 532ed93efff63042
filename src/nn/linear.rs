//! Layers that are one matrix.

use onnxdsl_core::ensure;

use super::{bias, name_of, weight};
use crate::{Float, Integer, Result, Tensor, Weights, attempt, script};

/// A matrix product on the last axis, and a bias.
#[derive(Clone, Debug)]
pub struct Linear<T: Float = f32> {
    /// `[inputs, outputs]`, as MatMul takes it.
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
}

impl<T: Float> Linear<T> {
    /// Reads `weight`, of the shape `[outputs, inputs]`, and `bias` if there is one.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let stored = weight::<T>(weights, 2..=2)?;
        let weight = stored.transpose(..).named(format_args!("{}.T", name_of(&stored)));
        Ok(Self { bias: bias(weights, weight.dims()[1])?, weight })
    }

    /// Like [`load`](Self::load), for a `weight` of the shape `[inputs, outputs]`, as GPT-2 has.
    #[track_caller]
    pub fn load_transposed(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 2..=2)?;
        Ok(Self { bias: bias(weights, weight.dims()[1])?, weight })
    }

    /// One layer that gives the outputs of `layers` side by side, in one product.
    ///
    /// # Errors
    ///
    /// If there are no layers, or they take different numbers of inputs.
    pub fn concat(layers: &[Self]) -> Result<Self> {
        ensure!(!layers.is_empty(), "there are no layers to join");
        let joined = |parts: Vec<Tensor<T>>| {
            let name = parts.iter().map(name_of).collect::<Vec<_>>().join("+");
            attempt(|| Tensor::concat(parts, -1).named(name))
        };
        let bias = |layer: &Self| {
            layer.bias.clone().unwrap_or_else(|| Tensor::zeros([layer.outputs()]).named("zeros"))
        };
        let has_bias = layers.iter().any(|layer| layer.bias.is_some());
        Ok(Self {
            weight: joined(layers.iter().map(|layer| layer.weight.clone()).collect())?,
            bias: has_bias.then(|| joined(layers.iter().map(bias).collect())).transpose()?,
        })
    }

    pub(super) fn outputs(&self) -> usize {
        self.weight.dims()[1]
    }
}

#[script]
impl<T: Float> Linear<T> {
    /// From `[..., inputs]` to `[..., outputs]`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let product = x.as_ref().matmul(&self.weight);
        match &self.bias {
            Some(bias) => product + bias,
            None => product,
        }
    }
}

/// A table with a vector for each index.
#[derive(Clone, Debug)]
pub struct Embedding<T: Float = f32> {
    table: Tensor<T>,
}

impl<T: Float> Embedding<T> {
    /// Reads `weight`, of the shape `[entries, width]`.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        Ok(Self { table: weight(weights, 2..=2)? })
    }

    /// The layer that scores a vector against each entry. An export stores the table once.
    pub fn tied_linear(&self) -> Linear<T> {
        Linear { weight: self.table.transpose(..), bias: None }
    }
}

#[script]
impl<T: Float> Embedding<T> {
    /// From indices of any shape to their vectors, on a new last axis.
    #[track_caller]
    pub fn forward<I: Integer>(&self, indices: impl AsRef<Tensor<I>>) -> Tensor<T> {
        self.table[indices.as_ref()]
    }
}
