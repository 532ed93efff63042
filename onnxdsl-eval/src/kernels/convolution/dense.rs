//! Convolution as a matrix product, with a row for each window and a column for each filter.

use std::ops::Range;

use ndarray::ArrayViewMut2;
use onnxdsl_core::{Array, DataType, Result};

use super::padded::Padding;
use super::{biased, depthwise};
use crate::call::Call;
use crate::kernels::spatial::filled;
use crate::matrix::{
    BytePanels, CHUNK, Matrix, Multiply, PER_WORD, Part, Product, Stack, Words, Workspace,
};
use crate::threads;

/// The elements of Conv's output, which is not empty.
pub(super) fn convolve<T: Multiply>(
    call: &Call<'_>,
    x: &Array,
    w: &Array,
    bias: Option<&Array>,
) -> Result<Vec<T>> {
    if x.is_empty() {
        return biased(bias, &call.output_dims(0)?);
    }
    let layer = Layer::new(call, x, w)?;
    if layer.is_depthwise() {
        return depthwise::convolve(call, x, w, bias);
    }
    let (weights, bias) = (layer.weights(w)?, bias.map(Array::values::<T>).transpose()?);
    let weights = Stack::<T>::new(&weights)?;
    let taps = layer.padding.taps();
    let period = (CHUNK / taps).max(1) * taps;
    layer.share(&x.values()?, layer.channels, T::default(), &|group, left, filters, sums, work| {
        let bias = bias.as_ref().map(|bias| &bias[group * layer.filters..][filters.clone()]);
        T::multiply(Product { left, right: weights.get(group, filters), bias, period }, sums, work);
    })
}

/// The same for 8-bit integers less their zero points. `w_zeros` holds one, or one for each filter.
pub(super) fn convolve_bytes(
    call: &Call<'_>,
    [x, w]: [&Array; 2],
    x_zero: i64,
    w_zeros: &[i64],
) -> Result<Vec<u32>> {
    if x.is_empty() {
        return biased(None, &call.output_dims(0)?);
    }
    let layer = Layer::new(call, x, w)?;
    if layer.is_depthwise() {
        let (x, w) = (centred(x, &[x_zero])?, centred(w, w_zeros)?);
        return depthwise::convolve(call, &x, &w, None);
    }
    let weights = BytePanels::of_stack(&layer.weights(w)?, layer.padding.taps())?;
    let Words { words, shift } = Words::new(x, layer.channels, x.dims()[2..].iter().product())?;
    let zero = (x_zero as u32).wrapping_add(shift);
    let (depth, filler) = (layer.channels.div_ceil(PER_WORD), u32::from_le_bytes([zero as u8; _]));
    layer.share(&words, depth, filler, &|group, left, filters, sums, work| {
        let w_zero = |filter| w_zeros[(group * layer.filters + filter) % w_zeros.len()] as u32;
        weights[group].multiply(left, filters, [&|_| zero, &w_zero], sums, work);
    })
}

/// Bytes less their zero points, which divide the first axis, as the bits of `i32`.
fn centred(bytes: &Array, zeros: &[i64]) -> Result<Array> {
    let mut words = bytes.cast(DataType::U32)?;
    for (part, &zero) in words.values_mut::<u32>()?.chunks_mut(bytes.len() / zeros.len()).zip(zeros)
    {
        part.iter_mut().for_each(|word| *word = word.wrapping_sub(zero as u32));
    }
    Ok(words)
}

struct Layer<'a> {
    call: &'a Call<'a>,
    padding: Padding,
    groups: usize,
    /// In one group.
    channels: usize,
    /// In one group.
    filters: usize,
}

/// Takes a group, some of its windows and some of its filters, and fills a row for each window.
type Fill<'a, T> = &'a (
        dyn Fn(usize, Matrix<'_, T>, Range<usize>, ArrayViewMut2<'_, T>, &mut Workspace<T>) + Sync
    );

impl<'a> Layer<'a> {
    fn new(call: &'a Call<'a>, x: &Array, w: &Array) -> Result<Self> {
        let padding = Padding::new(super::window_axes(
            call,
            &w.dims()[2..],
            x.dims(),
            &call.output_dims(0)?,
        )?);
        let groups = call.int("group")? as usize;
        Ok(Self { call, padding, groups, channels: w.dims()[1], filters: w.dims()[0] / groups })
    }

    /// With so few weights in a group, a matrix product would leave most lanes idle.
    fn is_depthwise(&self) -> bool {
        self.channels == 1 && self.filters < 4
    }

    /// A matrix for each group.
    fn weights(&self, w: &Array) -> Result<Array> {
        w.reshaped(&[self.groups, self.filters, w.len() / w.dims()[0]])?.permuted(&[0, 2, 1])
    }

    /// Gives the output's elements. `images` has `channels` planes for each group of each item.
    fn share<T: Copy + Default + Send + Sync>(
        &self,
        images: &[T],
        channels: usize,
        filler: T,
        fill: Fill<'_, T>,
    ) -> Result<Vec<T>> {
        let mut output = filled(T::default(), &self.call.output_dims(0)?)?;
        let padded = self.padding.pad(images, filler)?;
        let [windows, taps] = self.padding.offsets(channels);
        let len = channels * self.padding.plane();
        let threads = threads::count_for(output.len().saturating_mul(taps.len()));
        let parts = Part::whole(&mut output, [self.filters, windows.len()]).divided(threads);
        threads::share(threads, parts, &|mut part| {
            let ([images, filters, own_windows], work) = (part.ranges(), &mut Workspace::default());
            for index in images {
                let left = Matrix::listed(
                    &padded[index * len..][..len],
                    &windows[own_windows.clone()],
                    &taps,
                );
                fill(
                    index % self.groups,
                    left,
                    filters.clone(),
                    part.matrix(index).reversed_axes(),
                    work,
                );
            }
        });
        Ok(output)
    }
}
