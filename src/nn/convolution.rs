//! Convolution.

use super::{bias, weight};
use crate::{Float, Result, Tensor, Weights, op, script};

/// A convolution over one, two or three axes. Each setting holds for all of them.
#[derive(Clone, Debug)]
pub struct Conv<T: Float = f32> {
    weight: Tensor<T>,
    bias: Option<Tensor<T>>,
    stride: usize,
    padding: usize,
    dilation: usize,
    groups: usize,
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $name: usize) -> Self {
            Self { $name, ..self }
        }
    )*};
}

impl<T: Float> Conv<T> {
    /// Reads `weight`, of the shape `[outputs, inputs / groups, kernel..]`, and `bias` if there is one.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 3..=5)?;
        Ok(Self {
            bias: bias(weights, weight.dims()[0])?,
            weight,
            stride: 1,
            padding: 0,
            dilation: 1,
            groups: 1,
        })
    }

    settings! {
        /// The step between windows. The default is 1.
        stride;
        /// The number of zeros at each end of an axis. The default is 0.
        padding;
        /// The step within a window. The default is 1.
        dilation;
        /// The number of groups that the channels fall into. The default is 1.
        groups;
    }
}

#[script]
impl<T: Float> Conv<T> {
    /// From `[batch, inputs, size..]` to `[batch, outputs, size..]`.
    #[track_caller]
    pub fn forward(&self, x: impl AsRef<Tensor<T>>) -> Tensor<T> {
        let axes = self.weight.rank() - 2;
        let layer = op::Conv::new(x.as_ref(), &self.weight)
            .strides(vec![self.stride; axes])
            .pads(vec![self.padding; 2 * axes])
            .dilations(vec![self.dilation; axes])
            .group(self.groups);
        match &self.bias {
            Some(bias) => layer.b(bias).call(),
            None => layer.call(),
        }
    }
}
