//! Elementwise arithmetic on broadcast operands.

use std::cell::Cell;

use onnxdsl_core::element::Real;
use onnxdsl_core::{DataType, Op, Result, dispatch, ensure};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::{fold, map, numeric, widened, zip};
use crate::number::Number;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Abs, |call| numeric!(call, T => map(call, T::magnitude))),
    (Op::Add, |call| numeric!(call, T => fold(call, T::plus))),
    (Op::Ceil, |call| numeric!(call, T in [floats] => map(call, T::ceil))),
    (Op::Clip, |call| numeric!(call, T => clip::<T>(call))),
    (Op::Div, |call| numeric!(call, T => divide(call, T::over))),
    (Op::Floor, |call| numeric!(call, T in [floats] => map(call, T::floor))),
    (Op::Max, |call| numeric!(call, T => fold(call, T::larger))),
    (Op::Mean, |call| widened(call, mean)),
    (Op::Min, |call| numeric!(call, T => fold(call, T::smaller))),
    (Op::Mod, modulo),
    (Op::Mul, |call| numeric!(call, T => fold(call, T::times))),
    (Op::Neg, |call| numeric!(call, T => map(call, T::negated))),
    (Op::Pow, |call| widened(call, pow)),
    (Op::Sign, |call| numeric!(call, T => map(call, T::sign))),
    (Op::Sub, |call| numeric!(call, T => fold(call, T::minus))),
    (Op::Sum, |call| widened(call, sum)),
];

fn sum(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [floats] => fold(call, T::plus))
}

fn mean(call: &mut Call<'_>) -> Result<Outputs> {
    let count = call.inputs.len();
    call.inputs[0] = sum(call)?.pop();
    dispatch!(call.input_dtype(0)?, T in [floats] => map(call, |total: T| total / count as T))
}

fn clip<T: Number>(call: &mut Call<'_>) -> Result<Outputs> {
    let low = call.optional_input(1)?.map_or(Ok(T::LOWEST), |low| low.item())?;
    let high = call.optional_input(2)?.map_or(Ok(T::HIGHEST), |high| high.item())?;
    map(call, move |x: T| x.larger(low).smaller(high))
}

fn divide<T: Number>(call: &mut Call<'_>, f: impl Fn(T, T) -> T) -> Result<Outputs> {
    if T::TYPE.is_integer() && !call.input(0)?.is_empty() {
        ensure!(!call.input(1)?.values()?.contains(&T::default()), "integer division by zero");
    }
    fold(call, f)
}

fn modulo(call: &mut Call<'_>) -> Result<Outputs> {
    if call.flag("fmod") {
        numeric!(call, T => divide(call, T::truncated_remainder))
    } else {
        numeric!(call, T => divide(call, T::floored_remainder))
    }
}

fn pow(call: &mut Call<'_>) -> Result<Outputs> {
    let (base, exponent) = (call.input_dtype(0)?, call.input_dtype(1)?);
    if base.is_integer() && exponent.is_integer() {
        let wide = if exponent.is_unsigned() { DataType::U64 } else { DataType::I64 };
        convert(call, [DataType::I64, wide])?;
        let powers = dispatch!(wide, E in [i64, u64] => integer_pow::<E>(call))?;
        return one(powers[0].as_tensor()?.cast(base)?);
    }
    if base == exponent {
        return dispatch!(base, T in [floats] => match call.input(1)?.item::<T>() {
            Ok(2.0) => fold(call, |x: T, _| x * x),
            _ => fold(call, T::powf),
        });
    }
    convert(call, [DataType::F64; 2])?;
    one(fold(call, f64::powf)?[0].as_tensor()?.cast(base)?)
}

fn convert(call: &mut Call<'_>, dtypes: [DataType; 2]) -> Result<()> {
    for (position, dtype) in dtypes.into_iter().enumerate() {
        call.inputs[position] = Some(call.take(position)?.cast(dtype)?.into());
    }
    Ok(())
}

/// Exact but for wrapping. A negative power truncates, as division does.
fn integer_pow<E: Real>(call: &mut Call<'_>) -> Result<Outputs> {
    let divided_by_zero = Cell::new(false);
    let powers = zip(call, |&base: &i64, exponent: &E| match (base, exponent.to_i128()) {
        (-1 | 1, exponent) | (_, exponent @ 0..) => wrapping_pow(base, exponent.unsigned_abs()),
        _ => {
            divided_by_zero.set(divided_by_zero.get() || base == 0);
            0
        }
    })?;
    ensure!(!divided_by_zero.get(), "integer division by zero: 0 is raised to a negative power");
    Ok(powers)
}

