//! Linear quantisation, and products of quantised matrices.

use onnxdsl_core::element::{Real, Rounding};
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Dims, Op, Result, dispatch};

use super::gather::along_axis;
use super::matmul::byte_product;
use super::spatial::apply;
use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use crate::elementwise::zip_arrays;
use crate::vector;
use crate::vector::bytes::ByteCodec;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::DequantizeLinear, |call| unless_empty(call, dequantize)),
    (Op::DynamicQuantizeLinear, dynamic_quantize),
    (Op::MatMulInteger, |call| unless_empty(call, matmul_integer)),
    (Op::QLinearMatMul, |call| unless_empty(call, qlinear_matmul)),
    (Op::QuantizeLinear, |call| unless_empty(call, quantize)),
];

/// Applies `op` in the type of `a`.
pub(super) fn combine(op: Op, a: Array, b: &Array) -> Result<Array> {
    let b = b.cast(a.dtype())?;
    apply(op, &Attributes::NONE, [a, b])
}

/// A scale or zero point in a shape that broadcasts to the first input's.
fn spread(call: &Call<'_>, parameter: &Array) -> Result<Array> {
    if parameter.len() == 1 {
        return parameter.reshaped(&[]);
    }
    let dims = call.input(0)?.dims();
    let axis = call.axis(dims.len())?;
    match call.int("block_size")? as usize {
        0 => {
            let mut along = Dims::from_elem(1, dims.len());
            along[axis] = dims[axis];
            parameter.reshaped(&along)
        }
        block => {
            let blocks: Vec<usize> = (0..dims[axis]).map(|position| position / block).collect();
            along_axis(parameter, axis, &blocks, dims)
        }
    }
}

fn dequantize(call: &mut Call<'_>) -> Result<Outputs> {
    let parameter = |array: &Array| spread(call, &array.cast(DataType::F32)?);
    let (x, scales, zero) = (call.input(0)?, parameter(call.input(1)?)?, call.optional_input(2)?);
    let values = if let Some(codec) = ByteCodec::of(x.dtype(), zero) {
        let bytes = x.clone().reinterpreted(DataType::U8)?;
        zip_arrays(x.dims(), &bytes, &scales, move |&byte: &u8, scale: &f32| {
            codec.decode(byte) * scale
        })?
    } else {
        let mut values = x.cast(DataType::F32)?;
        if let Some(zero) = zero {
            values = combine(Op::Sub, values, &parameter(zero)?)?;
        }
        combine(Op::Mul, values, &scales)?
    };
    one(values.cast(call.output_dtype(0)?)?)
}

fn quantize(call: &mut Call<'_>) -> Result<Outputs> {
    let scale = call.input(1)?;
    let precision = call.optional_dtype("precision")?.unwrap_or(match scale.dtype() {
        DataType::I32 => DataType::F64,
        DataType::F8E8M0 => DataType::F32,
        float => float,
    });
    let (x, scale) = (call.input(0)?.cast(precision)?, spread(call, scale)?.cast(precision)?);
    let zero = call.optional_input(2)?.map(|zero| spread(call, zero)).transpose()?;
    let rounding = Rounding { saturate: call.flag("saturate"), ..Rounding::default() };
    one(quantized(x, &scale, zero.as_ref(), call.output_dtype(0)?, rounding)?)
}

/// `scale` has the type of `x`.
fn quantized(
    x: Array,
    scale: &Array,
    zero: Option<&Array>,
    to: DataType,
    rounding: Rounding,
) -> Result<Array> {
    let (DataType::F32, Some(codec)) = (x.dtype(), ByteCodec::of(to, zero)) else {
        return encoded(combine(Op::Div, x, scale)?, zero, to, rounding);
    };
    let encode = move |x: &f32, scale: &f32| codec.encode((x / scale).round_ties_even());
    zip_arrays(x.dims(), &x, scale, encode)?.reinterpreted(to)
}

/// Rounds numbers of steps from the zero point to the type `to`.
fn encoded(steps: Array, zero: Option<&Array>, to: DataType, rounding: Rounding) -> Result<Array> {
    fn edit(mut array: Array, f: impl Fn(f64) -> f64) -> Result<Array> {
        dispatch!(array.dtype(), T in [floats] => {
            array.values_mut::<T>()?.iter_mut().for_each(|x| *x = T::from_f64(f(x.to_f64())));
            Ok(array)
        })
    }

    let mut values =
        if steps.dtype().bits() < Some(32) { steps.cast(DataType::F32)? } else { steps };
    if to.is_integer() {
        values = edit(values, f64::round_ties_even)?;
    }
    if let Some(zero) = zero {
        values = combine(Op::Add, values, zero)?;
    }
    if let Some(bits) = to.bits().filter(|_| to.is_integer()) {
        let count = f64::from(1 << bits);
        let lowest = if to.is_unsigned() { 0.0 } else { -count / 2.0 };
        values = edit(values, |value| value.clamp(lowest, lowest + count - 1.0))?;
    }
    values.cast_with(to, rounding)
}

