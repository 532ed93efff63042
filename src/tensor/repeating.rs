//! The same elements in another order, or several times.

use crate::tensor::lower::{Term, repeating};
use crate::trace::at_caller;
use crate::{Axes, Element, IntoSizes, Operand, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// With the order of the elements reversed along these axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].flip(-1), tensor![[2, 1], [4, 3]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn flip(&self, axes: impl Axes) -> Self {
        self.lowered(|x| repeating::flip(x, &axes))
    }

    /// With each element moved on by `shift`; those that pass the end come round to the start.
    /// Several axes take one shift or a list of them. `..` rolls the tensor as if it were flat.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].roll(1, 0), tensor![3, 1, 2]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn roll(&self, shift: impl Operand<i64>, axes: impl Axes) -> Self {
        self.lowered(|x| repeating::roll(x, shift.into_handle().into(), &axes))
    }

    /// The whole tensor, repeated this many times along each of the last axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].tile([2, 2]), tensor![[1, 2, 1, 2], [1, 2, 1, 2]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn tile(&self, counts: impl IntoSizes) -> Self {
        self.lowered(|x| repeating::tile(x, counts.to_sizes().into()))
    }

    /// Each element, repeated along one axis, or with `..` in the flattened tensor. `counts` is one
    /// count for all, or a vector with one for each.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![7, 8].repeat([1, 3], 0), tensor![7, 8, 8, 8]);
    /// ```
    #[doc(alias = "repeat_interleave")]
    #[must_use]
    #[track_caller]
    pub fn repeat(&self, counts: impl Operand<i64>, axis: impl Axes) -> Self {
        self.lowered(|x| repeating::repeat(x, counts.into_handle().into(), &axis))
    }

    /// Repeated so that it has exactly these sizes. Unlike in [`expand`](Self::expand), a size of 1
    /// does not give way to the tensor's own.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].broadcast_to([2, 2]), tensor![[1, 2], [1, 2]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn broadcast_to(&self, sizes: impl IntoSizes) -> Self {
        self.lowered(|x| repeating::broadcast_to(x, sizes.to_sizes().into()))
    }

    /// With one axis in another place, and the others in their old order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<u8>::zeros([480, 640, 3]).move_axis(-1, 0).dims(), [3, 480, 640]);
    /// ```
    #[doc(alias = "moveaxis")]
    #[must_use]
    #[track_caller]
    pub fn move_axis(&self, from: i64, to: i64) -> Self {
        self.lowered(|x| x.move_axis(from, to))
    }

    /// The `N` parts along `axis`, without that axis.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [x, y] = tensor![[1, 2], [3, 4]].unstack(-1);
    /// assert_eq!((x, y), (tensor![1, 3], tensor![2, 4]));
    /// ```
    #[doc(alias = "unbind")]
    #[track_caller]
    pub fn unstack<const N: usize>(&self, axis: i64) -> [Self; N] {
        at_caller(|| Self::of_terms(repeating::unstack(self.term(), N, axis)?))
    }

    /// Each run of `size` neighbours along `axis`. That axis then counts the windows, and a new last
    /// one goes through each. It is a mistake if the axis is shorter than a window.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].sliding_windows(2, 0), tensor![[1, 2], [2, 3]]);
    /// ```
    #[doc(alias = "sliding_window_view")]
    #[must_use]
    #[track_caller]
    pub fn sliding_windows(&self, size: impl Operand<i64>, axis: i64) -> Self {
        self.sliding_windows_by(size, 1, axis)
    }

    /// Every `step`-th of the [sliding windows](Self::sliding_windows), as the frames of a signal are.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3, 4, 5].sliding_windows_by(3, 2, 0), tensor![[1, 2, 3], [3, 4, 5]]);
    /// ```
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

    /// The coordinates of each point of the grid that these vectors span. As in NumPy, the first
    /// varies along the columns and the second along the rows.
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

    /// Like [`meshgrid`](Self::meshgrid), but vector `k` varies along axis `k`, as in PyTorch.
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
