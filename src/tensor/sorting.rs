//! Sorting, searching and distinct elements.

use onnxdsl_core::Op;

use crate::tensor::lower::order::{Side, interpolate, search, sorted, top};
use crate::tensor::lower::sets::{distinct, is_in, unique};
use crate::tensor::lower::{Term, picking};
use crate::trace::at_caller;
use crate::{Axes, Element, Float, Number, Operand, Tensor};

impl<T: Number> Tensor<T> {
    /// Returns the elements in ascending order along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. NaN counts as greater than every
    /// number, and equal elements keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3, 1], [0, 2]].sort(-1), tensor![[1, 3], [0, 2]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[must_use]
    #[track_caller]
    pub fn sort(&self, axis: impl Axes) -> Self {
        self.lowered(|x| sorted(x, &axis, false).map(|[values, _]| values))
    }

    /// Returns the positions that would sort the elements in ascending order along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. NaN counts as greater than every
    /// number, and equal elements keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 1, 5].argsort(0), tensor![1, 0, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[must_use]
    #[track_caller]
    pub fn argsort(&self, axis: impl Axes) -> Tensor<i64> {
        self.lowered(|x| sorted(x, &axis, false).map(|[_, positions]| positions))
    }

    /// Returns the elements in descending order along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. NaN counts as greater than every
    /// number, and equal elements keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 3, 2].sort_descending(0), tensor![3, 2, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[must_use]
    #[track_caller]
    pub fn sort_descending(&self, axis: impl Axes) -> Self {
        self.lowered(|x| sorted(x, &axis, true).map(|[values, _]| values))
    }

    /// Returns the positions that would sort the elements in descending order along one axis.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. NaN counts as greater than every
    /// number, and equal elements keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 1, 5].argsort_descending(0), tensor![0, 2, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if a list of several axes is given.
    #[must_use]
    #[track_caller]
    pub fn argsort_descending(&self, axis: impl Axes) -> Tensor<i64> {
        self.lowered(|x| sorted(x, &axis, true).map(|[_, positions]| positions))
    }

    /// Returns the `k` greatest elements along one axis, greatest first, and their positions.
    ///
    /// `axis` is one axis, or `..` for the flattened tensor. NaN counts as greater than every
    /// number, and equal elements keep their order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![4, 9, 7].top_k(2, 0), (tensor![9, 7], tensor![1, 2]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `k` is negative or greater than the size of the axis, if the axis is out of range,
    /// or if a list of several axes is given.
    #[doc(alias = "topk")]
    #[must_use]
    #[track_caller]
    pub fn top_k(&self, k: impl Operand<i64>, axis: impl Axes) -> (Self, Tensor<i64>) {
        at_caller(|| {
            let (x, axis) = self.term().along(&axis)?;
            let [values, positions] = top(x, Term::from(k.into_handle()).listed("`k`"), axis, true);
            Ok((Self::of_term(values)?, Tensor::of_term(positions)?))
        })
    }

    /// Returns, for each of `values`, the first position in this sorted vector at which inserting
    /// the value would keep the order.
    ///
    /// The vector must be in ascending order, which is not checked. NaN counts as greater than
    /// every number.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![10, 20, 20].searchsorted([5, 20, 25]), tensor![0, 1, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if this tensor is not a vector.
    #[doc(alias("bucketize", "digitize"))]
    #[must_use]
    #[track_caller]
    pub fn searchsorted(&self, values: impl Operand<T>) -> Tensor<i64> {
        self.lowered(|table| search(table, values.into_handle().into(), Side::Left))
    }

    /// Returns, for each of `values`, the last position in this sorted vector at which inserting
    /// the value would keep the order.
    ///
    /// This is NumPy's `searchsorted` with `side="right"`. The vector must be in ascending order,
    /// which is not checked. NaN counts as greater than every number.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![10, 20, 20].searchsorted_right([5, 20]), tensor![0, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if this tensor is not a vector.
    #[must_use]
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Operand<T>) -> Tensor<i64> {
        self.lowered(|table| search(table, values.into_handle().into(), Side::Right))
    }
}

impl<T: Float> Tensor<T> {
    /// Interpolates linearly between the points `(xs, ys)`, at each element of this tensor.
    ///
    /// `xs` must be in ascending order, which is not checked. An element outside the range of `xs`
    /// gives the first or the last of `ys`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.5, 9.0].interp([0.0, 2.0], [10.0, 30.0]), tensor![15.0, 30.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics unless `xs` and `ys` are vectors of one length, with at least one element.
    #[must_use]
    #[track_caller]
    pub fn interp(&self, xs: impl Operand<T>, ys: impl Operand<T>) -> Self {
        self.lowered(|x| {
            let [xs, ys] = [xs.into_handle(), ys.into_handle()].map(|it| Term::from(it).widened());
            interpolate(x.widened(), xs, ys)
        })
    }
}

