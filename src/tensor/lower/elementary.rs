//! Functions of floats that ONNX has no operator for. Each keeps its precision near zero, and gives
//! NumPy's result for infinities and NaN.

use std::f64::consts::LN_2;

use onnxdsl_core::DataType::{self, BF16, F16, F32, F64};

use super::{Term, term};
use crate::{bf16, f16};

/// `1 + x` loses the low bits of `x`, and the quotient of the two puts them back. Where the sum is
/// 1 or infinite that quotient is NaN, and the result is `x`.
pub(crate) fn log1p(x: Term) -> Term {
    let sum = &x + 1.0;
    let (logarithm, rounded) = (sum.log(), sum - 1.0);
    logarithm.equal(&rounded).select(&x, &logarithm * (&x / &rounded))
}

pub(crate) fn expm1(x: Term) -> Term {
    term!(Tanh(&x * 0.5)) * (x.exp() + 1.0)
}

/// Whole powers of the base give whole numbers, which a plain quotient of logarithms does not.
pub(crate) fn logarithm(x: Term, base: f64) -> Term {
    let quotient = x.cast(F64).log() / base.ln();
    if x.dtype() != F64 {
        return quotient;
    }
    let whole = term!(Round(&quotient));
    term!(Pow(x.like(base), &whole)).equal(x).select(whole, quotient)
}

pub(crate) fn logaddexp(a: Term, b: Term) -> Term {
    // Equal infinities have no difference.
    let excess = a.equal(&b).select(a.like(LN_2), log1p((-(&a - &b).abs()).exp()));
    a.max(b) + excess
}

pub(crate) fn hypot(a: Term, b: Term) -> Term {
    let (a, b) = (a.abs(), b.abs());
    let (longer, shorter) = (a.max(&b), a.min(&b));
    let ratio = a.equal(&b).select(a.like(1.0), &shorter / &longer);
    let excess = shorter * &ratio / ((&ratio * &ratio + 1.0).sqrt() + 1.0);
    (a.is_inf() | b.is_inf()).select(a.like(f64::INFINITY), longer + excess)
}

pub(crate) fn is_finite(x: Term) -> Term {
    x.abs().less(f64::INFINITY)
}

pub(crate) fn trunc(x: Term) -> Term {
    x.less(0.0).select(term!(Ceil(&x)), term!(Floor(&x)))
}

/// Only its reciprocal shows the sign of a zero.
pub(crate) fn signbit(x: Term) -> Term {
    (term!(Reciprocal(&x)) + x).less(0.0)
}

pub(crate) fn copysign(magnitude: Term, sign: Term) -> Term {
    magnitude.abs() * unit_sign(sign)
}

/// -1 or 1. A product keeps the sign of a zero, where onnxruntime's Where loses it.
pub(super) fn unit_sign(x: Term) -> Term {
    signbit(x.clone()).select(x.like(-1.0), 1.0)
}

pub(crate) fn floored_remainder(a: Term, b: Term) -> Term {
    if a.dtype().is_integer() {
        return a % b;
    }
    let (a, b) = (a.widened(), b.widened());
    let rest = term!(Mod(a, &b), fmod = true);
    (term!(Sign(&rest)) * &b).less(0.0).select(&rest + b, &rest)
}

/// The limits of a float type.
pub(crate) struct Limits {
    pub(crate) greatest: f64,
    least_positive: f64,
    /// The gap above 1.
    epsilon: f64,
}

impl Limits {
    pub(crate) fn of(dtype: DataType) -> Self {
        let [greatest, least_positive, epsilon] = match dtype {
            F16 => [f16::MAX, f16::from_bits(1), f16::EPSILON].map(f16::to_f64),
            BF16 => [bf16::MAX, bf16::from_bits(1), bf16::EPSILON].map(bf16::to_f64),
            F32 => [f32::MAX, f32::from_bits(1), f32::EPSILON].map(f64::from),
            _ => [f64::MAX, f64::from_bits(1), f64::EPSILON],
        };
        Self { greatest, least_positive, epsilon }
    }
}

/// Adds a step that is over half of the gap to the neighbour and under one and a half, and lets the
/// sum round.
pub(crate) fn next_after(x: Term, target: Term) -> Term {
    let Limits { greatest, least_positive, epsilon } = Limits::of(x.dtype());
    let (x, target) = (x.widened(), target.widened());
    // The step of a tiny number would itself be rounded.
    let scale = x.abs().less(1.0).select(x.like((1_u64 << 60) as f64), 1.0);
    let scaled = &x * &scale;
    let step = (scaled.abs() * (epsilon * 0.625)).max(&scale * least_positive);
    let direction = term!(Sign(&target - &x));
    let moved = x.is_inf().select(&direction * -greatest, (scaled + &direction * step) / scale);
    x.equal(&target).select(&target, moved)
}

pub(crate) fn replace_nonfinite(x: Term, [nan, positive, negative]: [Term; 3]) -> Term {
    let finite = x.equal(f64::NEG_INFINITY).select(negative, &x);
    x.is_nan().select(nan, x.equal(f64::INFINITY).select(positive, finite))
}

pub(crate) fn nan_to_num(x: Term) -> Term {
    let greatest = Limits::of(x.dtype()).greatest;
    x.is_nan().select(x.like(0.0), term!(Clip(&x, x.like(-greatest), x.like(greatest))))
}
