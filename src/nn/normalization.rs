//! Layers that centre and scale.

use super::{bias, check_vector, dims_of, weight};
use crate::{DataType, Float, Result, Tensor, Weights, op, script};

/// A layer normalisation, which gives each vector along the last axis a mean of 0 and a variance of
/// 1.
///
/// The layer then multiplies by its weight and adds its bias, so it computes
/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let norm = onnxdsl::nn::LayerNorm::new(tensor![1.0_f32, 2.0], None, 0.0)?;
/// assert_eq!(norm.forward(tensor![1.0, 5.0]), tensor![-1.0, 2.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("LayerNormalization", "layer_norm"))]
#[derive(Clone, Debug, PartialEq)]
pub struct LayerNorm<T: Float = f32> {
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
    epsilon: f32,
}

impl<T: Float> LayerNorm<T> {
    /// Creates a layer normalisation from a weight, an optional bias, and the `epsilon` that is
    /// added to the variance.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::nn::LayerNorm;
    ///
    /// let norm = LayerNorm::new(tensor![1.0_f32, 1.0], Some(tensor![10.0, 20.0]), 0.0)?;
    /// assert_eq!(norm.forward(tensor![1.0, 5.0]), tensor![9.0, 21.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the weight and the bias are vectors of one fixed length.
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>, epsilon: f32) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 1..=1)?[0])?;
        Ok(Self { weight, bias, epsilon })
    }

    accessors! {
        /// Returns the weight, by which each normalised vector is multiplied.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let norm = onnxdsl::nn::LayerNorm::new(tensor![1.0_f32, 2.0], None, 1e-5)?;
        /// assert_eq!(norm.weight(), &tensor![1.0, 2.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        weight: Tensor<T>;
    }

    /// Returns the bias, which is added last, if the layer has one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let norm = onnxdsl::nn::LayerNorm::new(tensor![1.0_f32], Some(tensor![0.5]), 1e-5)?;
    /// assert_eq!(norm.bias(), Some(&tensor![0.5]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
    }

    /// Returns the number that is added to the variance before the square root is taken.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::nn::LayerNorm::new(tensor![1.0_f32], None, 1e-5)?.epsilon(), 1e-5);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "eps")]
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }

    /// Creates a layer normalisation from the tensor `weight` in `weights`, and from `bias` if
    /// there is one.
    ///
    /// `epsilon` is added to the variance.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("norm.weight", &tensor![1.0_f32, 2.0])?;
    /// let norm = onnxdsl::nn::LayerNorm::<f32>::load(&weights.prefix("norm"), 0.0)?;
    /// assert_eq!(norm.forward(tensor![1.0, 5.0]), tensor![-1.0, 2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing, if the tensors are not vectors of one length, or if a tensor's
    /// element type is not `T`.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        let weight = weight::<T>(weights, 1..=1)?;
        Ok(Self { bias: bias(weights, weight.dims()[0])?, weight, epsilon })
    }
}

#[script]
impl<T: Float> LayerNorm<T> {
    /// Normalises each vector along the last axis of `x`. The result has the shape of `x`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let norm = onnxdsl::nn::LayerNorm::new(tensor![1.0_f32, 1.0], None, 0.0)?;
    /// let y = norm.forward(tensor![[1.0, 5.0], [8.0, 0.0]]);
    /// assert_eq!(y, tensor![[-1.0, 1.0], [1.0, -1.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` is a scalar, or if the weight does not broadcast to the last axis of `x`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let layer = op::LayerNormalization::new(x.as_ref(), &self.weight).epsilon(self.epsilon);
        match &self.bias {
            Some(bias) => layer.b(bias).call(),
            None => layer.call(),
        }
    }
}

/// A root-mean-square normalisation, which divides each vector along the last axis by the root of
/// its mean square.
///
/// The layer computes `x / sqrt(mean(x²) + epsilon) * weight`. The mean is taken in `f32`, or in
/// `f64` if `T` is `f64`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let norm = onnxdsl::nn::RmsNorm::new(tensor![1.0_f32, 2.0], 0.0)?;
/// assert_eq!(norm.forward(tensor![4.0, 4.0]), tensor![1.0, 2.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("RMSNormalization", "rms_norm"))]
#[derive(Clone, Debug, PartialEq)]
pub struct RmsNorm<T: Float = f32> {
    weight: Tensor<T>,
    epsilon: f32,
}

impl<T: Float> RmsNorm<T> {
    /// Creates an RMS normalisation from a weight and the `epsilon` that is added to the mean
    /// square.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let norm = onnxdsl::nn::RmsNorm::new(tensor![10.0_f32], 3.0)?;
    /// assert_eq!(norm.forward(tensor![1.0]), tensor![5.0]); // 1 / sqrt(1 + 3) * 10
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the weight is a vector of a fixed length.
    pub fn new(weight: Tensor<T>, epsilon: f32) -> Result<Self> {
        dims_of(&weight, 1..=1).map(|_| Self { weight, epsilon })
    }

    /// Creates an RMS normalisation from the tensor `weight` in `weights`.
    ///
    /// `epsilon` is added to the mean square.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("norm.weight", &tensor![1.0_f32, 2.0])?;
    /// let norm = onnxdsl::nn::RmsNorm::<f32>::load(&weights.prefix("norm"), 0.0)?;
    /// assert_eq!(norm.forward(tensor![4.0, 4.0]), tensor![1.0, 2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing or is not a vector, or if its element type is not `T`.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        Self::new(weights.get("weight")?, epsilon)
    }

    accessors! {
        /// Returns the weight, by which each normalised vector is multiplied.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let norm = onnxdsl::nn::RmsNorm::new(tensor![1.0_f32, 2.0], 1e-6)?;
        /// assert_eq!(norm.weight(), &tensor![1.0, 2.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        weight: Tensor<T>;
    }

    /// Returns the number that is added to the mean square before the square root is taken.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(onnxdsl::nn::RmsNorm::new(tensor![1.0_f32], 1e-6)?.epsilon(), 1e-6);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "eps")]
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }
}