fn wrapping_pow(mut base: i64, mut exponent: u128) -> i64 {
    let mut power = 1_i64;
    while exponent > 0 {
        if exponent & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    power
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn integers_wrap_and_truncate() {
        check(&[
            "Add(int8[2] {127, 1}, int8[] {1}) = int8[2] {-128, 2}",
            "Sub(uint8[2, 1] {0, 5}, uint8[2] {1, 2}) = uint8[2, 2] {255, 254, 4, 3}",
            "Mul(int16[] {256}, int16[] {257}) = int16[] {256}",
            "Div(int8[3] {-7, 7, -128}, int8[3] {2, -2, -1}) = int8[3] {-3, -3, -128}",
            "Mod(int8[3] {-7, 7, -128}, int8[3] {2, -2, -1}) = int8[3] {1, -1, 0}",
            "Mod<fmod = 1>(int8[3] {-7, 7, -128}, int8[3] {2, -2, -1}) = int8[3] {-1, 1, 0}",
            "Abs(int8[2] {-128, -3}) = int8[2] {-128, 3}",
            "Neg(int8[2] {-128, 3}) = int8[2] {-128, -3}",
            "Sign(int32[3] {-9, 0, 9}) = int32[3] {-1, 0, 1}",
            "Div(int32[0] {}, int32[] {0}) = int32[0] {}",
        ]);
    }

    #[test]
    fn floats_keep_their_special_values() {
        check(&[
            "Div(float[2] {1, 0}, float[] {0}) = float[2] {inf, NaN}",
            "Add(float16[] {2048}, float16[2] {1, 3}) = float16[2] {2048, 2052}",
            "Mod(double[4] {-7, 0, -1, 1e17}, double[4] {2, -2, inf, 3}) = double[4] {1, -0, inf, 1}",
            "Mod<fmod = 1>(float[2] {-7, 1}, float[2] {2, 0}) = float[2] {-1, NaN}",
            "Max(float[2] {NaN, 1}, float[2] {1, NaN}) = float[2] {NaN, NaN}",
            "Min(float[] {2}, float[] {3}, float[2] {1, 4}) = float[2] {1, 2}",
            "Sum(float16[] {2048}, float16[] {1}, float16[2] {1, 3}) = float16[2] {2050, 2052}",
            "Mean(float[] {1}, float[2] {2, 5}, float[1] {3}) = float[2] {2, 3}",
            "Sign(bfloat16[3] {-2, -0, NaN}) = bfloat16[3] {-1, 0, NaN}",
            "Floor(float[2] {-1.5, 1.5}) = float[2] {-2, 1}",
            "Ceil(float16[2] {-0.5, 1.5}) = float16[2] {-0, 2}",
            "Clip(float[3] {-5, NaN, inf}, float[] {0}) = float[3] {0, NaN, inf}",
            "Clip(int8[2] {-5, 5}, _, int8[] {1}) = int8[2] {-5, 1}",
            "Clip(int8[2] {-5, 5}, int8[] {3}, int8[] {1}) = int8[2] {1, 1}",
        ]);
    }

    #[test]
    fn powers_take_the_type_of_the_base() {
        check(&[
            "Pow(int64[2] {3, 2}, uint8[2] {39, 64}) = int64[2] {4052555153018976267, 0}",
            "Pow(int32[3] {2, -1, 1}, int32[] {-3}) = int32[3] {0, -1, 1}",
            "Pow(int32[] {10}, float[] {0.5}) = int32[] {3}",
            "Pow(float[2] {-2, 4}, int64[] {-1}) = float[2] {-0.5, 0.25}",
            "Pow(float16[2] {-3, 4}, float16[1, 1] {2}) = float16[1, 2] {9, 16}",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "Add(float[2], float[n, 3]) ! the shapes [2] and [n, 3] do not broadcast",
            "Div(int32[] {1}, int32[2] {1, 0}) ! Div(int32[], int32[2]): integer division by zero",
            "Mod(uint8[] {1}, uint8[] {0}) ! integer division by zero",
            "Pow(int32[] {0}, int32[] {-1}) ! negative power",
            "Mod<fmod = 2>(float[], float[]) ! the choices are 0 and 1",
            "Clip(float[2], float[2]) ! `min` must be a scalar",
        ]);
    }

    #[test]
    fn named_sizes_survive() {
        check(&[
            "Add(float[n, 1], float[m]) = float[n, m]",
            "Add(int64[2] {n, 3}, int64[] {1}) = int64[2] {n+1, 4}",
            "Sub(int64[] {n}, int64[2] {n, ?}) = int64[2] {0, ?}",
            "Mul(int64[] {n}, int64[] {m}) = int64[] {m*n}",
            "Div(int64[3] {4*n, n, 7}, int64[] {2}) = int64[3] {2*n, ?, 3}",
            "Neg(int64[] {n}) = int64[] {-n}",
            "Max(int64[] {n}, int64[2] {0, 1}) = int64[2] {n, ?}",
        ]);
    }
}
