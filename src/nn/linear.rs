//! Layers that are one matrix.

use onnxdsl_core::ensure;

use super::{bias, check_vector, dims_of, name_of, weight};
use crate::{Float, Integer, Result, Tensor, Weights, attempt, script};

/// A fully connected layer, which multiplies the last axis of its input by a matrix and adds an
/// optional bias.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let sum = onnxdsl::nn::Linear::new(tensor![[1.0_f32, 1.0]], Some(tensor![0.5]))?;
/// assert_eq!(sum.forward(tensor![3.0, 4.0]), tensor![7.5]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("Dense", "Gemm"))]
#[derive(Clone, Debug, PartialEq)]
pub struct Linear<T: Float = f32> {
    /// `[inputs, outputs]`, as MatMul takes it.
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
}

impl<T: Float> Linear<T> {
    /// Creates a layer from a weight of the shape `[outputs, inputs]`, as PyTorch stores it, and an
    /// optional bias.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let layer = onnxdsl::nn::Linear::new(tensor![[1.0_f32, 10.0]], None)?;
    /// assert_eq!(layer.forward(tensor![3.0, 4.0]), tensor![43.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the weight is a matrix of fixed sizes, and the bias has the shape `[outputs]`.
    #[track_caller]
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 2..=2)?[0])?;
        let weight = match name_of(&weight) {
            "" => weight.transpose(..),
            name => weight.transpose(..).named(format_args!("{name}.T")),
        };
        Ok(Self { weight, bias })
    }

    /// Creates a layer from the tensor `weight` in `weights`, and from `bias` if there is one.
    ///
    /// The weight has the shape `[outputs, inputs]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("head.weight", &tensor![[1.0_f32, 10.0]])?;
    /// let head = onnxdsl::nn::Linear::<f32>::load(&weights.prefix("head"))?;
    /// assert_eq!(head.forward(tensor![3.0, 4.0]), tensor![43.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing or is not a matrix, if `bias` does not have the shape
    /// `[outputs]`, or if a tensor's element type is not `T`.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 2..=2)?;
        let bias = bias(weights, weight.dims()[0])?;
        Self::new(weight, bias)
    }

    /// Creates a layer from a `weight` of the shape `[inputs, outputs]`, as GPT-2 stores it, and
    /// from `bias` if there is one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("weight", &tensor![[1.0_f32], [10.0]])?;
    /// let layer = onnxdsl::nn::Linear::<f32>::load_transposed(&weights)?;
    /// assert_eq!(layer.forward(tensor![3.0, 4.0]), tensor![43.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing or is not a matrix, if `bias` does not have the shape
    /// `[outputs]`, or if a tensor's element type is not `T`.
    #[track_caller]
    pub fn load_transposed(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 2..=2)?;
        Ok(Self { bias: bias(weights, weight.dims()[1])?, weight })
    }

    /// Joins several layers into one, which computes all their outputs side by side in a single
    /// matrix product.
    ///
    /// If only some of the layers have a bias, the others get a bias of zeros.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::Linear;
    ///
    /// let times = |factor: f32| Linear::new(tensor![[factor]], None);
    /// let both = Linear::concat(&[times(2.0)?, times(3.0)?])?;
    /// assert_eq!(both.forward(tensor![10.0]), tensor![20.0, 30.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if there are no layers, or if they take different numbers of inputs.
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

    /// Returns the weight, which has the shape `[outputs, inputs]`. The elements are not copied.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let layer = onnxdsl::nn::Linear::new(tensor![[1.0_f32, 2.0]], None)?;
    /// assert_eq!(layer.weight(), tensor![[1.0, 2.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[track_caller]
    pub fn weight(&self) -> Tensor<T> {
        self.weight.transpose(..)
    }

    /// Returns the bias, which has an element for each output, if the layer has one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let layer = onnxdsl::nn::Linear::new(tensor![[1.0_f32]], Some(tensor![0.5]))?;
    /// assert_eq!(layer.bias(), Some(&tensor![0.5]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
    }

    /// Returns the size that the last axis of the layer's input must have.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let layer = onnxdsl::nn::Linear::new(Tensor::<f32>::zeros([3, 2]), None)?;
    /// assert_eq!(layer.inputs(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "in_features")]
    pub fn inputs(&self) -> usize {
        self.weight.dims()[0]
    }

    /// Returns the size of the last axis of the layer's output.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let layer = onnxdsl::nn::Linear::new(Tensor::<f32>::zeros([3, 2]), None)?;
    /// assert_eq!(layer.outputs(), 3);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "out_features")]
    pub fn outputs(&self) -> usize {
        self.weight.dims()[1]
    }
}

