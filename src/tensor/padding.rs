//! Borders round a tensor.

use crate::tensor::lower::padding::{pad, pad_constant};
use crate::{Element, Operand, Tensor, Widths};

/// The ways in which [`Tensor::pad_with`] can fill a border from the tensor's own elements.
///
/// Each variant shows the vector `[1, 2, 6]`, padded by two elements on each side.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let padded = tensor![1, 2, 6].pad_with([(2, 2)], onnxdsl::Padding::Wrap);
/// assert_eq!(padded, tensor![2, 6, 1, 2, 6, 1, 2]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// Repeats the outermost element: `1 1 | 1 2 6 | 6 6`. PyTorch calls this `replicate`.
    #[doc(alias = "replicate")]
    Edge,
    /// Mirrors the elements without repeating the outermost one: `6 2 | 1 2 6 | 2 1`.
    Reflect,
    /// Mirrors the elements, including the outermost one: `2 1 | 1 2 6 | 6 2`.
    Symmetric,
    /// Continues with the elements from the other end: `2 6 | 1 2 6 | 1 2`. PyTorch calls this
    /// `circular`.
    #[doc(alias = "circular")]
    Wrap,
    /// Goes in a straight line to zero: `0 0.5 | 1 2 6 | 3 0`. Integers are rounded down.
    #[doc(alias = "linear_ramp")]
    LinearRamp,
    /// Repeats the greatest element along the axis: `6 6 | 1 2 6 | 6 6`.
    Maximum,
    /// Repeats the least element along the axis: `1 1 | 1 2 6 | 1 1`.
    Minimum,
    /// Repeats the mean along the axis: `3 3 | 1 2 6 | 3 3`. Integers are rounded to the nearest.
    Mean,
    /// Repeats the median along the axis: `2 2 | 1 2 6 | 2 2`. Integers are rounded to the nearest.
    Median,
}

impl<T: Element> Tensor<T> {
    /// Adds a border round the tensor, and fills it with `value`.
    ///
    /// `widths` has a pair `(before, after)` for each axis, or one pair for all axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let padded = tensor![[1, 2]].pad([(0, 1), (1, 0)], 0);
    /// assert_eq!(padded, tensor![[0, 1, 2], [0, 0, 0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a width is negative, if the number of pairs is neither 1 nor the rank, or if
    /// `value` is not a scalar.
    #[must_use]
    #[track_caller]
    pub fn pad(&self, widths: impl Widths, value: impl Operand<T>) -> Self {
        self.lowered(|x| pad_constant(x, widths.to_pairs(), value.into_handle().into()))
    }

    /// Adds a border round the tensor, and fills it from the tensor's elements in the way that
    /// `how` names.
    ///
    /// `widths` has a pair `(before, after)` for each axis, or one pair for all axes. The border
    /// may be wider than the tensor. For a constant border, use [`pad`](Self::pad).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let padded = tensor![1, 2, 3].pad_with([(2, 0)], onnxdsl::Padding::Reflect);
    /// assert_eq!(padded, tensor![3, 2, 1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a width is negative, if the number of pairs is neither 1 nor the rank, or if an
    /// axis with no elements is padded. It also panics if `how` computes with the elements, as
    /// `Mean` does, and they are not numbers.
    #[must_use]
    #[track_caller]
    pub fn pad_with(&self, widths: impl Widths, how: Padding) -> Self {
        self.lowered(|x| pad(x, widths.to_pairs(), how))
    }
}