impl<T: Element> Tensor<T> {
    /// Returns the distinct elements as a sorted vector.
    ///
    /// The elements may be numbers, booleans or strings. As in `numpy.unique`, all NaNs count as
    /// one value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3, 1], [3, 2]].unique(), tensor![1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the elements are complex.
    #[doc(alias = "unique_values")]
    #[must_use]
    #[track_caller]
    pub fn unique(&self) -> Self {
        self.lowered(unique)
    }

    /// Returns the distinct elements as a sorted vector, and how often each occurs.
    ///
    /// The elements may be numbers, booleans or strings. As in `numpy.unique_counts`, each NaN is a
    /// distinct value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3, 1, 3].unique_counts(), (tensor![1, 3], tensor![1, 2]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the elements are complex.
    #[must_use]
    #[track_caller]
    pub fn unique_counts(&self) -> (Self, Tensor<i64>) {
        let (values, .., counts) = self.unique_all();
        (values, counts)
    }

    /// Returns the distinct elements as a sorted vector, and the position in that vector of each
    /// element of this tensor.
    ///
    /// The positions have the shape of this tensor. The elements may be numbers, booleans or
    /// strings. Each NaN is a distinct value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3, 1, 3].unique_inverse(), (tensor![1, 3], tensor![1, 0, 1]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the elements are complex.
    #[must_use]
    #[track_caller]
    pub fn unique_inverse(&self) -> (Self, Tensor<i64>) {
        let (values, _, inverse, _) = self.unique_all();
        (values, inverse)
    }

    /// Returns the distinct elements as a sorted vector, with their first positions, the inverse
    /// and their counts.
    ///
    /// The first positions count in the flattened tensor. The inverse is as in
    /// [`unique_inverse`](Self::unique_inverse), and the counts are as in
    /// [`unique_counts`](Self::unique_counts). Each NaN is a distinct value.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let (values, first_positions, inverse, counts) = tensor![3, 1, 3].unique_all();
    /// assert_eq!((values, first_positions), (tensor![1, 3], tensor![1, 0]));
    /// assert_eq!((inverse, counts), (tensor![1, 0, 1], tensor![1, 2]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the elements are complex.
    #[must_use]
    #[track_caller]
    pub fn unique_all(&self) -> (Self, Tensor<i64>, Tensor<i64>, Tensor<i64>) {
        at_caller(|| {
            let (x, mut all) = (self.term(), distinct(self.term())?);
            if x.known_shape().rank() != Some(1) {
                all.inverse = all.inverse.reshape(x.shape());
            }
            Ok((
                Self::of_term(all.values)?,
                Tensor::of_term(all.first_positions)?,
                Tensor::of_term(all.inverse.stated(&x.known_shape()))?,
                Tensor::of_term(all.counts)?,
            ))
        })
    }

    /// Tests whether each element equals one of `candidates`, which may have any shape.
    ///
    /// The elements may be numbers, booleans or strings.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].isin([3, 1]), tensor![true, false, true]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the elements are complex. It may also panic for the [storage
    /// types](crate::element), such as `I4`, so cast those first.
    #[doc(alias = "in1d")]
    #[must_use]
    #[track_caller]
    pub fn isin(&self, candidates: impl Operand<T>) -> Tensor<bool> {
        self.lowered(|x| is_in(x, candidates.into_handle().into()))
    }

    /// Returns the coordinates of the elements that are neither zero nor `false`.
    ///
    /// The result has a row for each axis and a column for each such element.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [rows, columns] = tensor![[0, 5], [7, 0]].nonzero().unstack(0);
    /// assert_eq!((rows, columns), (tensor![0, 1], tensor![1, 0]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor is a scalar, or if its elements are strings or complex.
    #[doc(alias = "argwhere")]
    #[must_use]
    #[track_caller]
    pub fn nonzero(&self) -> Tensor<i64> {
        self.lowered(picking::nonzero)
    }

    /// Counts the elements along `axes` that are neither zero nor `false`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[0, 5], [7, 1]].count_nonzero(1), tensor![1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range or is named twice, or if the elements are strings or
    /// complex.
    #[must_use]
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl Axes) -> Tensor<i64> {
        self.lowered(|x| {
            picking::truth(&x).map(|it| it.cast(i64::TYPE).reduce(Op::ReduceSum, &axes))
        })
    }
}
