//! Layers that are one matrix.

use onnxdsl_core::ensure;

use super::{bias, check_vector, dims_of, name_of, weight};
use crate::{Float, Integer, Result, Tensor, Weights, attempt, script};

/// A matrix product on the last axis, and a bias.
///
/// ```
/// use onnxdsl::nn::Linear;
/// use onnxdsl::prelude::*;
///
/// let sum = Linear::new(tensor![[1.0_f32, 1.0]], Some(tensor![0.5]))?;
/// let doubled = Linear::new(sum.weight() * 2, sum.bias().cloned())?;
/// assert_eq!((doubled.inputs(), doubled.outputs()), (2, 1));
/// assert_eq!(doubled.forward(tensor![3.0, 4.0]), tensor![14.5]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Linear<T: Float = f32> {
    /// `[inputs, outputs]`, as MatMul takes it.
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
}

impl<T: Float> Linear<T> {
    /// From a weight of the shape `[outputs, inputs]`.
    ///
    /// # Errors
    ///
    /// If it is no matrix, or the bias does not have an element for each output.
    #[track_caller]
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 2..=2)?[0])?;
        let weight = match name_of(&weight) {
            "" => weight.transpose(..),
            name => weight.transpose(..).named(format_args!("{name}.T")),
        };
        Ok(Self { weight, bias })
    }

    /// Reads `weight`, of the shape `[outputs, inputs]`, and `bias` if there is one.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 2..=2)?;
        let bias = bias(weights, weight.dims()[0])?;
        Self::new(weight, bias)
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

    /// The weight, of the shape `[outputs, inputs]`. It is not copied.
    #[track_caller]
    pub fn weight(&self) -> Tensor<T> {
        self.weight.transpose(..)
    }

    /// The bias, if there is one.
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
    }

    /// The size of the last axis that it takes.
    pub fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    /// The size of the last axis that it gives.
    pub fn outputs(&self) -> usize {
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
///
/// ```
/// use onnxdsl::nn::Embedding;
/// use onnxdsl::prelude::*;
///
/// let table = Embedding::new(tensor![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// assert_eq!(table.forward(tensor![1]), table.weight().at(1..));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding<T: Float = f32> {
    weight: Tensor<T>,
}

impl<T: Float> Embedding<T> {
    /// From a weight of the shape `[entries, width]`.
    ///
    /// # Errors
    ///
    /// If it is no matrix.
    pub fn new(weight: Tensor<T>) -> Result<Self> {
        dims_of(&weight, 2..=2).map(|_| Self { weight })
    }

    accessors! {
        /// The table.
        weight: Tensor<T>;
    }

    /// Reads `weight`, of the shape `[entries, width]`.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        Self::new(weights.get("weight")?)
    }

    /// The layer that scores a vector against each entry. An export stores the table once.
    pub fn tied_linear(&self) -> Linear<T> {
        Linear { weight: self.weight.transpose(..), bias: None }
    }
}

#[script]
impl<T: Float> Embedding<T> {
    /// From indices of any shape to their vectors, on a new last axis.
    #[track_caller]
    pub fn forward<I: Integer>(&self, indices: impl AsRef<Tensor<I>>) -> Tensor<T> {
        self.weight[indices.as_ref()]
    }
}
