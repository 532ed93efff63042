//! Linear algebra besides `matmul`.

use crate::tensor::lower::products::{cross, matrix_power, tensordot, vecdot, vector_norm};
use crate::tensor::lower::{Term, term};
use crate::{Axes, Float, Number, Operand, Signed, Tensor};

impl<T: Number> Tensor<T> {
    /// Returns the outer product, a matrix whose element `[i, j]` is `self[i] * other[j]`.
    ///
    /// Both operands are flattened first.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].outer([10, 20]), tensor![[10, 20], [20, 40]]);
    /// ```
    #[doc(alias = "ger")]
    #[must_use]
    #[track_caller]
    pub fn outer(&self, other: impl Operand<T>) -> Self {
        self.lowered(|x| x.reshape(vec![-1, 1]) * Term::from(other.into_handle()).flat())
    }

    /// Returns the dot products of the vectors that lie along `axis` in this tensor and in `other`.
    ///
    /// The other axes broadcast.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].vecdot([10, 1], -1), tensor![12, 34]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range for either operand, if the vectors differ in length, or
    /// if the other axes do not broadcast.
    #[doc(alias = "dot")]
    #[must_use]
    #[track_caller]
    pub fn vecdot(&self, other: impl Operand<T>, axis: i64) -> Self {
        self.lowered(|x| vecdot(x, other.into_handle().into(), axis))
    }

    /// Multiplies this tensor with `other`, and sums over the given pairs of axes.
    ///
    /// Each of `axes` in this tensor is paired with the corresponding one of `other_axes` in
    /// `other`. The result has the remaining axes of this tensor, followed by the remaining axes of
    /// `other`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!(x.tensordot(&x, [0, 1], [1, 0]).item(), 29);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the two lists differ in length, if an axis is out of range or is named twice, or
    /// if two paired axes differ in size.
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

    /// Adds up a diagonal of each matrix in the last two axes.
    ///
    /// An `offset` of 0 names the main diagonal. A positive offset names a diagonal above the main
    /// one, and a negative offset names one below.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].trace(0).item(), 5);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes.
    #[must_use]
    #[track_caller]
    pub fn trace(&self, offset: i64) -> Self {
        self.diagonal(offset).sum(-1)
    }

    /// Raises each square matrix in the last two axes to the power `exponent`, by matrix products.
    ///
    /// An exponent of 0 gives the identity matrix.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 1], [1, 0]].matrix_power(5), tensor![[8, 5], [5, 3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes, or if the matrices are not square.
    #[must_use]
    #[track_caller]
    pub fn matrix_power(&self, exponent: u32) -> Self {
        self.lowered(|x| matrix_power(x.widened(), exponent))
    }
}

impl<T: Signed> Tensor<T> {
    /// Returns the cross products of the vectors that lie along `axis` in this tensor and in
    /// `other`.
    ///
    /// The other axes broadcast.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 0, 0].cross([0, 1, 0], -1), tensor![0, 0, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range or does not have the size 3 in either operand, or if the
    /// other axes do not broadcast.
    #[must_use]
    #[track_caller]
    pub fn cross(&self, other: impl Operand<T>, axis: i64) -> Self {
        self.lowered(|x| cross(x, other.into_handle().into(), axis))
    }
}

impl<T: Float> Tensor<T> {
    /// Returns the determinant of each square matrix in the last two axes.
    ///
    /// onnxruntime cannot run this operation on `f64`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[2.0_f32, 1.0], [0.0, 3.0]].det().item(), 6.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor has fewer than two axes, or if the matrices are not square.
    #[doc(alias = "determinant")]
    #[must_use]
    #[track_caller]
    pub fn det(&self) -> Self {
        self.lowered(|x| term!(Det(x.widened())))
    }

    /// Returns the norm of the given order along `axes`, which is `sum(abs(x)^order)^(1 / order)`.
    ///
    /// An order of 0 counts the elements that are not zero. Infinity gives the greatest magnitude,
    /// and minus infinity gives the least.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![3.0, -4.0].vector_norm(1, ..).item(), 7.0);
    /// assert_eq!(tensor![3.0, -4.0].vector_norm(f64::INFINITY, ..).item(), 4.0);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `order` is NaN, or if an axis is out of range or is named twice.
    #[doc(alias = "ReduceL1")]
    #[must_use]
    #[track_caller]
    pub fn vector_norm(&self, order: impl Into<f64>, axes: impl Axes) -> Self {
        self.lowered(|x| vector_norm(x.widened(), order.into(), &axes))
    }
}