#[script]
impl<T: Float> Linear<T> {
    /// Applies the layer to `x`, which has the shape `[..., inputs]`. The result has the shape
    /// `[..., outputs]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let sum = onnxdsl::nn::Linear::new(tensor![[1.0_f32, 1.0]], Some(tensor![0.5]))?;
    /// assert_eq!(sum.forward(tensor![[1.0, 2.0], [3.0, 4.0]]), tensor![[3.5], [7.5]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` is a scalar, or if the size of its last axis is not [`inputs`](Self::inputs).
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let product = x.as_ref().matmul(&self.weight);
        match &self.bias {
            Some(bias) => product + bias,
            None => product,
        }
    }
}

/// A lookup table that holds a vector for each index, such as for each token of a vocabulary.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let table = onnxdsl::nn::Embedding::new(tensor![[1.0_f32, 2.0], [3.0, 4.0]])?;
/// assert_eq!(table.forward(tensor![1, 0]), tensor![[3.0, 4.0], [1.0, 2.0]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Embedding<T: Float = f32> {
    weight: Tensor<T>,
}

impl<T: Float> Embedding<T> {
    /// Creates a table from a weight of the shape `[entries, width]`, which has a row for each
    /// index.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let table = onnxdsl::nn::Embedding::new(tensor![[1.0_f32, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(table.forward(tensor![1]), tensor![[3.0, 4.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the weight is a matrix of fixed sizes.
    #[doc(alias = "from_pretrained")]
    pub fn new(weight: Tensor<T>) -> Result<Self> {
        dims_of(&weight, 2..=2).map(|_| Self { weight })
    }

    accessors! {
        /// Returns the whole table, which has the shape `[entries, width]`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let table = onnxdsl::nn::Embedding::new(tensor![[1.0_f32, 2.0]])?;
        /// assert_eq!(table.weight(), &tensor![[1.0, 2.0]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        weight: Tensor<T>;
    }

    /// Creates a table from the tensor `weight` in `weights`, which has the shape
    /// `[entries, width]`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("tokens.weight", &tensor![[1.0_f32], [2.0]])?;
    /// let table = onnxdsl::nn::Embedding::<f32>::load(&weights.prefix("tokens"))?;
    /// assert_eq!(table.forward(tensor![1]), tensor![[2.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing or is not a matrix, or if its element type is not `T`.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        Self::new(weights.get("weight")?)
    }

    /// Returns a [`Linear`] layer that has this table as its weight, and so scores a vector against
    /// each entry.
    ///
    /// Language models with tied weights use such a layer for their output. An export stores the
    /// table only once.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let table = onnxdsl::nn::Embedding::new(tensor![[1.0_f32, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(table.tied_linear().forward(tensor![1.0, 1.0]), tensor![3.0, 7.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "tie_weights")]
    pub fn tied_linear(&self) -> Linear<T> {
        Linear { weight: self.weight.transpose(..), bias: None }
    }
}

#[script]
impl<T: Float> Embedding<T> {
    /// Looks up the vector of each index. The result has the shape of `indices`, followed by an
    /// axis for the vectors.
    ///
    /// A negative index counts from the end of the table.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let table = onnxdsl::nn::Embedding::new(tensor![[1.0_f32, 2.0], [3.0, 4.0]])?;
    /// assert_eq!(table.forward(tensor![[1, 1]]), tensor![[[3.0, 4.0], [3.0, 4.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an index is out of range.
    #[track_caller]
    pub fn forward<I: Integer>(&self, indices: impl AsRef<Tensor<I>>) -> Tensor<T> {
        self.weight[indices.as_ref()]
    }
}
