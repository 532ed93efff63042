//! Pooling, its inverse, and pooling across channels (LRN).
//!
//! Sums and maxima over a box can be taken one axis after another, which is less work.

use std::borrow::Cow;

use onnxdsl_core::infer::{Slide, WindowAxis};
use onnxdsl_core::{Array, DataType, Op, Result, dispatch, error};

use super::spatial::{filled, place, unravel};
use crate::call::{Call, Kernel, Outputs, one, rounded, unless_empty};
use crate::elementwise::widened;
use crate::number::Number;
use crate::vector::{self, fold_strided, widest};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::AveragePool, |call| unless_empty(call, |call| widened(call, average_pool))),
    (Op::GlobalAveragePool, |call| unless_empty(call, |call| widened(call, global_average_pool))),
    (Op::GlobalLpPool, |call| unless_empty(call, lp_pool)),
    (Op::GlobalMaxPool, |call| unless_empty(call, max_pool)),
    (Op::LRN, |call| unless_empty(call, lrn)),
    (Op::LpPool, |call| unless_empty(call, lp_pool)),
    (Op::MaxPool, |call| unless_empty(call, max_pool)),
    (Op::MaxUnpool, max_unpool),
];

/// The windows of a pool. A global one has a single window over all its elements.
fn window_axes(call: &Call<'_>) -> Result<Vec<WindowAxis>> {
    let dims = call.input(0)?.dims();
    if call.optional_ints("kernel_shape").is_some() {
        return place(&Slide::declared(call)?, dims, &call.output_dims(0)?);
    }
    let size = dims[2..].iter().product();
    Ok(vec![WindowAxis { size, windows: 1, kernel: size, stride: 1, dilation: 1, pads: [0, 0] }])
}

/// Combines the elements of each window, for `planes` images that lie one after another.
fn fold_windows<T: Copy>(
    elements: &[T],
    planes: usize,
    axes: &[WindowAxis],
    identity: T,
    combine: impl Fn(T, T) -> T,
) -> Result<Vec<T>> {
    let (mut elements, mut outer) = (Cow::Borrowed(elements), planes);
    for (index, axis) in axes.iter().enumerate() {
        let inner: usize = axes[index + 1..].iter().map(|axis| axis.size).product();
        let mut folded = filled(identity, &[outer, axis.windows, inner])?;
        outer *= axis.windows;
        if !elements.is_empty() {
            let blocks = elements.chunks_exact(axis.size * inner);
            let blocks = blocks.zip(folded.chunks_exact_mut(axis.windows * inner));
            // The innermost loop takes whichever is long: the rest of a plane, the windows, or a window.
            if inner == 1 && axis.windows >= axis.kernel {
                let inside = Vec::from_iter((0..axis.kernel).map(|tap| axis.windows_inside(tap)));
                widest!(for (block, results) in blocks {
                    for (tap, windows) in inside.iter().enumerate().filter(|(_, it)| !it.is_empty())
                    {
                        let sources = &block[axis.position(windows.start, tap) as usize..];
                        fold_strided(&mut results[windows.clone()], sources, axis.stride, &combine);
                    }
                });
            } else {
                let spans = spans(axis)?;
                widest!(for (block, results) in blocks {
                    for (results, &(first, taps)) in results.chunks_exact_mut(inner).zip(&spans) {
                        let positions = (0..taps).map(|tap| first + tap * axis.dilation);
                        match results {
                            [result] => {
                                *result = positions.fold(identity, |it, at| combine(it, block[at]))
                            }
                            _ => positions.for_each(|at| {
                                fold_strided(results, &block[at * inner..], 1, &combine)
                            }),
                        }
                    }
                });
            }
        }
        elements = Cow::Owned(folded);
    }
    Ok(elements.into_owned())
}

/// For each window, the position of its first element and the number of its elements.
fn spans(axis: &WindowAxis) -> Result<Vec<(usize, usize)>> {
    let mut spans = filled((0, 0), &[axis.windows])?;
    for (window, span) in spans.iter_mut().enumerate() {
        let taps = axis.taps_inside(window);
        *span = (axis.position(window, taps.start) as usize, taps.len());
    }
    Ok(spans)
}

fn planes(x: &Array) -> usize {
    x.dims()[0] * x.dims()[1]
}

fn window_sums<T: Number>(elements: &[T], planes: usize, axes: &[WindowAxis]) -> Result<Vec<T>> {
    fold_windows(elements, planes, axes, T::default(), T::plus)
}

