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
    ($(
        $(#[$alias:meta])* $name:ident = $op:ident: $what:literal, $of:literal => $is:literal;
    )+) => {$(
        #[doc = concat!("Returns the ", $what, ".")]
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        #[doc = concat!("let y = tensor![", $of, "].", stringify!($name), "();")]
        #[doc = concat!("onnxdsl::testing::assert_close(&y, &tensor![", $is, "]);")]
        /// ```
        $(#[$alias])*
        #[must_use]
        #[track_caller]
        pub fn $name(&self) -> Self {
            self.lowered(|x| trigonometry::function(Op::$op, x))
        }
    )+};
}

impl<T: Float> Tensor<T> {
    operators! {
        tan = Tan: "tangent of each element, an angle in radians", "1.0_f32" => "1.5574077";
        #[doc(alias = "arcsin")]
        asin = Asin: "inverse sine of each element, in radians", "0.5_f32" => "0.5235988";
        #[doc(alias = "arccos")]
        acos = Acos: "inverse cosine of each element, in radians", "0.5_f32" => "1.0471976";
        #[doc(alias = "arctan")]
        atan = Atan: "inverse tangent of each element, in radians", "2.0_f32" => "1.1071488";
        sinh = Sinh: "hyperbolic sine of each element", "1.0_f32" => "1.1752012";
        cosh = Cosh: "hyperbolic cosine of each element", "1.0_f32" => "1.5430806";
        #[doc(alias = "arcsinh")]
        asinh = Asinh: "inverse hyperbolic sine of each element", "1.0_f32" => "0.8813736";
        #[doc(alias = "arccosh")]
        acosh = Acosh: "inverse hyperbolic cosine of each element", "2.0_f32" => "1.3169579";
        #[doc(alias = "arctanh")]
        atanh = Atanh: "inverse hyperbolic tangent of each element", "0.5_f32" => "0.5493061";
    }

    functions! {
        /// Returns the angle of each point `(x, y)`, where this tensor holds `y`.
        ///
        /// The angle is in radians, from -π to π.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![0.0_f32].atan2(-1.0), tensor![std::f32::consts::PI]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        #[doc(alias = "arctan2")]
        atan2(x) -> T = trigonometry::atan2;
        /// Returns the natural logarithm of one plus each element. The result is precise near zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1e-20_f32].log1p(), tensor![1e-20]);
        /// ```
        #[doc(alias = "ln_1p")]
        log1p() -> T = elementary::log1p;
        /// Returns the exponential of each element, minus one. The result is precise near zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1e-20].expm1(), tensor![1e-20]);
        /// ```
        #[doc(alias = "exp_m1")]
        expm1() -> T = elementary::expm1;
        /// Returns the base-2 logarithm of each element. The result is exact for powers of 2.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![8192.0_f32].log2(), tensor![13.0]);
        /// ```
        log2() -> T = |x| elementary::logarithm(x, 2.0);
        /// Returns the base-10 logarithm of each element. The result is exact for powers of 10.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1000.0].log10(), tensor![3.0]);
        /// ```
        log10() -> T = |x| elementary::logarithm(x, 10.0);
        /// Returns `log(exp(self) + exp(other))` for each element, without overflowing on the way.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1000.0].logaddexp(0.0), tensor![1000.0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        logaddexp(other) -> T = elementary::logaddexp;
        /// Returns `sqrt(self² + other²)` for each element, without overflowing on the way.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![3.0].hypot(4.0), tensor![5.0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        hypot(other) -> T = elementary::hypot;
        /// Rounds each element towards zero.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-1.7, 1.7].trunc(), tensor![-1.0, 1.0]);
        /// ```
        #[doc(alias = "fix")]
        trunc() -> T = elementary::trunc;
        /// Tests whether each element is neither infinite nor NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1.0, f32::NAN].is_finite(), tensor![true, false]);
        /// ```
        #[doc(alias = "isfinite")]
        is_finite() -> bool = elementary::is_finite;
        /// Tests whether each element is negative or a negative zero.
        ///
        /// Every NaN gives `false`, because an ONNX graph cannot see the sign of a NaN.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-0.0, 0.0].signbit(), tensor![true, false]);
        /// ```
        signbit() -> bool = elementary::signbit;
        /// Returns the magnitude of each element with the sign of `sign`.
        ///
        /// A NaN in `sign` counts as positive, as in [`signbit`](Self::signbit).
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![2.0, -3.0].copysign(-1.0), tensor![-2.0, -3.0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        copysign(sign) -> T = elementary::copysign;
    }

    /// Multiplies each element by its [sigmoid](Self::sigmoid). This activation is also called
    /// swish.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![0.0, 100.0].silu(), tensor![0.0, 100.0]);
    /// ```
    #[doc(alias = "swish")]
    #[must_use]
    #[track_caller]
    pub fn silu(&self) -> Self {
        self.lowered(|x| &x * term!(Sigmoid(&x)))
    }

    /// Returns one divided by the square root of each element.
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

    /// Returns the next representable float after each element, in the direction of `target`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1.0_f32].nextafter(2.0), tensor![1.0 + f32::EPSILON]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
    #[must_use]
    #[track_caller]
    pub fn nextafter(&self, target: impl Operand<T>) -> Self {
        self.lowered(|x| elementary::next_after(x, target.into_handle().into()))
    }

    /// Replaces NaN with zero, infinity with the greatest finite number, and minus infinity with
    /// the least.
    ///
    /// [`nan_to_num_with`](Self::nan_to_num_with) lets you choose the replacements.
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

    /// Replaces NaN, infinity and minus infinity with the given values.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 2.0];
    /// assert_eq!(x.nan_to_num_with(0, 9, -9), tensor![0.0, 9.0, -9.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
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
    /// Multiplies each element by itself.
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

    /// Returns the remainder of dividing each element by `divisor`, with the sign of the divisor.
    ///
    /// This is what Python's `%` does, on both integers and floats. [`fmod`](Self::fmod) gives the
    /// sign of the element instead.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![-1.0].remainder(360), tensor![359.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast, or if an integer is divided by zero.
    #[doc(alias = "mod")]
    #[must_use]
    #[track_caller]
    pub fn remainder(&self, divisor: impl Operand<T>) -> Self {
        self.lowered(|x| elementary::floored_remainder(x, divisor.into_handle().into()))
    }
}

impl Tensor<bool> {
    /// Takes each element from `if_true` where this tensor is true, and from `if_false` elsewhere.
    ///
    /// This is NumPy's `where`. Unlike [`op::where_`](crate::op::where_), it also runs in
    /// onnxruntime for `bool`, `i16`, `u16` and `u64`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![true, false].select(tensor![1, 2], 0), tensor![1, 0]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the three shapes do not broadcast.
    #[doc(alias("where", "masked_fill"))]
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
