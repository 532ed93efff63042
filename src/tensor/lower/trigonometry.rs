//! Circular and hyperbolic functions. onnxruntime has few of them for `f64`, so there the others are
//! written with those few.

use std::f64::consts::{LN_2, PI};

use onnxdsl_core::DataType::{F32, F64};
use onnxdsl_core::Op;
use onnxdsl_core::ir::Attributes;

use super::elementary::{log1p, signbit, unit_sign};
use super::{Term, term};

/// Above this, adding 1 to a square changes nothing.
const LARGE: f64 = 1e9;

/// What the operator `op` gives.
pub(crate) fn function(op: Op, x: Term) -> Term {
    match op {
        _ if x.dtype() != F64 => Term::of(op, [x], Attributes::NONE),
        Op::Tan => term!(Sin(&x)) / term!(Cos(x)),
        Op::Atan => atan(x),
        Op::Asin => atan(&x / ((x.like(1.0) - &x) * (&x + 1.0)).sqrt()),
        Op::Acos => atan(((x.like(1.0) - &x) / (&x + 1.0)).sqrt()) * 2.0,
        Op::Sinh => term!(Tanh(&x)) * cosh(x),
        Op::Cosh => cosh(x),
        Op::Asinh => asinh(x.abs()) * term!(Sign(x)),
        Op::Acosh => acosh(x),
        Op::Atanh => (log1p(x.clone()) - log1p(-x)) * 0.5,
        _ => Term::of(op, [x], Attributes::NONE),
    }
}

/// The angle in `f32`, plus the tangent of what that is off by.
fn atan(x: Term) -> Term {
    // The angle of anything larger is a right one to the last bit.
    let x = x.max(-1e30).min(1e30);
    let rough = term!(Atan(x.cast(F32))).cast(F64);
    let (sine, cosine) = (term!(Sin(&rough)), term!(Cos(&rough)));
    rough + (&x * &cosine - &sine) / (cosine + x * sine)
}

/// From the root of the exponential, which overflows later than the result does.
fn cosh(x: Term) -> Term {
    let root = (x.abs() * 0.5).exp();
    let half = &root * 0.5 * root;
    x.like(0.25) / &half + half
}

fn asinh(positive: Term) -> Term {
    let square = &positive * &positive;
    let small = log1p(&square / ((&square + 1.0).sqrt() + 1.0) + &positive);
    positive.greater(LARGE).select(positive.log() + LN_2, small)
}

fn acosh(x: Term) -> Term {
    let excess = &x - 1.0;
    let small = log1p(excess.sqrt() * (&x + 1.0).sqrt() + excess);
    x.greater(LARGE).select(x.log() + LN_2, small)
}

pub(crate) fn atan2(y: Term, x: Term) -> Term {
    let (rise, run) = (y.abs(), x.abs());
    // Two zeros count as a slope of 0, and two infinities as one of 1.
    let slope = rise.equal(&run).select(term!(Sign(&rise)), &rise / &run);
    let angle = function(Op::Atan, slope);
    signbit(x).select(angle.like(PI) - &angle, &angle) * unit_sign(y)
}
