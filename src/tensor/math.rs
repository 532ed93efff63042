//! Everyday functions of each element.

use onnxdsl_core::Op;

use crate::tensor::lower::arithmetic::sign;
use crate::tensor::lower::reduce::pairwise;
use crate::trace::{apply, at_caller};
use crate::{Float, Number, Operand, Tensor};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident -> $element:ty = $op:ident;)+) => {$(
        $(#[$doc])*
        #[must_use]
        #[track_caller]
        pub fn $name(&self) -> Tensor<$element> {
            Tensor::wrap(at_caller(|| apply!($op(self.handle()))))
        }
    )+};
}

impl<T: Number> Tensor<T> {
    functions! {
        /// Returns the absolute value of each element.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-2, 3].abs(), tensor![2, 3]);
        /// ```
        #[doc(alias("absolute", "fabs"))]
        abs -> T = Abs;
    }

    /// Returns -1 for each negative element, 0 for each zero and 1 for each positive element.
    ///
    /// A NaN stays NaN.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-5, 0, 7].sign(), tensor![-1, 0, 1]);
    /// ```
    #[doc(alias("signum", "sgn"))]
    #[must_use]
    #[track_caller]
    pub fn sign(&self) -> Self {
        Self::wrap(at_caller(|| sign(self.handle().clone())))
    }

    /// Returns the greater of each element and the corresponding element of `other`.
    ///
    /// For the greatest element along an axis, use [`max`](Self::max).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 5].maximum(tensor![3, 2]), tensor![3, 5]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
    #[doc(alias("clamp_min", "Max"))]
    #[must_use]
    #[track_caller]
    pub fn maximum(&self, other: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| pairwise(Op::Max, self.handle().clone(), other.into_handle()?)))
    }

    /// Returns the lesser of each element and the corresponding element of `other`.
    ///
    /// For the least element along an axis, use [`min`](Self::min).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 5].minimum(tensor![3, 2]), tensor![1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
    #[doc(alias("clamp_max", "Min"))]
    #[must_use]
    #[track_caller]
    pub fn minimum(&self, other: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| pairwise(Op::Min, self.handle().clone(), other.into_handle()?)))
    }

    /// Limits each element to the range from `least` to `greatest`.
    ///
    /// The bounds may be tensors. Where `least` exceeds `greatest`, the result is `greatest`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-5, 1, 9].clip(0, 6), tensor![0, 1, 6]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the three shapes do not broadcast.
    #[doc(alias = "clamp")]
    #[must_use]
    #[track_caller]
    pub fn clip(&self, least: impl Operand<T>, greatest: impl Operand<T>) -> Self {
        self.maximum(least).minimum(greatest)
    }
}

impl<T: Float> Tensor<T> {
    functions! {
        /// Returns the square root of each element. A negative element gives NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![4.0, 9.0].sqrt(), tensor![2.0, 3.0]);
        /// ```
        sqrt -> T = Sqrt;
        /// Returns `e` to the power of each element.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0_f32, 1.0].exp();
        /// onnxdsl::testing::assert_close(&y, &tensor![1.0, std::f32::consts::E]);
        /// ```
        exp -> T = Exp;
        /// Returns the natural logarithm of each element.
        ///
        /// Zero gives minus infinity, and a negative element gives NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![1.0, std::f32::consts::E].log();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.0, 1.0]);
        /// ```
        #[doc(alias = "ln")]
        log -> T = Log;
        /// Returns one divided by each element.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![2.0, -4.0].reciprocal(), tensor![0.5, -0.25]);
        /// ```
        #[doc(alias = "recip")]
        reciprocal -> T = Reciprocal;
        /// Returns the sine of each element, which is an angle in radians.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0, std::f32::consts::FRAC_PI_2].sin();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.0, 1.0]);
        /// ```
        sin -> T = Sin;
        /// Returns the cosine of each element, which is an angle in radians.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0, std::f32::consts::PI].cos();
        /// onnxdsl::testing::assert_close(&y, &tensor![1.0, -1.0]);
        /// ```
        cos -> T = Cos;
        /// Returns the hyperbolic tangent of each element.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0_f32, 1.0].tanh();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.0, 0.7615942]);
        /// ```
        tanh -> T = Tanh;
        /// Returns the Gauss error function of each element.
        ///
        /// onnxruntime cannot run this operation on `f64`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0_f32, 1.0].erf();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.0, 0.8427008]);
        /// ```
        erf -> T = Erf;
        /// Returns the logistic function `1 / (1 + exp(-x))` of each element `x`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0, 3_f32.ln()].sigmoid();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.5, 0.75]);
        /// ```
        #[doc(alias("expit", "logistic"))]
        sigmoid -> T = Sigmoid;
        /// Replaces each negative element with zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-1.0, 2.0].relu(), tensor![0.0, 2.0]);
        /// ```
        relu -> T = Relu;
        /// Returns the Gaussian error linear unit `x * (1 + erf(x / √2)) / 2` of each element `x`.
        ///
        /// [`op::gelu`](crate::op::gelu) also has the approximation that uses `tanh`. onnxruntime
        /// cannot run this operation on `f64`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let y = tensor![0.0_f32, 1.0].gelu();
        /// onnxdsl::testing::assert_close(&y, &tensor![0.0, 0.8413447]);
        /// ```
        gelu -> T = Gelu;
        /// Rounds each element down to a whole number.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-1.5, 1.5].floor(), tensor![-2.0, 1.0]);
        /// ```
        floor -> T = Floor;
        /// Rounds each element up to a whole number.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-1.5, 1.5].ceil(), tensor![-1.0, 2.0]);
        /// ```
        ceil -> T = Ceil;
        /// Rounds each element to the nearest whole number.
        ///
        /// A half goes to the even neighbour, as in NumPy and unlike in Rust's `f32::round`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1.4, 1.5, 2.5].round(), tensor![1.0, 2.0, 2.0]);
        /// ```
        #[doc(alias("rint", "around", "round_ties_even"))]
        round -> T = Round;
        /// Tests whether each element is NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1.0, f32::NAN].is_nan(), tensor![false, true]);
        /// ```
        #[doc(alias = "isnan")]
        is_nan -> bool = IsNaN;
        /// Tests whether each element is infinity or minus infinity.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1.0, f32::NEG_INFINITY].is_inf(), tensor![false, true]);
        /// ```
        #[doc(alias("isinf", "is_infinite"))]
        is_inf -> bool = IsInf;
    }

    /// Returns the exponential of each element, divided by the sum of the exponentials along
    /// `axis`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let y = tensor![0.0, 3_f32.ln()].softmax(0);
    /// onnxdsl::testing::assert_close(&y, &tensor![0.25, 0.75]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range.
    #[must_use]
    #[track_caller]
    pub fn softmax(&self, axis: i64) -> Self {
        Self::wrap(at_caller(|| apply!(Softmax(self.handle()), axis = axis)))
    }

    /// Returns the natural logarithm of the [`softmax`](Self::softmax) along `axis`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let y = tensor![1.0_f32, 1.0].log_softmax(0);
    /// onnxdsl::testing::assert_close(&y, &tensor![0.5_f32.ln(), 0.5_f32.ln()]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range.
    #[doc(alias = "LogSoftmax")]
    #[must_use]
    #[track_caller]
    pub fn log_softmax(&self, axis: i64) -> Self {
        Self::wrap(at_caller(|| apply!(LogSoftmax(self.handle()), axis = axis)))
    }
}
