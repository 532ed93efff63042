//! Diagonals and triangles.

use crate::tensor::lower::diagonal::{LAST_TWO, diagonal, to_diagonal, triangle};
use crate::trace::at_caller;
use crate::{Element, Tensor};

/// An `offset` of 0 names the main diagonal, a positive one lies above it and a negative one below.
/// The `_along` forms take the axis of the rows, then that of the columns; a negative axis counts
/// from the end.
impl<T: Element> Tensor<T> {
    /// A diagonal of each matrix in the last two axes.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// assert_eq!(tensor![[1, 2, 3], [4, 5, 6]].diagonal(1), tensor![2, 6]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn diagonal(&self, offset: i64) -> Self {
        self.diagonal_along(LAST_TWO, offset)
    }

    /// A diagonal on any two axes. It takes the place of `axes[0]`, and `axes[1]` is removed.
    #[must_use]
    #[track_caller]
    pub fn diagonal_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| diagonal(self.handle().clone(), axes, offset)))
    }

    /// Square matrices with the last axis on a diagonal, and zeros elsewhere.
    #[must_use]
    #[track_caller]
    pub fn to_diagonal(&self, offset: i64) -> Self {
        self.to_diagonal_along(LAST_TWO, offset)
    }

    /// Square matrices on any two `axes` of the result, which has one axis more.
    /// [`diagonal_along`](Self::diagonal_along) with the same arguments gives this tensor back.
    #[must_use]
    #[track_caller]
    pub fn to_diagonal_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| to_diagonal(self.handle().clone(), axes, offset)))
    }

    /// Each matrix in the last two axes, with zeros above a diagonal.
    #[must_use]
    #[track_caller]
    pub fn tril(&self, offset: i64) -> Self {
        self.tril_along(LAST_TWO, offset)
    }

    /// [`tril`](Self::tril) on any two axes.
    #[must_use]
    #[track_caller]
    pub fn tril_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| triangle(self.handle().clone(), axes, offset, false)))
    }

    /// Each matrix in the last two axes, with zeros below a diagonal.
    #[must_use]
    #[track_caller]
    pub fn triu(&self, offset: i64) -> Self {
        self.triu_along(LAST_TWO, offset)
    }

    /// [`triu`](Self::triu) on any two axes.
    #[must_use]
    #[track_caller]
    pub fn triu_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| triangle(self.handle().clone(), axes, offset, true)))
    }
}
