//! Layers that centre and scale.

use super::{bias, check_vector, dims_of, weight};
use crate::{DataType, Float, Result, Tensor, Weights, op, script};

/// Normalises the last axis.
///
/// ```
/// use onnxdsl::nn::LayerNorm;
/// use onnxdsl::prelude::*;
///
/// let norm = LayerNorm::new(tensor![1.0_f32, 2.0], None, 0.0)?;
/// assert_eq!(norm.forward(tensor![1.0, 5.0]), tensor![-1.0, 1.0] * norm.weight());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct LayerNorm<T: Float = f32> {
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
    epsilon: f32,
}

impl<T: Float> LayerNorm<T> {
    /// `epsilon` is added to the variance.
    ///
    /// # Errors
    ///
    /// Unless the weight and the bias are vectors of one length.
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>, epsilon: f32) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 1..=1)?[0])?;
        Ok(Self { weight, bias, epsilon })
    }

    accessors! {
        /// The factor of each element.
        weight: Tensor<T>;
    }

    /// The bias, if there is one.
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
    }

    /// What is added before the root is taken.
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }

    /// Reads `weight`, and `bias` if there is one. `epsilon` is added to the variance.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        let weight = weight::<T>(weights, 1..=1)?;
        Ok(Self { bias: bias(weights, weight.dims()[0])?, weight, epsilon })
    }
}

#[script]
impl<T: Float> LayerNorm<T> {
    /// Keeps the shape.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let layer = op::LayerNormalization::new(x.as_ref(), &self.weight).epsilon(self.epsilon);
        match &self.bias {
            Some(bias) => layer.b(bias).call(),
            None => layer.call(),
        }
    }
}

/// Divides the last axis by the root of its mean square, which is taken in `f32` or wider.
///
/// ```
/// use onnxdsl::nn::RmsNorm;
/// use onnxdsl::prelude::*;
///
/// let norm = RmsNorm::new(tensor![1.0_f32, 2.0], 0.0)?;
/// assert_eq!(&norm.forward(tensor![4.0, 4.0]), norm.weight());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct RmsNorm<T: Float = f32> {
    weight: Tensor<T>,
    epsilon: f32,
}

impl<T: Float> RmsNorm<T> {
    /// `epsilon` is added to the mean square.
    ///
    /// # Errors
    ///
    /// If the weight is no vector.
    pub fn new(weight: Tensor<T>, epsilon: f32) -> Result<Self> {
        dims_of(&weight, 1..=1).map(|_| Self { weight, epsilon })
    }

    /// Reads `weight`.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        Self::new(weights.get("weight")?, epsilon)
    }

    accessors! {
        /// The factor of each element.
        weight: Tensor<T>;
    }

    /// What is added before the root is taken.
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }
}

#[script]
impl<T: Float> RmsNorm<T> {
    /// Keeps the shape.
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

/// Normalises each channel, which is axis 1, with the statistics from training.
///
/// ```
/// use onnxdsl::nn::BatchNorm;
/// use onnxdsl::prelude::*;
///
/// let norm = BatchNorm::new(tensor![3.0_f32], tensor![1.0], tensor![5.0], tensor![4.0], 0.0)?;
/// assert_eq!(norm.forward(tensor![[7.0]]), (norm.weight() + norm.bias()).unsqueeze(0));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct BatchNorm<T: Float = f32> {
    weight: Tensor<T>,
    bias: Tensor<T>,
    mean: Tensor<T>,
    variance: Tensor<T>,
    epsilon: f32,
}

impl<T: Float> BatchNorm<T> {
    /// `epsilon` is added to the variance.
    ///
    /// # Errors
    ///
    /// Unless the tensors are vectors of one length.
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
        /// The factor of each channel.
        weight: Tensor<T>;
        /// What is added to each channel at the end.
        bias: Tensor<T>;
        /// The mean of each channel in training.
        mean: Tensor<T>;
        /// The variance of each channel in training.
        variance: Tensor<T>;
    }

    /// What is added before the root is taken.
    pub fn epsilon(&self) -> f32 {
        self.epsilon
    }

    /// Reads `weight`, `bias`, `running_mean` and `running_var`. `epsilon` is added to the variance.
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
    /// Keeps the shape.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let Self { weight, bias, mean, variance, epsilon } = self;
        op::batch_normalization(x.as_ref(), weight, bias, mean, variance, epsilon = *epsilon)
    }
}