fn dynamic_quantize(call: &mut Call<'_>) -> Result<Outputs> {
    let x = call.take(0)?;
    let [low, high] = vector::range_with_zero(&x.values()?);
    let scale = if low == high { 1.0 } else { (high - low) / 255.0 };
    let (scale, zero) =
        (Array::scalar(scale), Array::scalar((-low / scale).round_ties_even() as u8));
    let y = quantized(x, &scale, Some(&zero), DataType::U8, Rounding::default())?;
    Ok([y, scale, zero].into_iter().map(Into::into).collect())
}

/// Which factor of a product a matrix is.
#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

impl Side {
    /// Makes a row of a vector on the left, and a column of one on the right.
    fn matrix(self, operand: &Array) -> Result<Array> {
        match (operand.dims(), self) {
            (&[len], Self::Left) => operand.reshaped(&[1, len]),
            (&[len], Self::Right) => operand.reshaped(&[len, 1]),
            _ => Ok(operand.clone()),
        }
    }

    /// A scale or zero point in a shape that broadcasts to the matrix and to the product.
    fn parameter(self, parameter: &Array) -> Result<Array> {
        match (parameter.dims(), self) {
            _ if parameter.len() == 1 => parameter.reshaped(&[]),
            (&[rows], Self::Left) => parameter.reshaped(&[rows, 1]),
            _ => Ok(parameter.clone()),
        }
    }
}

/// Whether `i32` holds any sum of so many products of centred bytes, beside a bias of this size.
pub(super) fn sums_fit(terms: usize, bias: u64) -> bool {
    (terms as u64).saturating_mul(255 * 255).saturating_add(bias) <= i32::MAX as u64
}

/// The product of two inputs less their zero points. It is `i32` where that is the result's type or
/// is exact, and else `f64`.
fn centred_product(call: &Call<'_>, left: [usize; 2], right: [usize; 2]) -> Result<Array> {
    let operand = |side: Side, [operand, zero]: [usize; 2]| {
        let zero =
            call.optional_input(zero)?.map_or(Ok(Array::scalar(0_u8)), |it| side.parameter(it))?;
        Result::<_>::Ok((side.matrix(call.input(operand)?)?, zero))
    };
    let ((a, a_zero), (b, b_zero)) = (operand(Side::Left, left)?, operand(Side::Right, right)?);
    let has_room = call.op == Op::MatMulInteger || sums_fit(a.dims()[a.rank() - 1], 0);
    if !a.dtype().is_integer() || !b.dtype().is_integer() || !has_room {
        let centred = |matrix: &Array, zero| combine(Op::Sub, matrix.cast(DataType::F64)?, zero);
        return combine(Op::MatMul, centred(&a, &a_zero)?, &centred(&b, &b_zero)?);
    }
    let batch = &call.output_dims(0)?[..a.rank().max(b.rank()) - 2];
    let dims = [batch, &[a.dims()[a.rank() - 2], b.dims()[b.rank() - 1]]].concat();
    if a.is_empty() {
        return Array::zeros(DataType::I32, &dims);
    }
    let one_for_each = |zero: &Array, matrix: &Array, summed: usize| {
        let mut dims = Dims::from_slice(matrix.dims());
        dims[matrix.rank() - summed] = 1;
        zero.cast(DataType::I64)?.broadcast_to(&dims)?.into_vec::<i64>()
    };
    byte_product(&a, &b, [&one_for_each(&a_zero, &a, 1)?, &one_for_each(&b_zero, &b, 2)?], &dims)
}

fn matmul_integer(call: &mut Call<'_>) -> Result<Outputs> {
    one(centred_product(call, [0, 2], [1, 3])?.reshaped(&call.output_dims(0)?)?)
}

fn qlinear_matmul(call: &mut Call<'_>) -> Result<Outputs> {
    let left = Side::Left.parameter(call.input(1)?)?.cast(DataType::F32)?;
    let both = combine(Op::Mul, left, &Side::Right.parameter(call.input(4)?)?)?;
    let scale = combine(Op::Div, both, &call.input(6)?.reshaped(&[])?)?;
    let sums = centred_product(call, [0, 2], [3, 5])?;
    one(requantized(&sums, &scale, call.input(7)?)?.reshaped(&call.output_dims(0)?)?)
}

