//! Convolution.

use super::{bias, check_vector, dims_of, weight};
use crate::{Float, Result, Tensor, Weights, op, script};

/// A convolution layer over one, two or three spatial axes.
///
/// The rank of the weight decides the number of spatial axes. The stride, the padding and the
/// dilation each apply to all of those axes. For other settings, use [`op::conv`].
///
/// ```
/// # use onnxdsl::prelude::*;
/// let pairs = onnxdsl::nn::Conv::new(tensor![[[1.0_f32, 1.0]]], None)?.stride(2);
/// assert_eq!(pairs.forward(tensor![[[1.0, 2.0, 3.0, 4.0]]]), tensor![[[3.0, 7.0]]]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("Conv1d", "Conv2d", "Conv3d", "convolution"))]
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
    /// Creates a convolution from a weight of the shape `[outputs, inputs / groups, kernel..]` and
    /// an optional bias.
    ///
    /// `outputs` and `inputs` count channels, and `kernel..` stands for one size for each spatial
    /// axis.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32, 1.0]]], Some(tensor![0.5]))?;
    /// assert_eq!(conv.forward(tensor![[[1.0, 2.0, 3.0]]]), tensor![[[3.5, 5.5]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails unless the weight has three to five axes of fixed sizes, and the bias has the shape
    /// `[outputs]`.
    pub fn new(weight: Tensor<T>, bias: Option<Tensor<T>>) -> Result<Self> {
        check_vector("bias", bias.as_ref(), dims_of(&weight, 3..=5)?[0])?;
        Ok(Self { weight, bias, stride: 1, padding: 0, dilation: 1, groups: 1 })
    }

    /// Creates a convolution from the tensor `weight` in `weights`, and from `bias` if there is
    /// one.
    ///
    /// Weights do not record the stride or the other settings, so set those afterwards.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut weights = Weights::new();
    /// weights.insert("stem.weight", &tensor![[[1.0_f32, 1.0]]])?;
    /// let conv = onnxdsl::nn::Conv::<f32>::load(&weights.prefix("stem"))?;
    /// assert_eq!(conv.forward(tensor![[[1.0, 2.0, 3.0]]]), tensor![[[3.0, 5.0]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if `weight` is missing, if a tensor's element type is not `T`, or if a shape is not
    /// one that [`new`](Self::new) accepts.
    #[track_caller]
    pub fn load(weights: &Weights) -> Result<Self> {
        let weight = weight::<T>(weights, 3..=5)?;
        let bias = bias(weights, weight.dims()[0])?;
        Self::new(weight, bias)
    }

    accessors! {
        /// Returns the weight, which has the shape `[outputs, inputs / groups, kernel..]`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32, 2.0]]], None)?;
        /// assert_eq!(conv.weight(), &tensor![[[1.0, 2.0]]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        weight: Tensor<T>;
    }

    /// Returns the bias, which has an element for each output channel, if the layer has one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32]]], Some(tensor![0.5]))?;
    /// assert_eq!(conv.bias(), Some(&tensor![0.5]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn bias(&self) -> Option<&Tensor<T>> {
        self.bias.as_ref()
    }

    settings! {
        /// Sets the distance between the starts of neighbouring windows. The default is 1.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32]]], None)?.stride(2);
        /// assert_eq!(conv.forward(tensor![[[1.0, 2.0, 3.0]]]), tensor![[[1.0, 3.0]]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        stride;
        /// Sets the number of zeros that are added at each end of each spatial axis. The default is
        /// 0.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32, 1.0]]], None)?.padding(1);
        /// assert_eq!(conv.forward(tensor![[[1.0, 2.0]]]), tensor![[[1.0, 3.0, 2.0]]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        padding;
        /// Sets the distance between the elements that one window reads. The default is 1.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let conv = onnxdsl::nn::Conv::new(tensor![[[1.0_f32, 1.0]]], None)?.dilation(2);
        /// assert_eq!(conv.forward(tensor![[[1.0, 2.0, 4.0]]]), tensor![[[5.0]]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        dilation;
        /// Sets the number of groups into which the channels are divided. The default is 1.
        ///
        /// Each output channel reads only the input channels of its own group.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let conv = onnxdsl::nn::Conv::new(tensor![[[2.0_f32]], [[3.0]]], None)?.groups(2);
        /// assert_eq!(conv.forward(tensor![[[1.0], [10.0]]]), tensor![[[2.0], [30.0]]]);
        /// # Ok::<(), onnxdsl::Error>(())
        /// ```
        groups;
    }
}

#[script]
impl<T: Float> Conv<T> {
    /// Convolves `x`, which has the shape `[batch, inputs, size..]`, and returns a tensor of the
    /// shape `[batch, outputs, size..]`.
    ///
    /// The spatial sizes of the result depend on the kernel and on the settings.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let conv = onnxdsl::nn::Conv::new(Tensor::<f32>::ones([1, 1, 2, 2]), None)?;
    /// assert_eq!(conv.forward(tensor![[[[1.0, 2.0], [3.0, 4.0]]]]), tensor![[[[10.0]]]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the rank or the number of channels of `x` does not fit the weight, or if a window
    /// is larger than the padded input. It also panics if the stride, the dilation or the number of
    /// groups is 0, or if the output channels do not divide into the groups.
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
