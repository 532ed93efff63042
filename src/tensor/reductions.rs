//! Sums, extremes and the like, over chosen [`Axes`].

use onnxdsl_core::Op;

use crate::tensor::lower::reduce::{
    accumulate, euclidean, extreme, logical, position_of_extreme, reduce,
};
use crate::trace::at_caller;
use crate::{Axes, Float, Number, Tensor};

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident -> $element:ty = $lowering:ident($op:ident);)+) => {$(
        $(#[$doc])*
        #[must_use]
        #[track_caller]
        pub fn $name(&self, axes: impl Axes) -> Tensor<$element> {
            Tensor::wrap(at_caller(|| $lowering(Op::$op, self.handle().clone(), &axes)))
        }
    )+};
}

impl<T: Number> Tensor<T> {
    reductions! {
        /// Adds up the elements along `axes`.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`]. Integers keep
        /// their type, and wrap on overflow. onnxruntime rounds integer sums above 2^53.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let x = tensor![[1, 2], [3, 4]];
        /// assert_eq!(x.sum(..).item(), 10);
        /// assert_eq!(x.sum(0), tensor![4, 6]);
        /// assert_eq!(x.sum(KeepDims(-1)), tensor![[3], [7]]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias = "ReduceSum")]
        sum -> T = accumulate(ReduceSum);
        /// Multiplies the elements along `axes`.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`]. Integers keep
        /// their type, and wrap on overflow. onnxruntime rounds integer products above 2^53.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[1, 2], [3, 4]].product(1), tensor![2, 12]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias("prod", "ReduceProd"))]
        product -> T = accumulate(ReduceProd);
        /// Returns the greatest element along `axes`.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`]. ONNX leaves
        /// open what a NaN does to the result. With no elements, the result is minus infinity, or
        /// the least value of an integer type. To compare two tensors element by element, use
        /// [`maximum`](Self::maximum).
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[1, 5], [3, 4]].max(0), tensor![3, 5]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias("amax", "ReduceMax"))]
        max -> T = extreme(ReduceMax);
        /// Returns the least element along `axes`.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`]. ONNX leaves
        /// open what a NaN does to the result. With no elements, the result is infinity, or the
        /// greatest value of an integer type. To compare two tensors element by element, use
        /// [`minimum`](Self::minimum).
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[1, 5], [3, 4]].min(0), tensor![1, 4]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias("amin", "ReduceMin"))]
        min -> T = extreme(ReduceMin);
        /// Returns the position of the greatest element along one axis.
        ///
        /// With `..`, the position counts in the flattened tensor. If several elements are the
        /// greatest, the first one wins.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[1, 5], [4, 4]].argmax(1), tensor![1, 0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the axis is out of range or has no elements, or if `axes` is a list of several
        /// axes or `KeepDims(..)`.
        argmax -> i64 = position_of_extreme(ArgMax);
        /// Returns the position of the least element along one axis.
        ///
        /// With `..`, the position counts in the flattened tensor. If several elements are the
        /// least, the first one wins.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[5, 1], [4, 4]].argmin(1), tensor![1, 0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the axis is out of range or has no elements, or if `axes` is a list of several
        /// axes or `KeepDims(..)`.
        argmin -> i64 = position_of_extreme(ArgMin);
    }
}

impl<T: Float> Tensor<T> {
    reductions! {
        /// Returns the arithmetic mean of the elements along `axes`.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`]. The mean of
        /// no elements is NaN, but onnxruntime gives 0.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[1.0, 2.0], [3.0, 5.0]].mean(1), tensor![1.5, 4.0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias("average", "ReduceMean"))]
        mean -> T = reduce(ReduceMean);
        /// Returns the Euclidean length along `axes`, which is the square root of the sum of the
        /// squares.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`].
        /// [`vector_norm`](Self::vector_norm) computes norms of other orders.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![3.0, 4.0].norm(..).item(), 5.0);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        #[doc(alias("matrix_norm", "ReduceL2"))]
        norm -> T = euclidean(ReduceL2);
    }
}

impl Tensor<bool> {
    reductions! {
        /// Tests whether any element along `axes` is true. With no elements, the result is false.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`].
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[true, false], [false, false]].any(1), tensor![true, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        any -> bool = logical(ReduceMax);
        /// Tests whether every element along `axes` is true. With no elements, the result is true.
        ///
        /// `axes` is one axis, a list of axes, or `..` for all of them; see [`Axes`].
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![[true, true], [true, false]].all(1), tensor![true, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an axis is out of range or is named twice.
        all -> bool = logical(ReduceMin);
    }
}
