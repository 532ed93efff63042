//! Convolutions, and Col2Im.

mod deform;
mod dense;
mod unfold;

use onnxdsl_core::infer::Slide;
use onnxdsl_core::{Array, DataType, Dim, Op, Result, attributes, dispatch};

use super::spatial::{apply, filled};
use crate::call::{Call, Kernel, Outputs, one, rounded, unless_empty};
use crate::elementwise::widened;
use unfold::Unfolding;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Col2Im, |call| unless_empty(call, |call| widened(call, col2im))),
    (Op::Conv, |call| unless_empty(call, |call| widened(call, conv))),
    (Op::ConvInteger, |call| unless_empty(call, conv_integer)),
    (Op::ConvTranspose, |call| unless_empty(call, |call| widened(call, conv_transpose))),
    (Op::DeformConv, |call| unless_empty(call, deform::deform_conv)),
    (Op::QLinearConv, |call| unless_empty(call, qlinear_conv)),
];

fn conv(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, w, bias) = (call.input(0)?, call.input(1)?, call.optional_input(2)?);
    one(dispatch!(x.dtype(), T in [floats] => {
        Array::from_vec(&call.output_dims(0)?, dense::convolve::<T>(call, x, w, bias)?)
    })?)
}

fn conv_transpose(call: &mut Call<'_>) -> Result<Outputs> {
    one(dispatch!(call.input_dtype(0)?, T in [floats] => {
        Array::from_vec(&call.output_dims(0)?, dense::convolve_transposed::<T>(call)?)
    })?)
}

/// An input less its zero point, which is one number or one per position of the first axis.
/// Sums of products of these are exact in `f64`.
fn centred(call: &Call<'_>, position: usize, zero_point: usize) -> Result<Array> {
    let input = call.input(position)?;
    let mut values = input.to_f64s()?;
    if let Some(zero_points) = call.optional_input(zero_point)?.filter(|_| !input.is_empty()) {
        for (part, zero) in
            values.chunks_mut(input.len() / zero_points.len()).zip(zero_points.to_f64s()?)
        {
            part.iter_mut().for_each(|value| *value -= zero);
        }
    }
    Array::from_vec(input.dims(), values)
}

fn conv_integer(call: &mut Call<'_>) -> Result<Outputs> {
    let sums = dense::convolve::<f64>(call, &centred(call, 0, 2)?, &centred(call, 1, 3)?, None)?;
    let wrapped = sums.into_iter().map(|sum| sum as i64 as i32).collect();
    one(Array::from_vec(&call.output_dims(0)?, wrapped)?)
}

fn qlinear_conv(call: &mut Call<'_>) -> Result<Outputs> {
    let bias = call.optional_input(8)?.map(|bias| bias.cast(DataType::F64)).transpose()?;
    let mut sums =
        dense::convolve::<f64>(call, &centred(call, 0, 2)?, &centred(call, 3, 5)?, bias.as_ref())?;
    let (x_scale, y_scale) = (call.input(1)?.item::<f32>()?, call.input(6)?.item::<f32>()?);
    let (w_scales, zero) = (call.input(4)?.values::<f32>()?, call.input_ints(7)?[0] as f64);
    let lowest = if call.output_dtype(0)? == DataType::I8 { -128.0 } else { 0.0 };
    let plane = call.output_dims(0)?[2..].iter().product();
    for (channel, w_scale) in sums.chunks_mut(plane).zip(w_scales.iter().cycle()) {
        let scale = f64::from(x_scale * w_scale / y_scale);
        for sum in channel {
            *sum = ((*sum * scale).round_ties_even() + zero).clamp(lowest, lowest + 255.0);
        }
    }
    rounded(call, &sums)
}

