//! Convolution in which each filter reads one channel.

use onnxdsl_core::{Array, Result};

use super::biased;
use super::unfold::{Run, Unfolding};
use crate::call::Call;
use crate::matrix::Part;
use crate::number::Number;
use crate::threads;
use crate::vector::{fold_strided, widest};

/// The cost of a multiply-add outside a matrix product.
const COST: usize = 16;

/// The elements of the output. Neither it nor `x` is empty.
pub(super) fn convolve<T: Number>(
    call: &Call<'_>,
    x: &Array,
    w: &Array,
    bias: Option<&Array>,
) -> Result<Vec<T>> {
    let dims = call.output_dims(0)?;
    let mut output = biased::<T>(bias, &dims)?;
    let unfolding = Unfolding::new(call, &w.dims()[2..], x.dims(), &dims)?;
    let Unfolding { taps, windows, plane, step, .. } = unfolding;
    let (channels, filters) = (x.dims()[1], dims[1] / x.dims()[1]);
    let (x, w) = (x.values::<T>()?, w.values::<T>()?);

    let threads = threads::count_for(output.len().saturating_mul(taps * COST));
    let tiles = Part::whole(&mut output, [filters, windows]).cut(2, unfolding.tile_width(taps));
    let per_tile = threads.div_ceil(tiles.len());
    let parts = tiles.into_iter().flat_map(|tile| tile.divided(per_tile)).collect();
    threads::share(threads, parts, &|mut part| {
        let [images, own_filters, tile] = part.ranges();
        let runs = unfolding.runs(&tile);
        for index in images {
            let (image, mut sums) = (&x[index * plane..][..plane], part.matrix(index));
            for (row, filter) in own_filters.clone().enumerate() {
                let sums = sums.row_mut(row).into_slice().expect("a row is dense");
                let filter = &w[(index % channels * filters + filter) * taps..];
                filter_channel(image, filter, &runs, step, sums);
            }
        }
    });
    Ok(output)
}

fn filter_channel<T: Number>(
    channel: &[T],
    filter: &[T],
    runs: &[Run],
    step: usize,
    sums: &mut [T],
) {
    widest!(for run in runs {
        let weight = filter[run.tap];
        let (sums, sources) = (&mut sums[run.columns.clone()], run.sources(channel, step));
        fold_strided(sums, sources, step, |sum, x| sum.plus(weight.times(x)));
    });
}