#[script]
impl<T: Float> RmsNorm<T> {
    /// Normalises each vector along the last axis of `x`. The result has the shape of `x`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let norm = onnxdsl::nn::RmsNorm::new(tensor![1.0_f32, 1.0], 0.0)?;
    /// let y = norm.forward(tensor![[2.0, -2.0], [8.0, 8.0]]);
    /// assert_eq!(y, tensor![[1.0, -1.0], [1.0, 1.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `x` is a scalar, or if the weight does not broadcast to the last axis of `x`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let precision = if T::TYPE == DataType::F64 { T::TYPE } else { DataType::F32 };
        op::rms_normalization(
            x.as_ref(),
            self.weight,
            epsilon = self.epsilon,
            stash_type = precision,
        )
    }
}

/// A batch normalisation for inference, which normalises each channel with the mean and the
/// variance from training.
///
/// The channels lie along axis 1. The layer computes
/// `(x - mean) / sqrt(variance + epsilon) * weight + bias`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::nn::BatchNorm;
///
/// let norm = BatchNorm::new(tensor![3.0_f32], tensor![1.0], tensor![5.0], tensor![4.0], 0.0)?;
/// assert_eq!(norm.forward(tensor![[7.0]]), tensor![[4.0]]); // (7 - 5) / 2 * 3 + 1
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "BatchNormalization"))]
#[derive(Clone, Debug, PartialEq)]
pub struct BatchNorm<T: Float = f32> {
    weight: Tensor<T>,
    bias: Tensor<T>,
    mean: Tensor<T>,
    variance: Tensor<T>,
    epsilon: f32,
}

impl<T: Float> BatchNorm<T> {
    /// Creates a batch normalisation from four vectors that have an element for each channel.
    ///
    /// `epsilon` is added to the variance.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
    /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 0.0)?;
    /// assert_eq!(norm.forward(tensor![[7.0]]), tensor![[4.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the four tensors are vectors of one fixed length.
    pub fn new(
        weight: Tensor<T>,
        bias: Tensor<T>,
        mean: Tensor<T>,
        variance: Tensor<T>,
        epsilon: f32,
    ) -> Result<Self> {
        let channels = dims_of(&weight, 1..=1)?[0];
        for (what, vector) in [("bias", &bias), ("mean", &mean), ("variance", &variance)] {
            check_vector(what, Some(vector), channels)?;
        }
        Ok(Self { weight, bias, mean, variance, epsilon })
    }

    accessors! {
        /// Returns the factor by which each normalised channel is multiplied.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
        /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 1e-5)?;
        /// assert_eq!(norm.weight(), &tensor![3.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        weight: Tensor<T>;
        /// Returns the number that is added to each channel last.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
        /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 1e-5)?;
        /// assert_eq!(norm.bias(), &tensor![1.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        bias: Tensor<T>;
        /// Returns the mean that each channel had in training.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
        /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 1e-5)?;
        /// assert_eq!(norm.mean(), &tensor![5.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        #[doc(alias = "running_mean")]
        mean: Tensor<T>;
        /// Returns the variance that each channel had in training.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
        /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 1e-5)?;
        /// assert_eq!(norm.variance(), &tensor![4.0]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        #[doc(alias = "running_var")]
        variance: Tensor<T>;
    }

    /// Returns the number that is added to the variance before the square root is taken.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [weight, bias, mean, variance] = [3.0_f32, 1.0, 5.0, 4.0].map(|x| tensor![x]);
    /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 1e-5)?;
    /// assert_eq!(norm.epsilon(), 1e-5);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias = "eps")]
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }

    /// Creates a batch normalisation from the tensors `weight`, `bias`, `running_mean` and
    /// `running_var` in `weights`.
    ///
    /// `epsilon` is added to the variance.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("weight", &tensor![3.0_f32])?;
    /// weights.insert("bias", &tensor![1.0_f32])?;
    /// weights.insert("running_mean", &tensor![5.0_f32])?;
    /// weights.insert("running_var", &tensor![4.0_f32])?;
    /// let norm = onnxdsl::nn::BatchNorm::<f32>::load(&weights, 0.0)?;
    /// assert_eq!(norm.forward(tensor![[7.0]]), tensor![[4.0]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if one of the four tensors is missing, if they are not vectors of one length, or if a
    /// tensor's element type is not `T`.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        let weight = weight::<T>(weights, 1..=1)?;
        Ok(Self {
            bias: weights.get_shaped("bias", weight.dims())?,
            mean: weights.get_shaped("running_mean", weight.dims())?,
            variance: weights.get_shaped("running_var", weight.dims())?,
            weight,
            epsilon,
        })
    }
}

#[script]
impl<T: Float> BatchNorm<T> {
    /// Normalises each channel of `x`, which has the shape `[batch, channels, ...]`. The result has
    /// the shape of `x`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [weight, bias, mean, variance] = [1.0_f32, 0.0, 5.0, 4.0].map(|x| tensor![x]);
    /// let norm = onnxdsl::nn::BatchNorm::new(weight, bias, mean, variance, 0.0)?;
    /// assert_eq!(norm.forward(tensor![[[3.0, 5.0, 9.0]]]), tensor![[[-1.0, 0.0, 2.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the number of channels of `x` is not the length of the layer's vectors.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let Self { weight, bias, mean, variance, epsilon } = self;
        op::batch_normalization(x.as_ref(), weight, bias, mean, variance, epsilon = *epsilon)
    }
}
