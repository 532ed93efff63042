//! Activation functions. The gated ones, SwiGLU and GeGLU, run as their expansions.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use onnxdsl_core::element::Real;
use onnxdsl_core::{Op, Result, dispatch};

use super::unary::{in_f64, vectorised};
use crate::call::{Call, Kernel, Outputs};
use crate::elementwise::{fold, map, numeric};
use crate::number::Number;
use crate::vector;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Celu, celu),
    (Op::Elu, |call| scaled_elu(call, 1.0)),
    (Op::Gelu, gelu),
    (Op::HardSigmoid, |call| numeric!(call, T in [floats] => hard_sigmoid::<T>(call))),
    (Op::HardSwish, |call| numeric!(call, T in [floats] => hard_swish::<T>(call))),
    (Op::LeakyRelu, |call| numeric!(call, T in [floats] => leaky_relu::<T>(call))),
    (Op::Mish, |call| in_f64(call, &|x| x * libm::tanh(softplus(x)))),
    (Op::PRelu, prelu),
    (Op::Relu, relu),
    (Op::Selu, |call| scaled_elu(call, call.float("gamma")?.into())),
    (Op::Shrink, shrink),
    (Op::Sigmoid, |call| vectorised(call, &vector::sigmoid, &sigmoid)),
    (Op::Softplus, |call| in_f64(call, &softplus)),
    (Op::Softsign, |call| numeric!(call, T in [floats] => map(call, |x: T| x / (1.0 + x.abs())))),
    (Op::Swish, swish),
    (Op::ThresholdedRelu, thresholded_relu),
];

fn relu(call: &mut Call<'_>) -> Result<Outputs> {
    numeric!(call, T in [signed, floats] => map(call, rectified::<T>))
}

pub(super) fn rectified<T: Number>(x: T) -> T {
    if x < T::default() { T::default() } else { x }
}

pub(super) fn leak<T: Number>(x: T, slope: T) -> T {
    if x < T::default() { x.times(slope) } else { x }
}

fn leaky_relu<T: Number>(call: &mut Call<'_>) -> Result<Outputs> {
    let slope = T::from_f64(call.float("alpha")?.into());
    map(call, move |x| leak(x, slope))
}

fn prelu(call: &mut Call<'_>) -> Result<Outputs> {
    numeric!(call, T in [floats, i32, i64, u32, u64] => fold(call, leak::<T>))
}

fn thresholded_relu(call: &mut Call<'_>) -> Result<Outputs> {
    let threshold = f64::from(call.float("alpha")?);
    in_f64(call, &|x| if x > threshold { x } else { 0.0 })
}

fn scaled_elu(call: &mut Call<'_>, scale: f64) -> Result<Outputs> {
    let alpha = f64::from(call.float("alpha")?);
    in_f64(call, &|x| scale * if x < 0.0 { alpha * libm::expm1(x) } else { x })
}

fn celu(call: &mut Call<'_>) -> Result<Outputs> {
    let alpha = f64::from(call.float("alpha")?);
    in_f64(call, &|x| if x < 0.0 { alpha * libm::expm1(x / alpha) } else { x })
}

/// A line, cut off at 0 and 1.
pub(super) fn ramp<T: Number>(slope: f32, offset: f32) -> impl Fn(T) -> T {
    let [slope, offset, zero, one] = [slope, offset, 0.0, 1.0].map(|x| T::from_f64(x.into()));
    move |x| x.times(slope).plus(offset).larger(zero).smaller(one)
}

fn hard_sigmoid<T: Number>(call: &mut Call<'_>) -> Result<Outputs> {
    let ramp = ramp::<T>(call.float("alpha")?, call.float("beta")?);
    map(call, ramp)
}

fn hard_swish<T: Number>(call: &mut Call<'_>) -> Result<Outputs> {
    let ramp = ramp::<T>(1.0 / 6.0, 0.5);
    map(call, move |x: T| x.times(ramp(x)))
}

