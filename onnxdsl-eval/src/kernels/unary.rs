//! The elementary functions, and the tests for special values.

use onnxdsl_core::{DataType, Op, Result};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::{map, map_slices, numeric};
use crate::{threads, vector};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Acos, |call| in_f64(call, &libm::acos)),
    (Op::Acosh, |call| in_f64(call, &acosh)),
    (Op::Asin, |call| in_f64(call, &libm::asin)),
    (Op::Asinh, |call| in_f64(call, &libm::asinh)),
    (Op::Atan, |call| in_f64(call, &libm::atan)),
    (Op::Atanh, |call| in_f64(call, &libm::atanh)),
    (Op::Cos, |call| in_f64(call, &libm::cos)),
    (Op::Cosh, |call| in_f64(call, &libm::cosh)),
    (Op::Erf, |call| vectorised(call, &vector::erf, &libm::erf)),
    (Op::Exp, |call| vectorised(call, &vector::exp, &libm::exp)),
    (Op::Expm1, |call| in_f64(call, &libm::expm1)),
    (Op::IsInf, is_inf),
    (Op::IsNaN, |call| classify(call, &f64::is_nan)),
    (Op::Log, |call| in_f64(call, &libm::log)),
    (Op::Log1p, |call| in_f64(call, &libm::log1p)),
    (Op::Reciprocal, |call| numeric!(call, T in [floats] => map(call, T::recip))),
    (Op::Round, |call| numeric!(call, T in [floats] => map(call, T::round_ties_even))),
    (Op::Sin, |call| in_f64(call, &libm::sin)),
    (Op::Sinh, |call| in_f64(call, &libm::sinh)),
    (Op::Sqrt, |call| numeric!(call, T in [floats] => map(call, T::sqrt))),
    (Op::Tan, |call| in_f64(call, &libm::tan)),
    (Op::Tanh, |call| vectorised(call, &vector::tanh, &libm::tanh)),
];

/// Applies `fast` to `f32` and the half types, and `exact` to `f64`.
pub(super) fn vectorised(
    call: &mut Call<'_>,
    fast: &(dyn Fn(&mut [f32]) + Sync),
    exact: &dyn Fn(f64) -> f64,
) -> Result<Outputs> {
    let fast = &|values: &mut [f32]| threads::edit_parts(values, 1, fast);
    match call.input_dtype(0)? {
        DataType::F64 => map(call, exact),
        DataType::F32 => map_slices(call, fast),
        half => {
            let mut wide = call.take(0)?.cast(DataType::F32)?;
            fast(wide.values_mut()?);
            one(wide.cast(half)?)
        }
    }
}

/// Computes each element in `f64`, whatever its type.
pub(super) fn in_f64(call: &mut Call<'_>, f: &(dyn Fn(f64) -> f64 + Sync)) -> Result<Outputs> {
    vectorised(call, &|values| values.iter_mut().for_each(|x| *x = f((*x).into()) as f32), f)
}

/// libm ignores the sign when it chooses a formula, and some negative inputs then get a number.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn is_inf(call: &mut Call<'_>) -> Result<Outputs> {
    let (negative, positive) = (call.flag("detect_negative"), call.flag("detect_positive"));
    classify(call, &|x| x.is_infinite() && if x < 0.0 { negative } else { positive })
}

fn classify(call: &mut Call<'_>, test: &dyn Fn(f64) -> bool) -> Result<Outputs> {
    let x = call.input(0)?;
    one(match x.dtype() {
        DataType::F64 => x.mapped(test)?,
        _ => x.cast(DataType::F32)?.mapped(|x: f32| test(x.into()))?,
    })
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn known_values() {
        check(&[
            "Exp(float[2] {1, -inf}) ~ float[2] {2.718282, 0}",
            "Exp(float16[2] {1, 12}) ~ float16[2] {2.719, inf}",
            "Log(double[3] {10, 0, -1}) ~ double[3] {2.302585092994046, -inf, NaN}",
            "Sqrt(bfloat16[3] {4, -0, -1}) = bfloat16[3] {2, -0, NaN}",
            "Reciprocal(float[2] {4, -0}) = float[2] {0.25, -inf}",
            "Round(float[4] {0.5, 1.5, -2.5, -0.2}) = float[4] {0, 2, -2, -0}",
            "Erf(double[] {0.5}) ~ double[] {0.5204998778130465}",
            "Tanh(float[2] {0.5, -inf}) ~ float[2] {0.46211717, -1}",
            "Sin(float[] {1}) ~ float[] {0.841471}",
            "Acosh(double[3] {1, 0.5, -5824}) = double[3] {0, NaN, NaN}",
            "Atanh(float[2] {-1, 2}) = float[2] {-inf, NaN}",
            "Expm1(float[3] {1e-20, -0, -inf}) = float[3] {1e-20, -0, -1}",
            "Log1p(float[3] {1e-20, -0, -1}) = float[3] {1e-20, -0, -inf}",
            "Cos(float[n, 2]) = float[n, 2]",
        ]);
    }

    #[test]
    fn special_values_are_found() {
        check(&[
            "IsNaN(float16[3] {NaN, inf, 0}) = bool[3] {1, 0, 0}",
            "IsInf(double[4] {NaN, inf, -inf, 1e300}) = bool[4] {0, 1, 1, 0}",
            "IsInf<detect_negative = 0>(float[2] {inf, -inf}) = bool[2] {1, 0}",
            "IsInf<detect_positive = 0>(float[2] {inf, -inf}) = bool[2] {0, 1}",
            "IsNaN(float[n]) = bool[n]",
        ]);
    }
}
