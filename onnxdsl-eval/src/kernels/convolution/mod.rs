//! Convolutions, and Col2Im.

mod deform;
mod dense;
mod depthwise;
mod padded;
#[cfg(test)]
mod random_tests;
mod transposed;
mod unfold;

use onnxdsl_core::infer::{Slide, WindowAxis};
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Dim, Op, Result, attributes, dispatch};

use super::quantize::{combine, requantized, sums_fit};
use super::spatial::{apply, filled, place};
use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use crate::elementwise::widened;
use crate::number::Number;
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
        Array::from_vec(&call.output_dims(0)?, transposed::convolve::<T>(call)?)
    })?)
}

/// A batch with the sizes `dims`, in which each channel holds its bias.
fn biased<T: Number>(bias: Option<&Array>, dims: &[usize]) -> Result<Vec<T>> {
    let mut output = filled(T::default(), dims)?;
    if let Some(bias) = bias {
        let bias = bias.values::<T>()?;
        for (channel, &bias) in
            output.chunks_mut(dims[2..].iter().product()).zip(bias.iter().cycle())
        {
            channel.fill(bias);
        }
    }
    Ok(output)
}

/// `image` and `windows` are the dims of batches; `kernel` has only spatial sizes.
fn window_axes(
    operation: &Operation<'_>,
    kernel: &[usize],
    image: &[usize],
    windows: &[usize],
) -> Result<Vec<WindowAxis>> {
    let sizes: Vec<Dim> = kernel.iter().map(|&size| Dim::Fixed(size as i64)).collect();
    place(&Slide::all(operation, &sizes)?, image, windows)
}

/// The convolution of two inputs less their zero points, as `i32`.
fn integer_sums(
    call: &Call<'_>,
    [x, x_zero]: [usize; 2],
    [w, w_zero]: [usize; 2],
) -> Result<Array> {
    let zeros =
        |position| Result::<_>::Ok(call.optional_input_ints(position)?.unwrap_or([0][..].into()));
    let sums = dense::convolve_bytes(
        call,
        [call.input(x)?, call.input(w)?],
        zeros(x_zero)?[0],
        &zeros(w_zero)?,
    )?;
    Array::from_words(DataType::I32, &call.output_dims(0)?, sums)
}

fn conv_integer(call: &mut Call<'_>) -> Result<Outputs> {
    one(integer_sums(call, [0, 2], [1, 3])?)
}

fn qlinear_conv(call: &mut Call<'_>) -> Result<Outputs> {
    let (w, bias) = (call.input(3)?, call.optional_input(8)?);
    let along_first = |values: &Array, rank: usize| {
        values.reshaped(&[&[values.len()], &vec![1; rank - 1][..]].concat())
    };
    let per_filter = |values: &Array| along_first(values, w.rank() - 1);
    let largest_bias =
        call.optional_input_ints(8)?.and_then(|all| all.iter().map(|it| it.unsigned_abs()).max());
    let mut sums = if sums_fit(w.len() / w.dims()[0], largest_bias.unwrap_or(0)) {
        integer_sums(call, [0, 2], [3, 5])?
    } else {
        let centred = |bytes: usize, zeros: usize| {
            let zeros = along_first(call.input(zeros)?, w.rank())?;
            combine(Op::Sub, call.input(bytes)?.cast(DataType::F64)?, &zeros)
        };
        apply(Op::Conv, call.attributes, [centred(0, 2)?, centred(3, 5)?])?
    };
    if let Some(bias) = bias {
        sums = combine(Op::Add, sums, &per_filter(bias)?)?;
    }
    let (x_scale, y_scale) = (call.input(1)?.item::<f32>()?, call.input(6)?.item::<f32>()?);
    let scales = call.input(4)?.mapped(|w_scale: f32| x_scale * w_scale / y_scale)?;
    one(requantized(&sums, &per_filter(&scales)?, call.input(7)?)?)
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
