//! Diagonals and triangles.

use crate::tensor::lower::diagonal::{LAST_TWO, diagonal, to_diagonal, triangle};
use crate::trace::at_caller;
use crate::{Element, Tensor};

impl<T: Element> Tensor<T> {
    /// Returns a diagonal of each matrix in the last two axes.
    ///
    /// An `offset` of 0 names the main diagonal. A positive offset names a diagonal above the main
    /// one, and a negative offset names one below.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3], [4, 5, 6]].diagonal(1), tensor![2, 6]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes.
    #[doc(alias = "diag")]
    #[must_use]
    #[track_caller]
    pub fn diagonal(&self, offset: i64) -> Self {
        self.diagonal_along(LAST_TWO, offset)
    }

    /// Returns a diagonal of each matrix whose rows lie along `axes[0]` and whose columns lie along
    /// `axes[1]`.
    ///
    /// The diagonal takes the place of `axes[0]`, and `axes[1]` is removed. A negative axis counts
    /// from the end. `offset` chooses the diagonal, as in [`diagonal`](Self::diagonal).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[[1, 2], [3, 4]], [[5, 6], [7, 8]]];
    /// assert_eq!(x.diagonal_along([0, 1], 0), tensor![[1, 2], [7, 8]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[must_use]
    #[track_caller]
    pub fn diagonal_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| diagonal(self.handle().clone(), axes, offset)))
    }

    /// Turns each vector in the last axis into a square matrix that has the vector on a diagonal
    /// and zeros elsewhere.
    ///
    /// An `offset` of 0 names the main diagonal. A positive offset names a diagonal above the main
    /// one, and a negative offset names one below.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].to_diagonal(0), tensor![[1, 0], [0, 2]]);
    /// assert_eq!(tensor![7].to_diagonal(1), tensor![[0, 7], [0, 0]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor is a scalar.
    #[doc(alias("diag", "diag_embed"))]
    #[must_use]
    #[track_caller]
    pub fn to_diagonal(&self, offset: i64) -> Self {
        self.to_diagonal_along(LAST_TWO, offset)
    }

    /// Turns vectors into diagonal matrices whose rows lie along `axes[0]` of the result and whose
    /// columns lie along `axes[1]`.
    ///
    /// The result has one axis more than this tensor. [`diagonal_along`](Self::diagonal_along) with
    /// the same arguments gives this tensor back. A negative axis counts from the end. `offset`
    /// chooses the diagonal, as in [`to_diagonal`](Self::to_diagonal).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1], [2]].to_diagonal_along([0, 1], 0);
    /// assert_eq!(x, tensor![[[1], [0]], [[0], [2]]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is named twice or is out of range for the result.
    #[must_use]
    #[track_caller]
    pub fn to_diagonal_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| to_diagonal(self.handle().clone(), axes, offset)))
    }

    /// Keeps the lower triangle of each matrix in the last two axes, and sets the elements above a
    /// diagonal to zero.
    ///
    /// An `offset` of 0 names the main diagonal. A positive offset names a diagonal above the main
    /// one, and a negative offset names one below.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].tril(0), tensor![[1, 0], [3, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes.
    #[doc(alias = "Trilu")]
    #[must_use]
    #[track_caller]
    pub fn tril(&self, offset: i64) -> Self {
        self.tril_along(LAST_TWO, offset)
    }

    /// Keeps the lower triangle of each matrix whose rows lie along `axes[0]` and whose columns lie
    /// along `axes[1]`.
    ///
    /// A negative axis counts from the end. The elements above the diagonal that `offset` names
    /// become zero, as in [`tril`](Self::tril).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[[1], [2]], [[3], [4]]];
    /// assert_eq!(x.tril_along([0, 1], 0), tensor![[[1], [0]], [[3], [4]]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[must_use]
    #[track_caller]
    pub fn tril_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| triangle(self.handle().clone(), axes, offset, false)))
    }

    /// Keeps the upper triangle of each matrix in the last two axes, and sets the elements below a
    /// diagonal to zero.
    ///
    /// An `offset` of 0 names the main diagonal. A positive offset names a diagonal above the main
    /// one, and a negative offset names one below.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].triu(0), tensor![[1, 2], [0, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes.
    #[doc(alias = "Trilu")]
    #[must_use]
    #[track_caller]
    pub fn triu(&self, offset: i64) -> Self {
        self.triu_along(LAST_TWO, offset)
    }

    /// Keeps the upper triangle of each matrix whose rows lie along `axes[0]` and whose columns lie
    /// along `axes[1]`.
    ///
    /// A negative axis counts from the end. The elements below the diagonal that `offset` names
    /// become zero, as in [`triu`](Self::triu).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[[1], [2]], [[3], [4]]];
    /// assert_eq!(x.triu_along([0, 1], 0), tensor![[[1], [2]], [[0], [4]]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[must_use]
    #[track_caller]
    pub fn triu_along(&self, axes: [i64; 2], offset: i64) -> Self {
        Self::wrap(at_caller(|| triangle(self.handle().clone(), axes, offset, true)))
    }
}
