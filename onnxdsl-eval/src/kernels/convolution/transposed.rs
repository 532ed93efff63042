//! ConvTranspose as matrix products that are scattered, a tile of windows at a time.

use onnxdsl_core::Result;

use super::biased;
use super::unfold::Unfolding;
use crate::call::Call;
use crate::kernels::spatial::filled;
use crate::matrix::{Matrix, Multiply, Part, Product, Stack, Workspace};

/// The elements of the output, which is not empty.
pub(super) fn convolve<T: Multiply>(call: &Call<'_>) -> Result<Vec<T>> {
    let (x, w, dims) = (call.input(0)?, call.input(1)?, call.output_dims(0)?);
    let mut output = biased::<T>(call.optional_input(2)?, &dims)?;
    if x.is_empty() {
        return Ok(output);
    }
    let unfolding = Unfolding::new(call, &w.dims()[2..], &dims, x.dims())?;
    let Unfolding { taps, windows, plane, step, .. } = unfolding;
    let (groups, filters) = (call.int("group")? as usize, w.dims()[1]);
    let (channels, rows) = (w.dims()[0] / groups, filters * taps);
    let (x, w) = (x.values::<T>()?, w.reshaped(&[groups, channels, rows])?);
    let (weights, work) = (Stack::<T>::new(&w)?, &mut Workspace::default());
    for tile in unfolding.tiles(rows) {
        let (runs, width) = (unfolding.runs(&tile), tile.len());
        let mut terms = filled(T::default(), &[rows, width])?;
        let images = x.chunks_exact(channels * windows).zip((0..groups).cycle());
        for ((image, group), output) in images.zip(output.chunks_exact_mut(filters * plane)) {
            let left = Matrix::dense(image, channels).with_columns(tile.clone()).transposed();
            let product = Product::new(left, weights.get(group, 0..rows));
            T::multiply(
                product,
                Part::whole(&mut terms, [rows, width]).matrix(0).reversed_axes(),
                work,
            );
            for (channel, rows) in
                output.chunks_exact_mut(plane).zip(terms.chunks_exact(taps * width))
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
