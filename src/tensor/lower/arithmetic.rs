//! Rust's operators, where they are more than one ONNX operator.

use onnxdsl_core::{DataType, Op};

use super::{binary, cast};
use crate::Result;
use crate::trace::{Handle, apply};
use crate::values::{float, integer};

pub(crate) fn divide(a: Handle, b: Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    // onnxruntime rewrites `(1 / x) * y` as `y / x`, which is wrong for integers.
    let is_one = a.constant().is_some_and(|a| a.len() == 1 && a.to_i64s().is_ok_and(|a| a == [1]));
    if is_one && matches!(dtype, DataType::I32 | DataType::I64) {
        return apply!(Neg(apply!(Div(apply!(Neg(a))?, b))?));
    }
    binary(Op::Div, a, b)
}

/// Floored on integers, truncated on floats.
pub(crate) fn remainder(a: Handle, b: Handle) -> Result<Handle> {
    if a.dtype()?.is_float() { apply!(Mod(a, b), fmod = true) } else { apply!(Mod(a, b)) }
}

/// The remainder with the dividend's sign.
pub(crate) fn truncated_remainder(a: Handle, b: Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    if dtype.is_float() || dtype.is_unsigned() {
        return remainder(a, b);
    }
    // Before opset 28, `fmod=1` is for floats only, and onnxruntime computes it in doubles.
    let floored = apply!(Mod(&a, &b))?;
    let correction = apply!(Mul(rounding_differs(&floored, &a, &b)?, b))?;
    apply!(Sub(floored, correction))
}

/// 1 where a floored division is below a truncated one, or else 0.
fn rounding_differs(remainder: &Handle, a: &Handle, b: &Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    let zero = integer(dtype, 0)?;
    let signs_differ = apply!(Xor(apply!(Less(a, &zero))?, apply!(Less(b, &zero))?))?;
    cast(apply!(And(signs_differ, not_equal(remainder.clone(), zero)?))?, dtype)
}

pub(crate) fn floor_divide(a: Handle, b: Handle) -> Result<Handle> {
    match a.dtype()? {
        dtype if dtype.is_unsigned() => apply!(Div(a, b)),
        dtype if dtype.is_integer() => {
            let correction = rounding_differs(&apply!(Mod(&a, &b))?, &a, &b)?;
            apply!(Sub(apply!(Div(a, b))?, correction))
        }
        DataType::F16 | DataType::BF16 => through(DataType::F32, a, b, floor_divide_floats),
        _ => floor_divide_floats(a, b),
    }
}

/// `floor(a / b)` is wrong where the quotient rounds up to a whole number, as for `1.0 // 0.1`.
/// Taking the exact remainder off first leaves a quotient that is whole but for rounding.
fn floor_divide_floats(a: Handle, b: Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    let rest = apply!(Mod(&a, &b), fmod = true)?;
    let truncated = apply!(Div(apply!(Sub(&a, &rest))?, &b))?;
    let nearly_whole = apply!(Sub(truncated, rounding_differs(&rest, &a, &b)?))?;
    let below = apply!(Floor(&nearly_whole))?;
    let rounds_up = apply!(Greater(apply!(Sub(nearly_whole, &below))?, float(dtype, 0.5)?))?;
    let quotient = apply!(Add(below, cast(rounds_up, dtype)?))?;
    apply!(Where(apply!(Equal(&b, float(dtype, 0.0)?))?, apply!(Div(a, b))?, quotient))
}

pub(crate) fn matmul(a: Handle, b: Handle) -> Result<Handle> {
    let dtype = a.dtype()?;
    // onnxruntime fails on an unsigned sum of no products.
    let may_sum_nothing = || !a.size(-1).is_at_least(1) && !b.size(-2).is_at_least(1);
    let carrier = match dtype {
        DataType::I8 | DataType::I16 | DataType::U8 | DataType::U16 => DataType::I32,
        DataType::U32 if may_sum_nothing() => DataType::I32,
        DataType::U64 if may_sum_nothing() => DataType::I64,
        _ => dtype,
    };
    through(carrier, a, b, |a, b| apply!(MatMul(a, b)))
}

/// In `f16`, onnxruntime gives 0 for NaN.
pub(crate) fn sign(a: Handle) -> Result<Handle> {
    match a.dtype()? {
        DataType::F16 => cast(apply!(Sign(cast(a, DataType::F32)?))?, DataType::F16),
        _ => apply!(Sign(a)),
    }
}

/// Computes in another type, for an operator that lacks the operands' own.
fn through(
    carrier: DataType,
    a: Handle,
    b: Handle,
    compute: fn(Handle, Handle) -> Result<Handle>,
) -> Result<Handle> {
    let dtype = a.dtype()?;
    cast(compute(cast(a, carrier)?, cast(b, carrier)?)?, dtype)
}

pub(crate) fn not_equal(a: Handle, b: Handle) -> Result<Handle> {
    apply!(Not(apply!(Equal(a, b))?))
}

pub(crate) fn logical_or_bitwise(logical: Op, bitwise: Op, a: Handle, b: Handle) -> Result<Handle> {
    binary(if a.dtype()? == DataType::Bool { logical } else { bitwise }, a, b)
}

pub(crate) fn not(a: Handle) -> Result<Handle> {
    if a.dtype()? == DataType::Bool { apply!(Not(a)) } else { apply!(BitwiseNot(a)) }
}

pub(crate) fn shift(direction: &str, value: Handle, bits: Handle) -> Result<Handle> {
    apply!(BitShift(value, bits), direction = direction)
}