/// A scatter that adds. What falls into the padding goes to a spare element after each channel.
fn col2im(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, dims) = (call.input(0)?, call.output_dims(0)?);
    let block: Vec<usize> = call.input_ints(2)?.iter().map(|&size| size as usize).collect();
    let sizes: Vec<_> = block.iter().map(|&size| Dim::Fixed(size as i64)).collect();
    let mut grid = dims.clone();
    for (slide, size) in Slide::all(call, &sizes)?.iter().zip(&mut grid[2..]) {
        *size = slide.windows(&Dim::Fixed(*size as i64))?.fixed().unwrap_or(0) as usize;
    }
    let unfolding = Unfolding::new(call, &block, &dims, &grid)?;
    let Unfolding { taps, windows, plane, step, .. } = unfolding;
    let mut targets = filled(plane as i64, &[taps, windows])?;
    for run in unfolding.runs(&(0..windows)) {
        for (k, target) in targets[run.within(windows)].iter_mut().enumerate() {
            *target = (run.source + k * step) as i64;
        }
    }
    let rows = [dims[0] * dims[1], taps * windows];
    let inputs = [
        Array::zeros(input.dtype(), &[rows[0], plane + 1])?,
        Array::vector(targets).broadcast_to(&rows)?,
        input.reshaped(&rows)?,
    ];
    let sums = apply(Op::ScatterElements, &attributes!(axis = 1_i64, reduction = "add"), inputs)?;
    one(sums.sliced(1, 0, plane, 1)?.reshaped(&dims)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn convolutions() {
        check(&[
            "Conv(float[1, 1, 3] {1, 2, 3}, float[1, 1, 2] {1, 10}, float[1] {100}) = float[1, 1, 2] {121, 132}",
            "Conv<auto_pad = SAME_LOWER>(float16[1, 1, 3] {1, 2, 3}, float16[1, 1, 2] {1, 10}) = float16[1, 1, 3] {10, 21, 32}",
            "Conv<auto_pad = SAME_UPPER, strides = [2]>(double[1, 1, 3] {1, 2, 3}, double[1, 1, 2] {1, 10}) = double[1, 1, 2] {21, 3}",
            "Conv<pads = [1, 1], dilations = [2]>(float[1, 2, 2] {1, 2, 3, 4}, float[1, 2, 2] {1, 10, 100, 1000}) = float[1, 1, 2] {4020, 301}",
            "Conv(float[1, 2, 1, 2] {1, 2, 3, 4}, float[1, 2, 1, 1] {1, 10}) = float[1, 1, 1, 2] {31, 42}",
            "Conv<group = 2>(float[2, 2, 1] {1, 2, 3, 4}, float[2, 1, 1] {1, 10}) = float[2, 2, 1] {1, 20, 3, 40}",
            "Conv<pads = [1, 1, 1, 1]>(float[1, 1, 2, 2] {1, 2, 3, 4}, float[4, 1, 3, 3] {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1}) = float[1, 4, 2, 2] {0, 0, 0, 1, 0, 1, 0, 3, 2, 0, 4, 0, 10, 10, 10, 10}",
            "Conv(float[1, 0, 2] {}, float[1, 0, 1] {}, float[1] {5}) = float[1, 1, 2] {5, 5}",
            "Conv<pads = [1, 1, 1, 1]>(float[n, 3, h, w], float[8, 3, 3, 3]) = float[n, 8, h, w]",
            "Conv<strides = [2]>(float[n, 3, 2*w], float[8, 3, 2]) = float[n, 8, w]",
            "Conv(float[n, 4, 9], float[8, 3, 3]) ! the input has 4 channels",
            "Conv(float[n, 3, 2], float[8, 3, 3]) ! a window of 3 does not fit the size 2",
            "Conv<strides = [0]>(float[n, 3, 9], float[8, 3, 3]) ! must be from 1",
            "Conv<auto_pad = SAME>(float[n, 3, 9], float[8, 3, 3]) ! SAME_UPPER",
        ]);
    }

    #[test]
    fn transposed_and_deformed() {
        check(&[
            "ConvTranspose(float[1, 1, 2] {1, 2}, float[1, 1, 2] {1, 10}) = float[1, 1, 3] {1, 12, 20}",
            "ConvTranspose<strides = [2], pads = [1, 0], output_padding = [1]>(float[1, 1, 2] {1, 2}, float[1, 1, 2] {1, 10}) = float[1, 1, 4] {10, 2, 20, 0}",
            "ConvTranspose<output_shape = [2]>(float[1, 1, 2] {1, 2}, float[1, 1, 2] {1, 10}) = float[1, 1, 2] {12, 20}",
            "ConvTranspose<strides = [2], group = 2>(float[n, 4, w], float[4, 3, 2]) = float[n, 6, 2*w]",
            "DeformConv(float[1, 1, 2] {2, 4}, float[1, 1, 1] {10}, float[1, 1, 2] {0.5, 0.75}) = float[1, 1, 2] {30, 10}",
            "DeformConv(float[1, 1, 2], float[1, 1, 1], float[1, 2, 2]) ! the offsets must have the shape [1, 1, 2]",
            "Col2Im(int64[1, 2, 2] {1, 2, 10, 20}, int64[1] {3}, int64[1] {2}) = int64[1, 1, 3] {1, 12, 20}",
            "Col2Im<pads = [1, 0]>(float[1, 2, 2] {1, 2, 10, 20}, int64[1] {2}, int64[1] {2}) = float[1, 1, 2] {12, 20}",
            "Col2Im(float[1, 2, 5], int64[1] {3}, int64[1] {2}) ! the image has 2 blocks",
        ]);
    }

    #[test]
    fn quantised() {
        check(&[
            "ConvInteger<pads = [1, 0]>(uint8[1, 1, 1] {5}, int8[2, 1, 2] {1, 2, 3, 4}, uint8[] {2}, int8[2] {0, -1}) = int32[1, 2, 1] {6, 15}",
            "QLinearConv(uint8[1, 1, 3] {2, 4, 255}, float[] {1}, uint8[] {1}, int8[1, 1, 1] {3}, float[] {0.5}, int8[] {0}, float[] {1}, int8[] {1}) = int8[1, 1, 3] {3, 5, 127}",
        ]);
    }
}
