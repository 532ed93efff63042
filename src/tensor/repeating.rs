//! The same elements in another order, or several times.

use crate::tensor::lower::{Term, repeating};
use crate::trace::at_caller;
use crate::{Axes, Element, IntoSizes, Operand, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// Reverses the order of the elements along `axes`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].flip(-1), tensor![[2, 1], [4, 3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice.
    #[doc(alias("reverse", "fliplr", "flipud"))]
    #[must_use]
    #[track_caller]
    pub fn flip(&self, axes: impl Axes) -> Self {
        self.lowered(|x| repeating::flip(x, &axes))
    }

    /// Moves each element `shift` places along `axes`. Elements that pass the end come round to the
    /// start.
    ///
    /// With several axes, `shift` is one number for all of them, or a list with a number for each.
    /// With `..`, the tensor is rolled as if it were flat, and keeps its shape.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].roll(1, 0), tensor![3, 1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range, or if a list of shifts does not have one for each axis.
    #[must_use]
    #[track_caller]
    pub fn roll(&self, shift: impl Operand<i64>, axes: impl Axes) -> Self {
        self.lowered(|x| repeating::roll(x, shift.into_handle().into(), &axes))
    }

    /// Repeats the whole tensor `counts[k]` times along axis `k`.
    ///
    /// As in NumPy, if the shape and `counts` differ in length, the shorter one gets leading ones.
    /// PyTorch calls this operation `repeat`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].tile([2, 2]), tensor![[1, 2, 1, 2], [1, 2, 1, 2]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a count is negative. In an export, the number of counts must be known.
    #[must_use]
    #[track_caller]
    pub fn tile(&self, counts: impl IntoSizes) -> Self {
        self.lowered(|x| repeating::tile(x, counts.to_sizes().into()))
    }

    /// Repeats each element along one axis, and puts the copies next to each other.
    ///
    /// `counts` is one count for all elements, or a vector with a count for each. `axis` is one
    /// axis, or `..` for the flattened tensor. To repeat the whole tensor, use
    /// [`tile`](Self::tile).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![7, 8].repeat([1, 3], 0), tensor![7, 8, 8, 8]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a count is negative, or if `counts` has neither one count nor one for each element
    /// along the axis. It also panics if the axis is out of range, or if a list of several axes is
    /// given.
    #[doc(alias = "repeat_interleave")]
    #[must_use]
    #[track_caller]
    pub fn repeat(&self, counts: impl Operand<i64>, axis: impl Axes) -> Self {
        self.lowered(|x| repeating::repeat(x, counts.into_handle().into(), &axis))
    }

    /// Broadcasts the tensor to exactly the given sizes.
    ///
    /// Only the tensor may grow. In contrast, [`expand`](Self::expand) keeps the tensor's own size
    /// where `sizes` has a 1.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].broadcast_to([2, 2]), tensor![[1, 2], [1, 2]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a size is negative, or if the tensor's shape cannot be broadcast to `sizes`.
    #[must_use]
    #[track_caller]
    pub fn broadcast_to(&self, sizes: impl IntoSizes) -> Self {
        self.lowered(|x| repeating::broadcast_to(x, sizes.to_sizes().into()))
    }

    /// Moves the axis `from` to the position `to`. The other axes keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let image = Tensor::<u8>::zeros([480, 640, 3]);
    /// assert_eq!(image.move_axis(-1, 0).dims(), [3, 480, 640]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `from` or `to` is out of range.
    #[doc(alias("moveaxis", "movedim"))]
    #[must_use]
    #[track_caller]
    pub fn move_axis(&self, from: i64, to: i64) -> Self {
        self.lowered(|x| x.move_axis(from, to))
    }

    /// Takes the tensor apart along `axis`, into `N` tensors that lack that axis.
    ///
    /// The compiler can infer `N` from a pattern.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [x, y] = tensor![[1, 2], [3, 4]].unstack(-1);
    /// assert_eq!((x, y), (tensor![1, 3], tensor![2, 4]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if its size is not `N`.
    #[doc(alias = "unbind")]
    #[track_caller]
    pub fn unstack<const N: usize>(&self, axis: i64) -> [Self; N] {
        at_caller(|| Self::of_terms(repeating::unstack(self.term(), N, axis)?))
    }

    /// Returns every window of `size` neighbouring elements along `axis`.
    ///
    /// In the result, `axis` counts the windows, and a new last axis holds the elements of each
    /// window.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].sliding_windows(2, 0), tensor![[1, 2], [2, 3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if `size` is negative or greater than the size of the
    /// axis.
    #[doc(alias = "sliding_window_view")]
    #[must_use]
    #[track_caller]
    pub fn sliding_windows(&self, size: impl Operand<i64>, axis: i64) -> Self {
        self.sliding_windows_by(size, 1, axis)
    }

    /// Returns windows of `size` neighbouring elements along `axis`, which start `step` elements
    /// apart.
    ///
    /// This cuts a signal into frames. In the result, `axis` counts the windows, and a new last
    /// axis holds the elements of each window. Elements after the last whole window are left out.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let frames = tensor![1, 2, 3, 4, 5].sliding_windows_by(3, 2, 0);
    /// assert_eq!(frames, tensor![[1, 2, 3], [3, 4, 5]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, if `step` is not positive, or if `size` is negative or
    /// greater than the size of the axis.
    #[doc(alias("unfold", "frame"))]
    #[must_use]
    #[track_caller]
    pub fn sliding_windows_by(
        &self,
        size: impl Operand<i64>,
        step: impl Operand<i64>,
        axis: i64,
    ) -> Self {
        self.lowered(|x| {
            repeating::sliding_windows(
                x,
                size.into_handle().into(),
                step.into_handle().into(),
                axis,
            )
        })
    }

    /// Returns the coordinates of every point of the grid that the vectors span, with one tensor
    /// for each vector.
    ///
    /// As in NumPy, the first vector varies from column to column, and the second from row to row.
    /// An operand that is not a vector is flattened.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [x, y] = Tensor::meshgrid([tensor![1, 2], tensor![7]]);
    /// assert_eq!((x, y), (tensor![[1, 2]], tensor![[7, 7]]));
    /// ```
    #[track_caller]
    pub fn meshgrid<const N: usize>(vectors: [impl Operand<T>; N]) -> [Self; N] {
        Self::grid(vectors, |axis| if N > 1 && axis < 2 { 1 - axis } else { axis })
    }

    /// Returns the coordinates of every point of a grid in which vector `k` varies along axis `k`.
    ///
    /// This is PyTorch's `meshgrid`, and NumPy's with `indexing="ij"`. [`meshgrid`](Self::meshgrid)
    /// exchanges the first two axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [i, j] = Tensor::meshgrid_ij([tensor![1, 2], tensor![7]]);
    /// assert_eq!((i, j), (tensor![[1], [2]], tensor![[7], [7]]));
    /// ```
    #[track_caller]
    pub fn meshgrid_ij<const N: usize>(vectors: [impl Operand<T>; N]) -> [Self; N] {
        Self::grid(vectors, |axis| axis)
    }

    #[track_caller]
    fn grid<const N: usize>(vectors: [impl Operand<T>; N], axis_of: fn(i64) -> i64) -> [Self; N] {
        at_caller(|| {
            let vectors = vectors.map(|vector| Term::from(vector.into_handle()));
            Self::of_terms(repeating::grid(vectors.into(), (0..N as i64).map(axis_of).collect()))
        })
    }

    fn of_terms<const N: usize>(terms: Vec<Term>) -> Result<[Self; N]> {
        crate::values::assemble(terms.into_iter().map(Term::finish).collect::<Result<_>>()?)
    }
}