fn average_pool(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, axes, dims) = (call.input(0)?, window_axes(call)?, call.output_dims(0)?);
    let counts_padding = call.flag("count_include_pad");
    let mut counts = filled(1.0, &dims[2..])?;
    let mut inner = counts.len();
    for axis in &axes {
        inner /= axis.windows;
        for (counts, window) in counts.chunks_mut(inner).zip((0..axis.windows).cycle()) {
            let taps = if counts_padding {
                axis.padded_tap_count(window)
            } else {
                axis.taps_inside(window).len()
            };
            counts.iter_mut().for_each(|count| *count *= taps as f64);
        }
    }
    one(dispatch!(x.dtype(), T in [floats] => {
        let mut means = window_sums(&x.values::<T>()?, planes(x), &axes)?;
        for plane in means.chunks_exact_mut(counts.len()) {
            plane.iter_mut().zip(&counts).for_each(|(sum, &count)| *sum /= count as T);
        }
        Array::from_vec(&dims, means)
    })?)
}

/// Sums in `f64`, since a whole image is too many terms for `f32`.
fn global_average_pool(call: &mut Call<'_>) -> Result<Outputs> {
    let x = call.input(0)?;
    let size = x.len() / planes(x);
    let mut means = window_sums(&x.to_f64s()?, planes(x), &window_axes(call)?)?;
    means.iter_mut().for_each(|sum| *sum /= size as f64);
    rounded(call, &means)
}

fn lp_pool(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, p) = (call.input(0)?, call.int("p")? as f64);
    let mut powers = x.to_f64s()?;
    powers.iter_mut().for_each(|value| *value = value.abs().powf(p));
    let mut norms = window_sums(&powers, planes(x), &window_axes(call)?)?;
    norms.iter_mut().for_each(|sum| *sum = sum.powf(1.0 / p));
    rounded(call, &norms)
}

fn max_pool(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, axes, dims) = (call.input(0)?, window_axes(call)?, call.output_dims(0)?);
    // What a window of padding alone gives.
    let lowest = match x.dtype() {
        DataType::I8 => -128.0,
        DataType::U8 => 0.0,
        _ => f64::NEG_INFINITY,
    };
    if call.output_count == 1 && x.dtype() != DataType::F64 {
        let wide = x.cast(DataType::F32)?;
        let values = wide.values()?;
        let maxima = match (call.op, &axes[..]) {
            (Op::GlobalMaxPool, [axis]) if axis.size > 0 => {
                values.chunks(axis.size).map(vector::max).collect()
            }
            _ => fold_windows(&values, planes(x), &axes, lowest as f32, f32::larger)?,
        };
        return one(Array::from_vec(&dims, maxima)?.cast(x.dtype())?);
    }
    let indexed: Vec<(f64, usize)> = x.to_f64s()?.into_iter().zip(0..).collect();
    let maxima = fold_windows(&indexed, planes(x), &axes, (lowest, NOWHERE), first_largest)?;
    let (values, mut indices): (Vec<f64>, Vec<usize>) = maxima.into_iter().unzip();
    if call.flag("storage_order") {
        for index in indices.iter_mut().filter(|index| **index != NOWHERE) {
            *index = column_major(*index, &x.dims()[2..]);
        }
    }
    let indices = Array::from_vec(&dims, indices.into_iter().map(|index| index as i64).collect())?;
    let mut outputs = rounded(call, &values)?;
    outputs.push(indices.into());
    Ok(outputs)
}

/// The index of the maximum of no elements. It is written as -1.
const NOWHERE: usize = usize::MAX;

/// NaN counts as the largest value.
fn first_largest(a: (f64, usize), b: (f64, usize)) -> (f64, usize) {
    let order = a.0.partial_cmp(&b.0).unwrap_or_else(|| a.0.is_nan().cmp(&b.0.is_nan()));
    if order.then(b.1.cmp(&a.1)).is_ge() { a } else { b }
}

/// Reverses the order of the spatial axes in a flat index. The images keep their order.
fn column_major(index: usize, sizes: &[usize]) -> usize {
    let plane: usize = sizes.iter().product();
    let positions = unravel(index, sizes.iter().copied()).zip(sizes.iter().rev());
    positions.fold(index / plane, |flat, (position, size)| flat * size + position)
}

fn max_unpool(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, dims) = (call.input(0)?, call.output_dims(0)?);
    let mut output = filled(0.0, &dims)?;
    for (&index, value) in call.input_ints(1)?.iter().zip(x.to_f64s()?) {
        let slot = usize::try_from(index).ok().and_then(|index| output.get_mut(index));
        *slot.ok_or_else(|| {
            error!("the index {index} is outside an output of the shape {dims:?}")
        })? = value;
    }
    rounded(call, &output)
}

