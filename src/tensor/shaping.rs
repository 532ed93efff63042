//! A tensor's sizes as tensors, and the same elements under other sizes or in another type.

use crate::tensor::lower::{self, sizes};
use crate::trace::at_caller;
use crate::{Element, IntoSizes, Tensor};

impl<T: Element> Tensor<T> {
    /// Returns the size of one axis as a scalar tensor. A negative axis counts from the end.
    ///
    /// Unlike [`dims`](Self::dims), this works for sizes that are known only when the model runs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].dim(-1), Tensor::scalar(3));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range.
    #[doc(alias = "size")]
    #[track_caller]
    pub fn dim(&self, axis: i64) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| sizes::size(self.handle(), axis)))
    }

    /// Returns the sizes of all axes as a tensor of rank 1.
    ///
    /// Unlike [`dims`](Self::dims), this works for sizes that are known only when the model runs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].shape(), tensor![1, 3]);
    /// ```
    #[track_caller]
    pub fn shape(&self) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| sizes::shape(self.handle())))
    }

    /// Returns the same elements, in row-major order, in a tensor of the given sizes.
    ///
    /// One size may be -1, which stands for whatever remains. A size of 0 means an empty axis, as
    /// in NumPy. The result shares the tensor's memory where the layout allows that.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2, 3], [4, 5, 6]];
    /// assert_eq!(x.reshape((x.dim(1), -1)), tensor![[1, 2], [3, 4], [5, 6]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the sizes do not fit the number of elements, if a size is below -1, or if -1
    /// appears twice or together with 0.
    #[doc(alias = "view")]
    #[must_use]
    #[track_caller]
    pub fn reshape(&self, sizes: impl IntoSizes) -> Self {
        Self::wrap(at_caller(|| sizes::reshape(self.handle().clone(), sizes.to_sizes()?)))
    }

    /// Converts each element to the type `U`, as ONNX's Cast operator does.
    ///
    /// A conversion to a float type rounds to the nearest value. Floats of 8 bits or fewer saturate
    /// instead of overflowing. A conversion to an integer type drops the fraction of a float, and
    /// wraps an integer that does not fit.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.9_f32, -1.9].cast::<i64>(), tensor![1, -1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a string is not a number, or if the types differ and one of them is complex.
    #[doc(alias("astype", "to", "type_as"))]
    #[track_caller]
    pub fn cast<U: Element>(&self) -> Tensor<U> {
        Tensor::wrap(at_caller(|| lower::cast(self.handle().clone(), U::TYPE)))
    }
}
