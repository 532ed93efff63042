//! ONNX's arithmetic on single elements. None of it panics.

use onnxdsl_core::element::Real;

/// An integer, `f32` or `f64`. Integers wrap, and dividing one by zero gives zero, so kernels
/// check their divisors first.
pub(crate) trait Number: Real {
    const LOWEST: Self;
    const HIGHEST: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// Truncates integers.
    fn over(self, divisor: Self) -> Self;
    /// Has the sign of the dividend.
    fn truncated_remainder(self, divisor: Self) -> Self;
    /// Has the sign of the divisor.
    fn floored_remainder(self, divisor: Self) -> Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;
    fn sign(self) -> Self;
    /// NaN if either is.
    fn smaller(self, other: Self) -> Self;
    /// NaN if either is.
    fn larger(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($rust:ty),*) => {$(
        impl Number for $rust {
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            fn over(self, divisor: Self) -> Self {
                if divisor == 0 { 0 } else { self.wrapping_div(divisor) }
            }
            fn truncated_remainder(self, divisor: Self) -> Self {
                self.checked_rem(divisor).unwrap_or(0)
            }
            fn floored_remainder(self, divisor: Self) -> Self {
                let rest = self.truncated_remainder(divisor);
                if rest != 0 && (rest > 0) != (divisor > 0) { rest + divisor } else { rest }
            }
            fn negated(self) -> Self {
                self.wrapping_neg()
            }
            fn magnitude(self) -> Self {
                self.abs_diff(0) as Self
            }
            fn sign(self) -> Self {
                self.cmp(&0) as Self
            }
            fn smaller(self, other: Self) -> Self {
                self.min(other)
            }
            fn larger(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

macro_rules! floats {
    ($($rust:ty),*) => {$(
        impl Number for $rust {
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            fn plus(self, other: Self) -> Self {
                self + other
            }
            fn minus(self, other: Self) -> Self {
                self - other
            }
            fn times(self, other: Self) -> Self {
                self * other
            }
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
            fn truncated_remainder(self, divisor: Self) -> Self {
                self % divisor
            }
            fn floored_remainder(self, divisor: Self) -> Self {
                let rest = self % divisor;
                let crosses = rest != 0.0 && (rest < 0.0) != (divisor < 0.0);
                if crosses { rest + divisor } else { rest.copysign(divisor) }
            }
            fn negated(self) -> Self {
                -self
            }
            fn magnitude(self) -> Self {
                self.abs()
            }
            fn sign(self) -> Self {
                if self == 0.0 { 0.0 } else { self.signum() }
            }
            fn smaller(self, other: Self) -> Self {
                if (self <= other) | self.is_nan() { self } else { other }
            }
            fn larger(self, other: Self) -> Self {
                if (self >= other) | self.is_nan() { self } else { other }
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
floats!(f32, f64);
