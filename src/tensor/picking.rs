//! Positions: elements read and written at them, and tensors that mark or count them.

use crate::index::to_i64;
use crate::op::Input;
use crate::tensor::lower::picking::{bincount, one_hot, put_along_axis, take_along_axis};
use crate::{Axes, Element, Float, Integer, Operand, Tensor};

/// Positions are tensors of integers, or host integers and lists of them. A negative one counts
/// from the end, and one that is out of range is a mistake.
impl<T: Element> Tensor<T> {
    /// The parts at these positions along one axis, or with `..` in the flattened tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].take([2, 0], 1), tensor![[3, 1]]);
    /// ```
    #[doc(alias = "index_select")]
    #[must_use]
    #[track_caller]
    pub fn take(&self, positions: impl Input<Element: Integer>, axis: impl Axes) -> Self {
        self.lowered(|x| {
            x.along(&axis).map(|(x, axis)| x.gather(positions.to_input().and_then(to_i64), axis))
        })
    }

    /// For each of `positions`, the element that is there along `axis`. On the other axes, the
    /// tensor and the positions broadcast.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[10, 30], [40, 20]];
    /// assert_eq!(x.take_along_axis(x.argmax(KeepDims(1)), 1), tensor![[30], [40]]);
    /// ```
    #[doc(alias = "gather")]
    #[must_use]
    #[track_caller]
    pub fn take_along_axis(&self, positions: impl Input<Element: Integer>, axis: i64) -> Self {
        self.lowered(|x| take_along_axis(x, positions.to_input().into(), axis))
    }

    /// Writes `values` where [`take_along_axis`](Self::take_along_axis) would read. They are
    /// broadcast to the positions. Where a position repeats, the last write wins.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![[10, 30], [40, 20]];
    /// x.put_along_axis(x.argmax(KeepDims(1)), 0, 1);
    /// assert_eq!(x, tensor![[10, 0], [0, 20]]);
    /// ```
    #[doc(alias = "scatter")]
    #[track_caller]
    pub fn put_along_axis(
        &mut self,
        positions: impl Input<Element: Integer>,
        values: impl Operand<T>,
        axis: i64,
    ) {
        *self = self.lowered(|x| {
            put_along_axis(x, positions.to_input().into(), values.into_handle().into(), axis)
        });
    }
}

impl<T: Integer> Tensor<T> {
    /// For each element, `classes` zeros on a new last axis, with a one at that element's position.
    /// A negative element counts from the end, and one that is out of range gives only zeros.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![2, 0].one_hot::<u8>(3), tensor![[0, 0, 1], [1, 0, 0]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn one_hot<U: Element>(&self, classes: impl Operand<i64>) -> Tensor<U> {
        self.lowered(|x| one_hot(x, classes.into_handle().into(), U::TYPE))
    }

    /// How often 0, 1, 2 and so on occur in this vector. The result reaches its greatest element,
    /// and has at least `min_length` counts. A negative element is a mistake.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 3, 1].bincount(0), tensor![0, 2, 0, 1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, min_length: impl Operand<i64>) -> Tensor<i64> {
        self.lowered(|x| bincount(x, None, min_length.into_handle().into()))
    }

    /// Like [`bincount`](Self::bincount), but each element adds its weight.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let sums = tensor![1, 0, 1].bincount_weighted(tensor![0.5, 2.0, 1.0], 0);
    /// assert_eq!(sums, tensor![2.0, 1.5]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn bincount_weighted<W: Float>(
        &self,
        weights: impl Operand<W>,
        min_length: impl Operand<i64>,
    ) -> Tensor<W> {
        self.lowered(|x| {
            bincount(x, Some(weights.into_handle().into()), min_length.into_handle().into())
        })
    }
}
