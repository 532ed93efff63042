//! Borders round a tensor.

use crate::tensor::lower::padding::{pad, pad_constant};
use crate::{Element, Operand, Tensor, Widths};

/// What [`Tensor::pad_with`] fills a border with. The examples pad `[1, 2, 6]` by two on each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// `1 1 | 1 2 6 | 6 6`. PyTorch calls it `replicate`.
    Edge,
    /// `6 2 | 1 2 6 | 2 1`: a mirror at the outermost element.
    Reflect,
    /// `2 1 | 1 2 6 | 6 2`: a mirror just past the outermost element.
    Symmetric,
    /// `2 6 | 1 2 6 | 1 2`. PyTorch calls it `circular`.
    Wrap,
    /// `0 0.5 | 1 2 6 | 3 0`: a straight line to zero. Integers are rounded down.
    LinearRamp,
    /// `6 6 | 1 2 6 | 6 6`.
    Maximum,
    /// `1 1 | 1 2 6 | 1 1`.
    Minimum,
    /// `3 3 | 1 2 6 | 3 3`. Integers are rounded to the nearest.
    Mean,
    /// `2 2 | 1 2 6 | 2 2`. Integers are rounded to the nearest.
    Median,
}

impl<T: Element> Tensor<T> {
    /// With a border of `value`. `widths` has a pair for each axis, or one pair for all of them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2]].pad([(0, 1), (1, 0)], 0), tensor![[0, 1, 2], [0, 0, 0]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn pad(&self, widths: impl Widths, value: impl Operand<T>) -> Self {
        self.lowered(|x| pad_constant(x, widths.to_pairs(), value.into_handle().into()))
    }

    /// Like [`pad`](Self::pad), with a border that is made from the elements. It may be wider than
    /// the tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::Padding;
    ///
    /// assert_eq!(tensor![1, 2, 3].pad_with([(2, 0)], Padding::Reflect), tensor![3, 2, 1, 2, 3]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn pad_with(&self, widths: impl Widths, how: Padding) -> Self {
        self.lowered(|x| pad(x, widths.to_pairs(), how))
    }
}
