//! Tensors from a few numbers. An export stores those numbers, not a large result.

use onnxdsl_core::Array;

use crate::tensor::lower::range::{linspace, range};
use crate::tensor::lower::{diagonal, generate, sizes};
use crate::trace::{Handle, at_caller};
use crate::{Element, Float, IntoSizes, Number, Operand, Tensor};

impl<T: Element> Tensor<T> {
    /// Creates a tensor of the given sizes that is filled with zeros, `false` or empty strings.
    ///
    /// During an export, this and the other constructors that take sizes return a [graph
    /// value](Tensor#data-and-graph-values) if one of the sizes is a graph value. They also do so
    /// if the result would take more than about 1 KiB of the file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<i32>::zeros([2, 1]), tensor![[0], [0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a size is negative.
    #[doc(alias("empty", "ConstantOfShape"))]
    #[track_caller]
    pub fn zeros(sizes: impl IntoSizes) -> Self {
        Self::made(at_caller(|| generate::zeros(T::TYPE, sizes.to_sizes()?)))
    }

    /// Creates a tensor of the given sizes that is filled with ones, or with `true`.
    ///
    /// During an export, the result may be a graph value, as [`zeros`](Self::zeros) explains.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<i32>::ones([1, 2]), tensor![[1, 1]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a size is negative.
    #[track_caller]
    pub fn ones(sizes: impl IntoSizes) -> Self {
        Self::made(at_caller(|| generate::ones(T::TYPE, sizes.to_sizes()?)))
    }

    /// Creates a tensor of the given sizes that is filled with `value`.
    ///
    /// During an export, the result may be a graph value, as [`zeros`](Self::zeros) explains.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![1, 2];
    /// assert_eq!(Tensor::full((x.dim(0), 3), 7), tensor![[7, 7, 7], [7, 7, 7]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a size is negative.
    #[doc(alias = "ConstantOfShape")]
    #[track_caller]
    pub fn full(sizes: impl IntoSizes, value: T) -> Self {
        Self::made(at_caller(|| generate::full(Array::scalar(value), sizes.to_sizes()?)))
    }

    /// Creates a tensor of zeros with the element type and the shape of this tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 6].zeros_like(), tensor![0, 0]);
    /// ```
    #[doc(alias = "empty_like")]
    #[must_use]
    #[track_caller]
    pub fn zeros_like(&self) -> Self {
        Self::made(at_caller(|| generate::zeros(T::TYPE, sizes::shape(self.handle())?)))
    }

    /// Creates a tensor of ones with the element type and the shape of this tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 6].ones_like(), tensor![1, 1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn ones_like(&self) -> Self {
        Self::ones(self.shape())
    }

    /// Creates a tensor that has the shape of this tensor and is filled with `value`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 6].full_like(-1), tensor![-1, -1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn full_like(&self, value: T) -> Self {
        Self::full(self.shape(), value)
    }

    /// Creates the identity matrix with `size` rows and `size` columns.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<i32>::eye(2), tensor![[1, 0], [0, 1]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `size` is negative.
    #[doc(alias("identity", "EyeLike"))]
    #[track_caller]
    pub fn eye(size: impl Operand<i64>) -> Self {
        Self::wrap(at_caller(|| diagonal::eye(T::TYPE, size.into_handle()?)))
    }

    /// Kernels repeat an element by a stride of zero, but a new tensor is expected to be dense.
    fn made(handle: Handle) -> Self {
        handle.constant().map(Array::to_dense).map_or_else(|| Self::wrap(handle), Self::wrap)
    }
}

impl<T: Number> Tensor<T> {
    /// Creates a vector of the numbers from `start` up to but not including `end`, `step` apart.
    ///
    /// Each argument is a host number or a scalar tensor. Element `k` is `start + k * step`. As in
    /// NumPy, the number of elements is `(end - start) / step`, rounded up. For floats that
    /// quotient has a rounding error, so the last element can reach `end`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<i32>::arange(5, 0, -2), tensor![5, 3, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `step` is zero, if an integer argument does not fit `i64`, or if the number of
    /// elements would be infinite or NaN.
    #[doc(alias = "Range")]
    #[track_caller]
    pub fn arange(start: impl Operand<T>, end: impl Operand<T>, step: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| {
            range(start.into_handle()?, end.into_handle()?, step.into_handle()?)
        }))
    }
}

impl<T: Float> Tensor<T> {
    /// Creates a vector of `count` evenly spaced numbers from `start` up to and including `end`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::linspace(1, 2, 5), tensor![1.0, 1.25, 1.5, 1.75, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `count` is negative, or if `start` or `end` is not a scalar.
    #[track_caller]
    pub fn linspace(
        start: impl Operand<T>,
        end: impl Operand<T>,
        count: impl Operand<i64>,
    ) -> Self {
        at_caller(|| {
            let [start, end] = [start.into_handle(), end.into_handle()].map(Into::into);
            Self::of_term(linspace(start, end, count.into_handle().into())?)
        })
    }
}