fn sigmoid(x: f64) -> f64 {
    let small = libm::exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

fn softplus(x: f64) -> f64 {
    x.larger(0.0) + libm::log1p(libm::exp(-x.abs()))
}

fn swish(call: &mut Call<'_>) -> Result<Outputs> {
    let alpha = call.float("alpha")?;
    vectorised(call, &|values| vector::swish(values, alpha), &|x| x * sigmoid(f64::from(alpha) * x))
}

fn gelu(call: &mut Call<'_>) -> Result<Outputs> {
    if call.string("approximate")? == "tanh" {
        let cubic = |x: f64| SQRT_2 * FRAC_2_SQRT_PI * x * (1.0 + 0.044715 * x * x);
        vectorised(call, &vector::gelu_tanh, &|x| x * sigmoid(cubic(x)))
    } else {
        vectorised(call, &vector::gelu, &|x| x * (0.5 * libm::erfc(-x * FRAC_1_SQRT_2)))
    }
}

fn shrink(call: &mut Call<'_>) -> Result<Outputs> {
    let (limit, bias) = (f64::from(call.float("lambd")?), f64::from(call.float("bias")?));
    let shift = |x: f64| (x < -limit).then_some(bias).or((x > limit).then_some(-bias));
    let dtype = call.input_dtype(0)?;
    if dtype.is_float() {
        return in_f64(call, &|x| shift(x).map_or(0.0, |shift| x + shift));
    }
    let on_integer = |x: i128| match shift(x as f64) {
        // Not every 64-bit integer is an `f64`.
        Some(shift) if shift.fract() == 0.0 => x.wrapping_add(shift as i128),
        Some(shift) => (x as f64 + shift) as i128,
        None => 0,
    };
    dispatch!(dtype, T in [integers] => map(call, |x: T| T::from_i128(on_integer(x.to_i128()))))
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn piecewise_linear() {
        check(&[
            "Relu(float[4] {-1, 2, NaN, -inf}) = float[4] {0, 2, NaN, 0}",
            "Relu(int16[2] {-1, 2}) = int16[2] {0, 2}",
            "LeakyRelu<alpha = 0.5>(float16[2] {-3, 3}) = float16[2] {-1.5, 3}",
            "PRelu(int32[2, 2] {-1, -1, 1, -2}, int32[2] {2, 3}) = int32[2, 2] {-2, -3, 1, -6}",
            "ThresholdedRelu(float[2] {1, 1.5}) = float[2] {0, 1.5}",
            "HardSigmoid<alpha = 0.25>(double[4] {-3, 1, 3, NaN}) = double[4] {0, 0.75, 1, NaN}",
            "HardSwish(float[3] {-4, 1.5, 4}) ~ float[3] {0, 1.125, 4}",
            "Shrink<bias = 1, lambd = 2>(float[3] {-3, 2, 4}) = float[3] {-2, 0, 3}",
            "Shrink<bias = 1.5>(int8[3] {-3, 0, 4}) = int8[3] {-1, 0, 2}",
            "Shrink(int64[] {MAX}) = int64[] {MAX}",
        ]);
    }

    #[test]
    fn smooth() {
        check(&[
            "Sigmoid(double[3] {1, -1000, 1000}) ~ double[3] {0.7310585786300049, 0, 1}",
            "Softplus(float[3] {0, 1000, -inf}) ~ float[3] {0.6931472, 1000, 0}",
            "Softsign(float[2] {-3, 1}) = float[2] {-0.75, 0.5}",
            "Elu<alpha = 2>(float[2] {-1, 3}) ~ float[2] {-1.2642411, 3}",
            "Selu(float[2] {-1, 1}) ~ float[2] {-1.1113307, 1.050701}",
            "Celu<alpha = 2>(float[2] {-2, 3}) ~ float[2] {-1.2642411, 3}",
            "Mish(float[2] {1, 100}) ~ float[2] {0.8650984, 100}",
            "Swish<alpha = 2>(float[] {0.5}) ~ float[] {0.3655293}",
            "Gelu(double[] {1}) ~ double[] {0.8413447460685429}",
            "Gelu<approximate = tanh>(double[] {1}) ~ double[] {0.8411919906082768}",
            "SwiGLU(float[] {1}, float[] {2}) ~ float[] {1.4621172}",
            "GeGLU(float16[] {1}, float16[] {2}) ~ float16[] {1.683}",
        ]);
    }

    #[test]
    fn shapes_and_mistakes() {
        check(&[
            "PRelu(float[n, 3, h], float[3, 1]) = float[n, 3, h]",
            "PRelu(float[n, 1], float[3]) ! `slope` has the shape [3], which does not broadcast to [n, 1]",
            "PRelu(float[3], float[1, 3]) ! does not broadcast",
            "Gelu<approximate = fast>(float[2]) ! the choices are",
            "SwiGLU(float[n, ?], float[?, 4]) = float[n, 4]",
            "GeGLU(float[2, 4], float[1, 4]) ! the shapes [2, 4] and [1, 4] differ",
        ]);
    }
}
