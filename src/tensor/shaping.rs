//! A tensor's sizes as tensors, and the same elements under other sizes or in another type.

use crate::tensor::lower::{self, sizes};
use crate::trace::at_caller;
use crate::{Element, IntoSizes, Tensor};

impl<T: Element> Tensor<T> {
    /// The size of one axis, as a scalar that a graph computes when it runs. A negative axis
    /// counts from the end.
    #[track_caller]
    pub fn dim(&self, axis: i64) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| sizes::size(self.handle(), axis)))
    }

    /// The size of each axis, as a vector that a graph computes when it runs.
    #[track_caller]
    pub fn shape(&self) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| sizes::shape(self.handle())))
    }

    /// The same elements, in row-major order, under other sizes. One size may be -1, for whatever
    /// remains; 0 is a size like any other. The storage is shared where strides can describe that.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let x = tensor![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(x.reshape((x.dim(1), -1)), tensor![[1, 2], [3, 4], [5, 6]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn reshape(&self, sizes: impl IntoSizes) -> Self {
        Self::wrap(at_caller(|| sizes::reshape(self.handle().clone(), sizes.to_sizes()?)))
    }

    /// Converts each element as ONNX's Cast does. Floats round to nearest, and the narrow ones
    /// saturate; an integer type drops a fraction, and wraps an integer that it cannot hold.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// assert_eq!(tensor![1.9_f32, -1.9].cast::<i64>(), tensor![1, -1]);
    /// ```
    #[track_caller]
    pub fn cast<U: Element>(&self) -> Tensor<U> {
        Tensor::wrap(at_caller(|| lower::cast(self.handle().clone(), U::TYPE)))
    }
}
