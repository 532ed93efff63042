//! Sorting, searching and distinct elements.

use onnxdsl_core::Op;

use crate::tensor::lower::order::{Side, interpolate, search, sorted, top};
use crate::tensor::lower::sets::{distinct, is_in, unique};
use crate::tensor::lower::{Term, picking};
use crate::trace::at_caller;
use crate::{Axes, Element, Float, Number, Operand, Tensor};

/// NaN counts as greater than every number, and equal elements keep their order. `axis` is one
/// axis, or `..` for the flattened tensor.
impl<T: Number> Tensor<T> {
    /// The elements in rising order along `axis`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3, 1], [0, 2]].sort(-1), tensor![[1, 3], [0, 2]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sort(&self, axis: impl Axes) -> Self {
        self.lowered(|x| sorted(x, &axis, false).map(|[values, _]| values))
    }

    /// The positions that [sort](Self::sort) the tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 1, 5].argsort(0), tensor![1, 0, 2]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn argsort(&self, axis: impl Axes) -> Tensor<i64> {
        self.lowered(|x| sorted(x, &axis, false).map(|[_, positions]| positions))
    }

    /// The elements in falling order along `axis`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 3, 2].sort_descending(0), tensor![3, 2, 1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn sort_descending(&self, axis: impl Axes) -> Self {
        self.lowered(|x| sorted(x, &axis, true).map(|[values, _]| values))
    }

    /// The positions that sort the tensor [in falling order](Self::sort_descending).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![5, 1, 5].argsort_descending(0), tensor![0, 2, 1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn argsort_descending(&self, axis: impl Axes) -> Tensor<i64> {
        self.lowered(|x| sorted(x, &axis, true).map(|[_, positions]| positions))
    }

    /// The `k` greatest elements along `axis`, greatest first, and their positions. It is a mistake
    /// if there are fewer.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![4, 9, 7].top_k(2, 0), (tensor![9, 7], tensor![1, 2]));
    /// ```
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

    /// For each of `values`, the first position in this sorted vector where it can be inserted.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![10, 20, 20].searchsorted([5, 20, 25]), tensor![0, 1, 3]);
    /// ```
    #[doc(alias("bucketize", "digitize"))]
    #[must_use]
    #[track_caller]
    pub fn searchsorted(&self, values: impl Operand<T>) -> Tensor<i64> {
        self.lowered(|table| search(table, values.into_handle().into(), Side::Left))
    }

    /// Like [`searchsorted`](Self::searchsorted), but the last such position.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![10, 20, 20].searchsorted_right([5, 20]), tensor![0, 3]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn searchsorted_right(&self, values: impl Operand<T>) -> Tensor<i64> {
        self.lowered(|table| search(table, values.into_handle().into(), Side::Right))
    }
}

impl<T: Float> Tensor<T> {
    /// At each element, the value of the straight lines through the points `(xs, ys)`. `xs` must
    /// rise. Outside it, the result is the first or last of `ys`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.5, 9.0].interp([0.0, 2.0], [10.0, 30.0]), tensor![15.0, 30.0]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn interp(&self, xs: impl Operand<T>, ys: impl Operand<T>) -> Self {
        self.lowered(|x| {
            let [xs, ys] = [xs.into_handle(), ys.into_handle()].map(|it| Term::from(it).widened());
            interpolate(x.widened(), xs, ys)
        })
    }
}

/// These take numbers and `bool`. Those about distinct elements take strings too.
impl<T: Element> Tensor<T> {
    /// The distinct elements, as a sorted vector. As in `numpy.unique`, all NaNs count as one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[3, 1], [3, 2]].unique(), tensor![1, 2, 3]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn unique(&self) -> Self {
        self.lowered(unique)
    }

    /// The distinct elements as a sorted vector, and how often each occurs. As in
    /// `numpy.unique_counts`, each NaN is distinct.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3, 1, 3].unique_counts(), (tensor![1, 3], tensor![1, 2]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn unique_counts(&self) -> (Self, Tensor<i64>) {
        let (values, .., counts) = self.unique_all();
        (values, counts)
    }

    /// The distinct elements as a sorted vector, and the indices into it that give this tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3, 1, 3].unique_inverse(), (tensor![1, 3], tensor![1, 0, 1]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn unique_inverse(&self) -> (Self, Tensor<i64>) {
        let (values, _, inverse, _) = self.unique_all();
        (values, inverse)
    }

    /// The distinct elements, the flat position where each first occurs, the
    /// [inverse](Self::unique_inverse) and the [counts](Self::unique_counts).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let (values, first_positions, ..) = tensor![3, 1, 3].unique_all();
    /// assert_eq!((values, first_positions), (tensor![1, 3], tensor![1, 0]));
    /// ```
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

    /// Whether each element equals one of `candidates`, which may have any shape.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].isin([3, 1]), tensor![true, false, true]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn isin(&self, candidates: impl Operand<T>) -> Tensor<bool> {
        self.lowered(|x| is_in(x, candidates.into_handle().into()))
    }

    /// The coordinates of the elements that are not zero, with a row for each axis.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [rows, columns] = tensor![[0, 5], [7, 0]].nonzero().unstack(0);
    /// assert_eq!((rows, columns), (tensor![0, 1], tensor![1, 0]));
    /// ```
    #[must_use]
    #[track_caller]
    pub fn nonzero(&self) -> Tensor<i64> {
        self.lowered(picking::nonzero)
    }

    /// The number of elements that are not zero.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[0, 5], [7, 1]].count_nonzero(1), tensor![1, 2]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn count_nonzero(&self, axes: impl Axes) -> Tensor<i64> {
        self.lowered(|x| {
            picking::truth(&x).map(|it| it.cast(i64::TYPE).reduce(Op::ReduceSum, &axes))
        })
    }
}
