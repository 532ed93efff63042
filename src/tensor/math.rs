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
        /// The absolute value.
        abs -> T = Abs;
    }

    /// -1, 0 or 1.
    #[must_use]
    #[track_caller]
    pub fn sign(&self) -> Self {
        Self::wrap(at_caller(|| sign(self.handle().clone())))
    }

    /// The greater of each pair of elements.
    #[must_use]
    #[track_caller]
    pub fn maximum(&self, other: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| pairwise(Op::Max, self.handle().clone(), other.into_handle()?)))
    }

    /// The lesser of each pair of elements.
    #[must_use]
    #[track_caller]
    pub fn minimum(&self, other: impl Operand<T>) -> Self {
        Self::wrap(at_caller(|| pairwise(Op::Min, self.handle().clone(), other.into_handle()?)))
    }

    /// Each element, brought within the bounds, which broadcast.
    #[must_use]
    #[track_caller]
    pub fn clip(&self, least: impl Operand<T>, greatest: impl Operand<T>) -> Self {
        self.maximum(least).minimum(greatest)
    }
}

impl<T: Float> Tensor<T> {
    functions! {
        /// The square root.
        sqrt -> T = Sqrt;
        /// `e` to the power of each element.
        exp -> T = Exp;
        /// The natural logarithm.
        log -> T = Log;
        /// One divided by each element.
        reciprocal -> T = Reciprocal;
        /// The sine, of radians.
        sin -> T = Sin;
        /// The cosine, of radians.
        cos -> T = Cos;
        /// The hyperbolic tangent.
        tanh -> T = Tanh;
        /// The error function. onnxruntime lacks it for `f64`.
        erf -> T = Erf;
        /// The logistic function.
        sigmoid -> T = Sigmoid;
        /// Zero in place of what is negative.
        relu -> T = Relu;
        /// The exact Gaussian error linear unit. onnxruntime lacks it for `f64`.
        gelu -> T = Gelu;
        /// Rounds down.
        floor -> T = Floor;
        /// Rounds up.
        ceil -> T = Ceil;
        /// Rounds to the nearest whole number, and a half to the even one.
        round -> T = Round;
        /// Whether each element is NaN.
        is_nan -> bool = IsNaN;
        /// Whether each element is infinite.
        is_inf -> bool = IsInf;
    }

    /// Exponentials, scaled to sum to 1 along `axis`.
    #[must_use]
    #[track_caller]
    pub fn softmax(&self, axis: i64) -> Self {
        Self::wrap(at_caller(|| apply!(Softmax(self.handle()), axis = axis)))
    }

    /// The logarithm of [`softmax`](Self::softmax).
    #[must_use]
    #[track_caller]
    pub fn log_softmax(&self, axis: i64) -> Self {
        Self::wrap(at_caller(|| apply!(LogSoftmax(self.handle()), axis = axis)))
    }
}
