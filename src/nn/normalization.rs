//! Layers that centre and scale.

use super::{bias, weight};
use crate::{Float, Result, Tensor, Weights, op, script};

/// Normalises the last axis.
#[derive(Clone, Debug)]
pub struct LayerNorm<T: Float = f32> {
    scale: Tensor<T>,
    bias: Option<Tensor<T>>,
    epsilon: f32,
}

impl<T: Float> LayerNorm<T> {
    /// Reads `weight`, and `bias` if there is one. `epsilon` is added to the variance.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        let scale = weight::<T>(weights, 1..=1)?;
        Ok(Self { bias: bias(weights, scale.dims()[0])?, scale, epsilon })
    }
}

#[script]
impl<T: Float> LayerNorm<T> {
    /// Keeps the shape.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let layer = op::LayerNormalization::new(x.as_ref(), &self.scale).epsilon(self.epsilon);
        match &self.bias {
            Some(bias) => layer.b(bias).call(),
            None => layer.call(),
        }
    }
}

/// Normalises each channel, which is axis 1, with the statistics from training.
#[derive(Clone, Debug)]
pub struct BatchNorm<T: Float = f32> {
    scale: Tensor<T>,
    bias: Tensor<T>,
    mean: Tensor<T>,
    variance: Tensor<T>,
    epsilon: f32,
}

impl<T: Float> BatchNorm<T> {
    /// Reads `weight`, `bias`, `running_mean` and `running_var`. `epsilon` is added to the variance.
    #[track_caller]
    pub fn load(weights: &Weights, epsilon: f32) -> Result<Self> {
        let scale = weight::<T>(weights, 1..=1)?;
        Ok(Self {
            bias: weights.get_shaped("bias", scale.dims())?,
            mean: weights.get_shaped("running_mean", scale.dims())?,
            variance: weights.get_shaped("running_var", scale.dims())?,
            scale,
            epsilon,
        })
    }
}

#[script]
impl<T: Float> BatchNorm<T> {
    /// Keeps the shape.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let Self { scale, bias, mean, variance, epsilon } = self;
        op::batch_normalization(x.as_ref(), scale, bias, mean, variance, epsilon = *epsilon)
    }
}
