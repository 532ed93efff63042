//! More functions of each element, under NumPy's names.

use onnxdsl_core::Op;

use crate::tensor::lower::{Term, elementary, term, trigonometry};
use crate::{Element, Float, Number, Operand, Tensor};

/// Floats of 16 bits are computed in `f32`.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($other:ident)?) -> $element:ty = $lowering:expr;)+) => {$(
        $(#[$doc])*
        #[must_use]
        #[track_caller]
        pub fn $name(&self $(, $other: impl Operand<T>)?) -> Tensor<$element> {
            self.lowered(|x| $lowering(x.widened() $(, Term::from($other.into_handle()).widened())?))
        }
    )+};
}

macro_rules! operators {
    ($($name:ident = $op:ident: $what:literal, $of:literal => $is:literal;)+) => {$(
        #[doc = concat!("The ", $what, ".")]
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        #[doc = concat!("let y = tensor![", $of, "].", stringify!($name), "();")]
        #[doc = concat!("onnxdsl::testing::assert_close(&y, &tensor![", $is, "]);")]
        /// ```
        #[must_use]
        #[track_caller]
        pub fn $name(&self) -> Self {
            self.lowered(|x| trigonometry::function(Op::$op, x))
        }
    )+};
}

impl<T: Float> Tensor<T> {
    operators! {
        tan = Tan: "tangent, of radians", "1.0_f32" => "1.5574077";
        asin = Asin: "inverse sine, in radians", "0.5_f32" => "0.5235988";
        acos = Acos: "inverse cosine, in radians", "0.5_f32" => "1.0471976";
        atan = Atan: "inverse tangent, in radians", "2.0_f32" => "1.1071488";
        sinh = Sinh: "hyperbolic sine", "1.0_f32" => "1.1752012";
        cosh = Cosh: "hyperbolic cosine", "1.0_f32" => "1.5430806";
        asinh = Asinh: "inverse hyperbolic sine", "1.0_f32" => "0.8813736";
        acosh = Acosh: "inverse hyperbolic cosine", "2.0_f32" => "1.3169579";
        atanh = Atanh: "inverse hyperbolic tangent", "0.5_f32" => "0.5493061";
    }

    functions! {
        /// The angle of the point `(x, self)`, from -π to π.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![0.0_f32].atan2(-1.0), tensor![std::f32::consts::PI]);
        /// ```
        atan2(x) -> T = trigonometry::atan2;
        /// The natural logarithm of one plus each element. It is precise near zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1e-20_f32].log1p(), tensor![1e-20]);
        /// ```
        log1p() -> T = elementary::log1p;
        /// The exponential minus one. It is precise near zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1e-20].expm1(), tensor![1e-20]);
        /// ```
        expm1() -> T = elementary::expm1;
        /// The logarithm to the base 2. It is exact for powers of 2.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![8192.0_f32].log2(), tensor![13.0]);
        /// ```
        log2() -> T = |x| elementary::logarithm(x, 2.0);
        /// The logarithm to the base 10. It is exact for powers of 10.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1000.0].log10(), tensor![3.0]);
        /// ```
        log10() -> T = |x| elementary::logarithm(x, 10.0);
        /// The logarithm of the sum of two exponentials, with no overflow on the way.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1000.0].logaddexp(0.0), tensor![1000.0]);
        /// ```
        logaddexp(other) -> T = elementary::logaddexp;
        /// The root of the sum of two squares, with no overflow on the way.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![3.0].hypot(4.0), tensor![5.0]);
        /// ```
        hypot(other) -> T = elementary::hypot;
        /// Rounds towards zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-1.7, 1.7].trunc(), tensor![-1.0, 1.0]);
        /// ```
        trunc() -> T = elementary::trunc;
        /// Whether each element is neither infinite nor NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1.0, f32::NAN].is_finite(), tensor![true, false]);
        /// ```
        is_finite() -> bool = elementary::is_finite;
        /// Whether each element is negative or a negative zero. A graph cannot see the sign of a
        /// NaN, so that gives `false`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-0.0, 0.0].signbit(), tensor![true, false]);
        /// ```
        signbit() -> bool = elementary::signbit;
        /// Each magnitude, with the [sign](Self::signbit) of `sign`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![2.0, -3.0].copysign(-1.0), tensor![-2.0, -3.0]);
        /// ```
        copysign(sign) -> T = elementary::copysign;
    }

    /// Each element times its sigmoid, also called swish.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.0, 100.0].silu(), tensor![0.0, 100.0]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn silu(&self) -> Self {
        self.lowered(|x| &x * term!(Sigmoid(&x)))
    }

    /// One divided by the square root.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![4.0].rsqrt(), tensor![0.5]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn rsqrt(&self) -> Self {
        self.sqrt().reciprocal()
    }

    /// The next float after each element, in the direction of `target`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0_f32].nextafter(2.0), tensor![1.0 + f32::EPSILON]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn nextafter(&self, target: impl Operand<T>) -> Self {
        self.lowered(|x| elementary::next_after(x, target.into_handle().into()))
    }

    /// Zero in place of NaN, and the greatest or least finite number in place of an infinity.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![f32::NAN, f32::INFINITY].nan_to_num(), tensor![0.0, f32::MAX]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn nan_to_num(&self) -> Self {
        self.lowered(elementary::nan_to_num)
    }

    /// These values in place of NaN and of the two infinities.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![f32::NAN, f32::INFINITY].nan_to_num_with(0.5, 1, 0), tensor![0.5, 1.0]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn nan_to_num_with(
        &self,
        nan: impl Operand<T>,
        infinity: impl Operand<T>,
        negative_infinity: impl Operand<T>,
    ) -> Self {
        self.lowered(|x| {
            let given = [nan.to_handle(), infinity.to_handle(), negative_infinity.to_handle()];
            elementary::replace_nonfinite(x, given.map(Term::from))
        })
    }
}

impl<T: Number> Tensor<T> {
    /// Each element times itself.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-3].square(), tensor![9]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn square(&self) -> Self {
        self * self
    }

    /// The remainder with the sign of `divisor`, as Python's `%`, for floats too.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-1.0].remainder(360), tensor![359.0]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn remainder(&self, divisor: impl Operand<T>) -> Self {
        self.lowered(|x| elementary::floored_remainder(x, divisor.into_handle().into()))
    }
}

impl Tensor<bool> {
    /// `if_true` where this is true, and `if_false` elsewhere. All three broadcast.
    ///
    /// Unlike [`op::where_`](crate::op::where_), it runs in onnxruntime for `bool`, `i16`, `u16` and
    /// `u64` too.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![true, false].select(tensor![1, 2], 0), tensor![1, 0]);
    /// ```
    #[doc(alias = "where")]
    #[must_use]
    #[track_caller]
    pub fn select<T: Element>(
        &self,
        if_true: impl Operand<T>,
        if_false: impl Operand<T>,
    ) -> Tensor<T> {
        self.lowered(|mask| mask.select(if_true.into_handle(), Term::from(if_false.into_handle())))
    }
}