/// `sums` times `scales`, computed in `f64`, as numbers with the zero point `zero`.
pub(super) fn requantized(sums: &Array, scales: &Array, zero: &Array) -> Result<Array> {
    let (to, zero) = (zero.dtype(), zero.reshaped(&[])?);
    let (DataType::I32, Some(codec)) = (sums.dtype(), ByteCodec::of(to, Some(&zero))) else {
        let steps = combine(Op::Mul, sums.cast(DataType::F64)?, scales)?;
        return encoded(steps, Some(&zero), to, Rounding::default());
    };
    let encode = move |&sum: &i32, &scale: &f32| {
        codec.encode((f64::from(sum) * f64::from(scale)).round_ties_even() as f32)
    };
    zip_arrays(sums.dims(), sums, scales, encode)?.reinterpreted(to)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn quantising_rounds_to_even_and_saturates() {
        check(&[
            "QuantizeLinear(float[5] {1, 3, -9, 1e30, inf}, float[] {2}) = uint8[5] {0, 2, 0, 255, 255}",
            "QuantizeLinear(float[3] {1, 99, -99}, float[] {2}, int4[] {1}) = int4[3] {1, 7, -8}",
            "QuantizeLinear<output_dtype = 25>(int32[2] {2, 9}, int32[1] {2}) = uint2[2] {1, 3}",
            "QuantizeLinear<axis = 0>(float[2, 1] {6, 6}, float[2] {2, 3}, int8[2] {0, -5}) = int8[2, 1] {3, -3}",
            "QuantizeLinear<block_size = 2>(float[1, 3] {6, 8, 6}, float[1, 2] {2, 3}) = uint8[1, 3] {3, 4, 2}",
            "QuantizeLinear<output_dtype = 17>(float[2] {1, 1e4}, float[] {2}) = float8e4m3fn[2] {0.5, 448}",
            "QuantizeLinear<output_dtype = 17, saturate = 0>(float[] {1e4}, float[] {2}) = float8e4m3fn[] {NaN}",
            "QuantizeLinear<output_dtype = 5, precision = 10>(float[] {2049}, float[] {1}) = int16[] {2048}",
            "DynamicQuantizeLinear(float[3] {-110, 3, 400}) = uint8[3] {0, 57, 255}, float[] {2}, uint8[] {55}",
            "DynamicQuantizeLinear(float[1] {0}) = uint8[1] {0}, float[] {1}, uint8[] {0}",
        ]);
    }

    #[test]
    fn dequantising_gives_the_scales_type_by_default() {
        check(&[
            "DequantizeLinear(uint8[2] {0, 255}, float16[] {2}, uint8[] {128}) = float16[2] {-256, 254}",
            "DequantizeLinear<axis = -1, block_size = 2>(int2[3] {-2, 1, 1}, float[2] {2, 3}, int2[2] {0, -1}) = float[3] {-4, 2, 6}",
            "DequantizeLinear<output_dtype = 16>(float4e2m1[] {1.5}, float8e8m0[] {4}) = bfloat16[] {6}",
        ]);
    }

    #[test]
    fn products_take_parameters_by_row_and_by_column() {
        check(&[
            "MatMulInteger(uint8[2, 2] {1, 2, 3, 4}, int8[2, 2] {5, 6, 7, 8}, uint8[2] {1, 2}, int8[2] {5, -1}) = int32[2, 2] {2, 9, 4, 25}",
            "MatMulInteger(uint8[2] {255, 255}, int8[2] {-128, -128}) = int32[] {-65280}",
            "QLinearMatMul(int8[2, 1] {3, 100}, float[2] {1, 4}, int8[2] {0, 0}, uint8[1] {4}, float[] {1}, uint8[] {1}, float[] {2}, int8[] {-1}) = int8[2] {3, 127}",
        ]);
    }

    #[test]
    fn a_long_sum_is_exact() {
        let row = vec!["255"; 601].join(", ");
        check(&[&format!(
            "MatMulInteger(uint8[601] {{{row}}}, uint8[601] {{{row}}}) = int32[] {{39080025}}"
        )]);
    }

    /// 34,000 products of 255 and 255 are 2,210,850,000, which is 131.8 steps of 2^24.
    #[test]
    fn a_sum_that_is_scaled_does_not_wrap_round() {
        let (row, one) = (vec!["255"; 34_000].join(", "), "float[] {1}, uint8[] {0}");
        let check_with = |op: &str, dims: &str, result: &str| {
            let operand = format!("uint8[{dims}] {{{row}}}, {one}");
            check(&[format!(
                "{op}({operand}, {operand}, float[] {{16777216}}, uint8[] {{0}}) = uint8[{result}] {{132}}"
            )]);
        };
        check_with("QLinearMatMul", "34000", "");
        check_with("QLinearConv", "1, 34000, 1", "1, 1, 1");
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "QuantizeLinear(float[n, 3], float[2]) ! axis 1 of [n, 3] needs [3]",
            "QuantizeLinear<block_size = 2>(float[n, 5], float[4, 2]) ! needs [n, 3]",
            "QuantizeLinear<output_dtype = 3>(float[n], float[], uint8[]) ! the zero point is uint8",
            "DequantizeLinear(int8[n, 3], float[3], int8[]) ! the zero point []",
            "MatMulInteger(int8[2, 3], int8[3, 4], int8[3]) ! `a_zero_point` has the shape [3]",
            "MatMulInteger(int8[2, 3], int8[3, 4], _, int8[3, 4]) ! `b_zero_point`",
        ]);
    }
}
