//! Convolution and its transpose as matrix products, a tile of windows at a time.

use std::ops::Range;

use onnxdsl_core::{Array, Result};

use super::unfold::{Run, Unfolding};
use crate::call::Call;
use crate::kernels::matmul::{Matrix, Multiply};
use crate::kernels::spatial::filled;

/// A batch with the sizes `dims`, in which each channel holds its bias.
pub(super) fn biased<T: Multiply>(bias: Option<&Array>, dims: &[usize]) -> Result<Vec<T>> {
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

/// Adds the rows of `tile_rows` to those columns of `matrix`, which has `width` columns.
pub(super) fn add_tile<T: Multiply>(
    matrix: &mut [T],
    width: usize,
    tile: &Range<usize>,
    tile_rows: &[T],
) {
    for (row, terms) in matrix.chunks_exact_mut(width).zip(tile_rows.chunks_exact(tile.len())) {
        row[tile.clone()].iter_mut().zip(terms).for_each(|(sum, &term)| *sum = sum.plus(term));
    }
}

/// `rows` rows of `elements` that start `width` apart, from column `tile.start` to `tile.end`.
pub(super) fn columns_of<'a, T>(
    elements: &'a [T],
    rows: usize,
    width: usize,
    tile: &Range<usize>,
) -> Matrix<'a, T> {
    Matrix {
        buffer: elements,
        start: tile.start,
        dims: [rows, tile.len()],
        strides: [width as isize, 1],
    }
}

pub(super) fn matrix<T>(elements: &[T], rows: usize) -> Matrix<'_, T> {
    let width = elements.len() / rows;
    columns_of(elements, rows, width, &(0..width))
}

/// The elements of Conv's output, which is not empty.
pub(super) fn convolve<T: Multiply>(
    call: &Call<'_>,
    x: &Array,
    w: &Array,
    bias: Option<&Array>,
) -> Result<Vec<T>> {
    let dims = call.output_dims(0)?;
    let mut output = biased::<T>(bias, &dims)?;
    if x.is_empty() {
        return Ok(output);
    }
    let unfolding = Unfolding::new(call, &w.dims()[2..], x.dims(), &dims)?;
    let Unfolding { taps, windows, plane, step, .. } = unfolding;
    let (channels, filters) = (w.dims()[1], w.dims()[0] / call.int("group")? as usize);
    let (x, w, rows) = (x.values::<T>()?, w.values::<T>()?, channels * taps);
    let is_depthwise = channels == 1 && filters < 4;
    let is_unfolded = unfolding.is_identity();
    for tile in unfolding.tiles(if is_depthwise { taps } else { rows.max(filters) }) {
        let (runs, width) = (unfolding.runs(&tile), tile.len());
        // The padding is in the same places for every group, so it stays zero.
        let mut unfolded =
            filled(T::default(), &[if is_depthwise || is_unfolded { 0 } else { rows }, width])?;
        let mut product = filled(T::default(), &[filters, width])?;
        let groups = x.chunks_exact(channels * plane).zip(w.chunks_exact(filters * rows).cycle());
        for ((image, weights), output) in groups.zip(output.chunks_exact_mut(filters * windows)) {
            if is_depthwise {
                for (filter, sums) in
                    weights.chunks_exact(taps).zip(output.chunks_exact_mut(windows))
                {
                    filter_channel(image, filter, &runs, step, &mut sums[tile.clone()]);
                }
                continue;
            }
            let columns = if is_unfolded {
                columns_of(image, rows, plane, &tile)
            } else {
                for (channel, rows) in
                    image.chunks_exact(plane).zip(unfolded.chunks_exact_mut(taps * width))
                {
                    for run in &runs {
                        run.read(channel, step, &mut rows[run.within(width)], |slot, x| *slot = x);
                    }
                }
                matrix(&unfolded, rows)
            };
            T::multiply(&matrix(weights, filters), &columns, &mut product);
            add_tile(output, windows, &tile, &product);
        }
    }
    Ok(output)
}

/// With so few weights, a matrix product would spend its time on packing.
fn filter_channel<T: Multiply>(
    channel: &[T],
    filter: &[T],
    runs: &[Run],
    step: usize,
    sums: &mut [T],
) {
    for run in runs {
        let weight = filter[run.tap];
        run.read(channel, step, &mut sums[run.columns.clone()], |sum, x| {
            *sum = sum.plus(weight.times(x))
        });
    }
}

/// The elements of ConvTranspose's output, which is not empty.
pub(super) fn convolve_transposed<T: Multiply>(call: &Call<'_>) -> Result<Vec<T>> {
    let (x, w, dims) = (call.input(0)?, call.input(1)?, call.output_dims(0)?);
    let mut output = biased::<T>(call.optional_input(2)?, &dims)?;
    if x.is_empty() {
        return Ok(output);
    }
    let unfolding = Unfolding::new(call, &w.dims()[2..], &dims, x.dims())?;
    let Unfolding { taps, windows, plane, step, .. } = unfolding;
    let (channels, filters) = (w.dims()[0] / call.int("group")? as usize, w.dims()[1]);
    let (x, w, rows) = (x.values::<T>()?, w.values::<T>()?, filters * taps);
    for tile in unfolding.tiles(rows) {
        let (runs, width) = (unfolding.runs(&tile), tile.len());
        let mut product = filled(T::default(), &[rows, width])?;
        let groups =
            x.chunks_exact(channels * windows).zip(w.chunks_exact(channels * rows).cycle());
        for ((image, weights), output) in groups.zip(output.chunks_exact_mut(filters * plane)) {
            let transposed = Matrix {
                buffer: weights,
                start: 0,
                dims: [rows, channels],
                strides: [1, rows as isize],
            };
            T::multiply(&transposed, &columns_of(image, channels, windows, &tile), &mut product);
            for (channel, rows) in
                output.chunks_exact_mut(plane).zip(product.chunks_exact(taps * width))
            {
                for run in &runs {
                    let sums = channel[run.source..].iter_mut().step_by(step);
                    sums.zip(&rows[run.within(width)])
                        .for_each(|(sum, &term)| *sum = sum.plus(term));
                }
            }
        }
    }
    Ok(output)
}
