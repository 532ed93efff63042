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
        /// The sum. Integers keep their type, and wrap; onnxruntime rounds sums above 2^53.
        ///
        /// ```
        /// use onnxdsl::prelude::*;
        ///
        /// let x = tensor![[1, 2], [3, 4]];
        /// assert_eq!(x.sum(..).item(), 10);
        /// assert_eq!(x.sum(0), tensor![4, 6]);
        /// assert_eq!(x.sum(KeepDims(-1)), tensor![[3], [7]]);
        /// ```
        sum -> T = accumulate(ReduceSum);
        /// The product. Integers keep their type, and wrap; onnxruntime rounds products above 2^53.
        product -> T = accumulate(ReduceProd);
        /// The greatest element. ONNX leaves open what NaN does to it.
        max -> T = extreme(ReduceMax);
        /// The least element. ONNX leaves open what NaN does to it.
        min -> T = extreme(ReduceMin);
        /// The first position of the greatest element along one axis, or with `..` among all.
        argmax -> i64 = position_of_extreme(ArgMax);
        /// The first position of the least element along one axis, or with `..` among all.
        argmin -> i64 = position_of_extreme(ArgMin);
    }
}

impl<T: Float> Tensor<T> {
    reductions! {
        /// The arithmetic mean. That of no elements is NaN, but 0 in onnxruntime.
        mean -> T = reduce(ReduceMean);
        /// The Euclidean length.
        norm -> T = euclidean(ReduceL2);
    }
}

impl Tensor<bool> {
    reductions! {
        /// Whether any element is true.
        any -> bool = logical(ReduceMax);
        /// Whether every element is true.
        all -> bool = logical(ReduceMin);
    }
}
