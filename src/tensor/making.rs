//! Tensors from a few numbers. An export stores those numbers, not a large result.

use onnxdsl_core::Array;

use crate::tensor::lower::range::{linspace, range};
use crate::tensor::lower::{diagonal, generate, sizes};
use crate::trace::{Handle, at_caller};
use crate::{Element, Float, IntoSizes, Number, Operand, Tensor};

impl<T: Element> Tensor<T> {
    /// Zeros, `false` or empty strings.
    ///
    /// During an export, this and the other constructors that take sizes give a graph value if a
    /// size is one, or if the result would take more than about 1 KiB of the file.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let x = Tensor::<i32>::zeros([2, 1]);
    /// assert_eq!(Tensor::full((x.dim(0), 2), 7), tensor![[7, 7], [7, 7]]);
    /// ```
    #[track_caller]
    pub fn zeros(sizes: impl IntoSizes) -> Self {
        Self::made(at_caller(|| generate::zeros(T::TYPE, sizes.to_sizes()?)))
    }

    /// Ones, or `true`.
    #[track_caller]
    pub fn ones(sizes: impl IntoSizes) -> Self {
        Self::made(at_caller(|| generate::ones(T::TYPE, sizes.to_sizes()?)))
    }

    /// `value` in every position.
    #[track_caller]
    pub fn full(sizes: impl IntoSizes, value: T) -> Self {
        Self::made(at_caller(|| generate::full(Array::scalar(value), sizes.to_sizes()?)))
    }

    /// Zeros of this tensor's type and shape.
    #[must_use]
    #[track_caller]
    pub fn zeros_like(&self) -> Self {
        Self::made(at_caller(|| generate::zeros(T::TYPE, sizes::shape(self.handle())?)))
    }

    /// Ones of this tensor's type and shape.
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

    /// `value` in every position of this tensor's shape.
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

    /// The identity matrix with `size` rows.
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
    /// The numbers from `start` up to but not including `end`, `step` apart. Each argument is a
    /// host number or a scalar tensor. Integers must fit `i64`.
    ///
    /// Element `k` is `start + k * step`. As in NumPy there are `(end - start) / step` of them,
    /// rounded up; for floats that quotient is itself rounded, so the last element can reach `end`.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// assert_eq!(Tensor::<i32>::arange(5, 0, -2), tensor![5, 3, 1]);
    /// ```
    #[track_caller]
    pub fn arange(start: impl Operand<T>, end: impl Operand<T>, step: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| {
            range(start.into_handle()?, end.into_handle()?, step.into_handle()?)
        }))
    }
}

impl<T: Float> Tensor<T> {
    /// `count` evenly spaced numbers from `start` up to and including `end`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::linspace(1, 2, 5), tensor![1.0, 1.25, 1.5, 1.75, 2.0]);
    /// ```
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
