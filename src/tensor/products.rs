//! Linear algebra besides `matmul`.

use crate::tensor::lower::products::{cross, matrix_power, tensordot, vecdot, vector_norm};
use crate::tensor::lower::{Term, term};
use crate::{Axes, Float, Number, Operand, Signed, Tensor};

impl<T: Number> Tensor<T> {
    /// The matrix of each element of this times each of `other`. Both are flattened first.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].outer([10, 20]), tensor![[10, 20], [20, 40]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn outer(&self, other: impl Operand<T>) -> Self {
        self.lowered(|x| x.reshape(vec![-1, 1]) * Term::from(other.into_handle()).flat())
    }

    /// The sum of the products along `axis`. The other axes broadcast.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].vecdot([10, 1], -1), tensor![12, 34]);
    /// ```
    #[doc(alias = "dot")]
    #[must_use]
    #[track_caller]
    pub fn vecdot(&self, other: impl Operand<T>, axis: i64) -> Self {
        self.lowered(|x| vecdot(x, other.into_handle().into(), axis))
    }

    /// The sum of the products over `axes` of this and `other_axes` of `other`, taken in pairs. The
    /// result has the remaining axes of this, and then those of `other`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!(x.tensordot(&x, [0, 1], [1, 0]).item(), 29);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn tensordot(
        &self,
        other: impl Operand<T>,
        axes: impl Axes,
        other_axes: impl Axes,
    ) -> Self {
        self.lowered(|x| tensordot(x, other.into_handle().into(), &axes, &other_axes))
    }

    /// The sum of a [diagonal](Self::diagonal) of each matrix in the last two axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].trace(0).item(), 5);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn trace(&self, offset: i64) -> Self {
        self.diagonal(offset).sum(-1)
    }

    /// The product of `exponent` copies of each square matrix in the last two axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 1], [1, 0]].matrix_power(5), tensor![[8, 5], [5, 3]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn matrix_power(&self, exponent: u32) -> Self {
        self.lowered(|x| matrix_power(x.widened(), exponent))
    }
}

impl<T: Signed> Tensor<T> {
    /// The cross product of the vectors of three elements along `axis`. The other axes broadcast.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 0, 0].cross([0, 1, 0], -1), tensor![0, 0, 1]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn cross(&self, other: impl Operand<T>, axis: i64) -> Self {
        self.lowered(|x| cross(x, other.into_handle().into(), axis))
    }
}

impl<T: Float> Tensor<T> {
    /// The determinant of each square matrix in the last two axes. onnxruntime lacks it for `f64`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[2.0_f32, 1.0], [0.0, 3.0]].det().item(), 6.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn det(&self) -> Self {
        self.lowered(|x| term!(Det(x.widened())))
    }

    /// The `order`-th root of the sum of the magnitudes to that power. An order of 0 counts the
    /// elements that are not zero, and an infinite one gives the greatest or least magnitude.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3.0, -4.0].vector_norm(1, ..).item(), 7.0);
    /// assert_eq!(tensor![3.0, -4.0].vector_norm(f64::INFINITY, ..).item(), 4.0);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn vector_norm(&self, order: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| vector_norm(x.widened(), order.into(), &axes))
    }
}
