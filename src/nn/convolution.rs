//! Convolution.

use super::{bias, check_vector, dims_of, weight};
use crate::{Float, Result, Tensor, Weights, op, script};

/// A convolution over one, two or three axes. Each setting holds for all of them.
///
/// ```
/// use onnxdsl::nn::Conv;
/// use onnxdsl::prelude::*;
///
/// let pairs = Conv::new(tensor![[[1.0_f32, 1.0]]], None)?.stride(2);
/// assert_eq!(pairs.forward(tensor![[[1.0, 2.0, 3.0, 4.0]]]), tensor![[[3.0, 7.0]]]);
/// assert_eq!((pairs.weight().len(), pairs.bias()), (2, None));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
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
    /// From a weight of the shape `[outputs, inputs / groups, kernel..]`.
    ///
    /// # Errors
    ///
    /// If it has another rank, or the bias does not have an element for each output.
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 3..=5)?[0])?;
        Ok(Self { weight, bias, stride: 1, padding: 0, dilation: 1, groups: 1 })
    }

    /// Reads `weight`, and `bias` if there is one.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 3..=5)?;
        let bias = bias(weights, weight.dims()[0])?;
        Self::new(weight, bias)
    }

    accessors! {
        /// The kernels.
        weight: Tensor<T>;
    }

    /// The bias, if there is one.
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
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