fn lrn(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, size) = (call.input(0)?, call.int("size")?);
    let [alpha, beta, bias] =
        [call.float("alpha")?, call.float("beta")?, call.float("bias")?].map(f64::from);
    let (channels, plane) = (x.dims()[1], x.len() / planes(x));
    let pads = [(size - 1) / 2, size / 2].map(|pad| pad.min(channels as i64));
    let each =
        |size| WindowAxis { size, windows: size, kernel: 1, stride: 1, dilation: 1, pads: [0, 0] };
    let across = WindowAxis { kernel: (pads[0] + 1 + pads[1]) as usize, pads, ..each(channels) };
    let mut values = x.to_f64s()?;
    let squares: Vec<f64> = values.iter().map(|value| value * value).collect();
    let sums = window_sums(&squares, x.dims()[0], &[across, each(plane)])?;
    for (value, sum) in values.iter_mut().zip(sums) {
        *value /= (bias + alpha / size as f64 * sum).powf(beta);
    }
    rounded(call, &values)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn maxima() {
        check(&[
            "MaxPool<kernel_shape = [2], pads = [1, 0]>(int8[1, 1, 3] {-5, -7, 3}) = int8[1, 1, 3] {-5, -5, 3}",
            "MaxPool<kernel_shape = [2]>(float[1, 1, 3] {1, NaN, 3}) = float[1, 1, 2] {NaN, NaN}",
            "MaxPool<kernel_shape = [2, 2]>(float[1, 2, 2, 2] {0, 7, 7, 0, -inf, -inf, -inf, -inf}) = float[1, 2, 1, 1] {7, -inf}, int64[1, 2, 1, 1] {1, 4}",
            "MaxPool<kernel_shape = [2, 3], storage_order = 1>(double[1, 1, 2, 3] {0, 7, 0, 0, 0, 0}) = double[1, 1, 1, 1] {7}, int64[1, 1, 1, 1] {2}",
            "MaxPool<kernel_shape = [2], strides = [2], ceil_mode = 1>(float[1, 1, 3] {1, 2, 3}) = float[1, 1, 2] {2, 3}",
            "MaxPool<kernel_shape = [1], strides = [2], ceil_mode = 1>(float[1, 1, 2] {1, 2}) = float[1, 1, 1] {1}",
            "MaxPool<kernel_shape = [2], strides = [2]>(float[n, c, 2*w]) = float[n, c, w]",
            "MaxPool<kernel_shape = [2]>(float[1, 1, 4, 4]) ! must have rank 3",
            "GlobalMaxPool(float16[1, 2, 2] {1, 2, -3, -4}) = float16[1, 2, 1] {2, -3}",
            "MaxUnpool<kernel_shape = [2], strides = [2]>(float[1, 1, 2] {5, 6}, int64[1, 1, 2] {1, 2}) = float[1, 1, 4] {0, 5, 6, 0}",
            "MaxUnpool<kernel_shape = [2]>(float[1, 1, 1] {5}, int64[1, 1, 1] {2}) ! the index 2 is outside",
        ]);
    }

    #[test]
    fn means_and_norms() {
        check(&[
            "AveragePool<kernel_shape = [2], pads = [1, 0]>(float[1, 1, 2] {2, 4}) = float[1, 1, 2] {2, 3}",
            "AveragePool<kernel_shape = [2], pads = [1, 0], strides = [2], ceil_mode = 1, count_include_pad = 1>(float[1, 1, 2] {2, 4}) = float[1, 1, 2] {1, 4}",
            "AveragePool<kernel_shape = [2], dilations = [2]>(double[1, 1, 3] {2, 100, 4}) = double[1, 1, 1] {3}",
            "GlobalAveragePool(float[1, 1, 2, 2] {1, 2, 3, 4}) = float[1, 1, 1, 1] {2.5}",
            "GlobalAveragePool(float[1, 1, 0] {}) = float[1, 1, 1] {NaN}",
            "LpPool<kernel_shape = [2]>(float[1, 1, 3] {3, -4, 0}) = float[1, 1, 2] {5, 4}",
            "GlobalLpPool<p = 1>(float[1, 1, 2] {3, -4}) = float[1, 1, 1] {7}",
            "LRN<size = 2, alpha = 2, beta = 0.5, bias = 0>(float[1, 2, 1] {3, 4}) = float[1, 2, 1] {0.6, 1}",
            "LRN<size = MAX, beta = 0>(float[1, 1] {3}) = float[1, 1] {3}",
        ]);
    }
}
