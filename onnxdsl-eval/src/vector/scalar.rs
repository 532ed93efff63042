//! Functions of one `f32` that compile to straight-line code: each `if` becomes a selection.
//!
//! The polynomials are minimax fits for relative error, with the constant term first.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

/// `(e^r - 1 - r) / r²` in `r`, for `|r| <= ln(2) / 2`.
const EXP_REST: [f32; 5] = [0.49999997, 0.16666543, 0.0416672, 0.008366538, 0.0013882515];
/// `erf(x) / x - 1` in `x²`, for `|x| <= 1`.
const ERF_NEAR_ZERO: [f32; 7] =
    [0.12837917, -0.37612626, 0.112835854, -0.026853811, 0.0051883277, -0.00080101925, 7.853858e-5];
/// `erfc(x) * e^(x²) / t` in `t = 1 / (1 + 0.375 x)`, for `0 <= x <= 10.2`.
const SCALED_ERFC: [f32; 9] = [
    0.21161218,
    0.21067196,
    0.20515126,
    0.12215336,
    0.27216357,
    -0.22709057,
    0.4303084,
    -0.28628772,
    0.06131754,
];

/// Adding this rounds to an integer, and leaves it in the low bits.
pub(super) const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: &[f32; N]) -> f32 {
    let mut value = coefficients[N - 1];
    let mut degree = N - 1;
    while degree > 0 {
        degree -= 1;
        value = value * x + coefficients[degree];
    }
    value
}

/// Unlike `f32::min`, this keeps a NaN, and is one instruction.
#[inline(always)]
fn at_most(x: f32, limit: f32) -> f32 {
    if x > limit { limit } else { x }
}

/// For `n` from -126 to 127.
#[inline(always)]
fn power_of_two(n: i32) -> f32 {
    f32::from_bits((n.wrapping_add(127) as u32) << 23)
}

/// The `n` and `q` for which `e^x = 2^n * (1 + q)` and `q` is small.
#[inline(always)]
fn split_exp(x: f32) -> (i32, f32) {
    /// The first part has few bits, so that its product with `n` is exact.
    const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.1219444e-4];
    let shifted = x * LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = x - n * LN_2_PARTS[0] - n * LN_2_PARTS[1];
    (shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32, r + r * r * polynomial(r, &EXP_REST))
}

#[inline(always)]
pub(super) fn exp(x: f32) -> f32 {
    // Masked attention scores are common, and processors are slow to underflow.
    let vanishes = x < -104.0;
    let (n, q) = split_exp(if vanishes { 0.0 } else { at_most(x, 89.0) });
    // Scaling in two steps reaches subnormal numbers and infinity.
    let half = n >> 1;
    let power = (1.0 + q) * power_of_two(half) * power_of_two(n - half);
    if vanishes { 0.0 } else { power }
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (n, q) = split_exp(2.0 * at_most(x.abs(), 10.0));
    let scale = power_of_two(n);
    let exp_minus_one = scale * q + (scale - 1.0);
    (exp_minus_one / (exp_minus_one + 2.0)).copysign(x)
}

#[inline(always)]
pub(super) fn sigmoid(x: f32) -> f32 {
    let small = exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

/// For `x >= 0`. `gaussian` is `e^(-x²)`.
#[inline(always)]
fn erfc(x: f32, gaussian: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.375 * x);
    t * polynomial(t, &SCALED_ERFC) * gaussian
}

#[inline(always)]
pub(super) fn erf(x: f32) -> f32 {
    let size = at_most(x.abs(), 4.0);
    let square = size * size;
    let near = size + size * polynomial(square, &ERF_NEAR_ZERO);
    // The exponent is so small that it needs none of the care of `exp`.
    let (n, q) = split_exp(-square);
    let far = 1.0 - erfc(size, (1.0 + q) * power_of_two(n));
    (if size < 1.0 { near } else { far }).copysign(x)
}

/// Works from the tail of the distribution, since `1 + erf` cancels for negative numbers.
#[inline(always)]
pub(super) fn gelu(x: f32) -> f32 {
    let tail = 0.5 * erfc(x.abs() * FRAC_1_SQRT_2, exp(-(0.5 * x * x)));
    x * if x < 0.0 { tail } else { 1.0 - tail }
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2u)`.
#[inline(always)]
pub(super) fn gelu_tanh(x: f32) -> f32 {
    x * sigmoid(SQRT_2 * FRAC_2_SQRT_PI * x * (1.0 + 0.044715 * x * x))
}
