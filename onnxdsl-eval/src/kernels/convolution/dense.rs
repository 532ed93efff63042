//! Convolution and its transpose as matrix products, a tile of windows at a time.

use onnxdsl_core::{Array, Result};

use super::unfold::{Run, Unfolding};
use crate::call::Call;
use crate::execute::check_memory;
use crate::kernels::spatial::filled;
use crate::matrix::{Matrix, Multiply, Part};
use crate::threads;

/// The rows of the unfolded image that go into one product, few enough to stay in the cache.
const ROWS_AT_ONCE: usize = 256;
/// The cost of a multiply-add outside a matrix product.
const DEPTHWISE_COST: usize = 8;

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
    let groups = call.int("group")? as usize;
    let (channels, filters) = (w.dims()[1], w.dims()[0] / groups);
    let (x, w, rows) = (x.values::<T>()?, w.values::<T>()?, channels * taps);
    let is_depthwise = channels == 1 && filters < 4;
    let channels_at_once = (ROWS_AT_ONCE / taps).clamp(1, channels);
    let tile_width = unfolding.tile_width(channels_at_once * taps);
    if !is_depthwise {
        check_memory(T::TYPE, &[channels_at_once, taps, tile_width.min(windows)])?;
    }

    let cost = if is_depthwise { DEPTHWISE_COST } else { 1 };
    let threads = threads::count_for(output.len().saturating_mul(rows * cost));
    let tiles = Part::whole(&mut output, [filters, windows]).cut(2, tile_width);
    let per_tile = threads.div_ceil(tiles.len());
    let parts = tiles.into_iter().flat_map(|tile| tile.divided(per_tile)).collect();
    threads::share(threads, parts, &|mut part| {
        let [images, own_filters, tile] = part.ranges();
        let runs = unfolding.runs(&tile);
        let (copies, mut unfolded) = (unfolding.copies(&runs, tile.len()), Vec::new());
        for index in images {
            let image = &x[index * channels * plane..][..channels * plane];
            let weights = &w[index % groups * filters * rows..][..filters * rows];
            let mut sums = part.matrix(index);
            if is_depthwise {
                for (row, filter) in own_filters.clone().enumerate() {
                    let sums = sums.row_mut(row).into_slice().expect("a row is dense");
                    filter_channel(image, &weights[filter * taps..], &runs, step, sums);
                }
                continue;
            }
            let weights = Matrix::dense(weights, filters).rows(own_filters.clone());
            for first in (0..channels).step_by(channels_at_once) {
                let end = channels.min(first + channels_at_once);
                let some_channels = &image[first * plane..end * plane];
                let columns = if unfolding.is_identity() {
                    Matrix::dense(some_channels, end - first).columns(tile.clone())
                } else {
                    copies.unfold(some_channels, &mut unfolded);
                    Matrix::dense(&unfolded, (end - first) * taps)
                };
                T::multiply(weights.columns(first * taps..end * taps), columns, sums.view_mut());
            }
        }
    });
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
        let (sums, sources) = (&mut sums[run.columns.clone()], run.sources(channel, step));
        let add = |(sum, &x): (&mut T, &T)| *sum = sum.plus(weight.times(x));
        if step == 1 {
            sums.iter_mut().zip(sources).for_each(add);
        } else {
            sums.iter_mut().zip(sources.chunks(step).map(|chunk| &chunk[0])).for_each(add);
        }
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
            product.fill(T::default());
            T::multiply(
                Matrix::dense(weights, channels).transposed(),
                Matrix::dense(image, channels).columns(tile.clone()),
                Part::whole(&mut product, [rows, width]).matrix(0),
            );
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
