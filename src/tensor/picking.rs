//! Positions: elements read and written at them, and tensors that mark or count them.

use crate::index::to_i64;
use crate::op::Input;
use crate::tensor::lower::picking::{bincount, one_hot, put_along_axis, take_along_axis};
use crate::{Axes, Element, Float, Integer, Operand, Tensor};

impl<T: Element> Tensor<T> {
    /// Picks the parts of the tensor at the given positions along one axis.
    ///
    /// `positions` is a tensor of integers, a host integer or a list of integers. A negative
    /// position counts from the end. `axis` is one axis, or `..` for the flattened tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].take([2, 0], 1), tensor![[3, 1]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a position or the axis is out of range, or if a list of several axes is given.
    #[doc(alias("index_select", "Gather"))]
    #[must_use]
    #[track_caller]
    pub fn take(&self, positions: impl Input<Element: Integer>, axis: impl Axes) -> Self {
        self.lowered(|x| {
            x.along(&axis).map(|(x, axis)| x.gather(positions.to_input().and_then(to_i64), axis))
        })
    }

    /// Picks one element along `axis` for each element of `positions`.
    ///
    /// `positions` holds integers, and has the rank of this tensor. On the other axes, the tensor
    /// and the positions broadcast. A negative position counts from the end.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[10, 30], [40, 20]];
    /// assert_eq!(x.take_along_axis(x.argmax(KeepDims(1)), 1), tensor![[30], [40]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a position or the axis is out of range, if the ranks differ, or if the other axes
    /// do not broadcast.
    #[doc(alias("gather", "take_along_dim", "GatherElements"))]
    #[must_use]
    #[track_caller]
    pub fn take_along_axis(&self, positions: impl Input<Element: Integer>, axis: i64) -> Self {
        self.lowered(|x| take_along_axis(x, positions.to_input().into(), axis))
    }

    /// Writes `values` at the given positions along `axis`.
    ///
    /// The elements that change are those that [`take_along_axis`](Self::take_along_axis) would
    /// read. The values are broadcast to the shape of the positions. A negative position counts
    /// from the end. Where a position repeats, the last write wins.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![[10, 30], [40, 20]];
    /// x.put_along_axis(x.argmax(KeepDims(1)), 0, 1);
    /// assert_eq!(x, tensor![[10, 0], [0, 20]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a position or the axis is out of range, or if the ranks of the tensor and the
    /// positions differ. It also panics if the positions do not broadcast to the other axes of the
    /// tensor, or the values do not broadcast to the positions.
    #[doc(alias("scatter", "ScatterElements"))]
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
    /// Turns each element into a vector of `classes` zeros, with a one at the position that the
    /// element names.
    ///
    /// The vectors lie along a new last axis. A negative element counts from the end. An element
    /// that is out of range gives only zeros.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![2, 0].one_hot::<u8>(3), tensor![[0, 0, 1], [1, 0, 0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `classes` is negative.
    #[doc(alias = "OneHot")]
    #[must_use]
    #[track_caller]
    pub fn one_hot<U: Element>(&self, classes: impl Operand<i64>) -> Tensor<U> {
        self.lowered(|x| one_hot(x, classes.into_handle().into(), U::TYPE))
    }

    /// Counts how often each of 0, 1, 2 and so on occurs in this vector.
    ///
    /// The result has a count for every number up to the greatest element, and has at least
    /// `min_length` counts.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 3, 1].bincount(0), tensor![0, 2, 0, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor is not a vector, or if an element or `min_length` is negative.
    #[must_use]
    #[track_caller]
    pub fn bincount(&self, min_length: impl Operand<i64>) -> Tensor<i64> {
        self.lowered(|x| bincount(x, None, min_length.into_handle().into()))
    }

    /// Adds up, for each of 0, 1, 2 and so on, the weights of the elements that have that value.
    ///
    /// The result has a sum for every number up to the greatest element, and has at least
    /// `min_length` sums. [`bincount`](Self::bincount) counts without weights.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let sums = tensor![1, 0, 1].bincount_weighted(tensor![0.5, 2.0, 1.0], 0);
    /// assert_eq!(sums, tensor![2.0, 1.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics unless the tensor and `weights` are vectors of one length, or if an element or
    /// `min_length` is negative.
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
