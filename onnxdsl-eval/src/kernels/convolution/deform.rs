//! Convolution whose taps are moved by offsets.

use ndarray::Axis;
use onnxdsl_core::infer::WindowAxis;
use onnxdsl_core::{Array, DataType, Result};

use super::biased;
use super::unfold::Unfolding;
use crate::call::{Call, Outputs, rounded};
use crate::kernels::spatial::{filled, unravel};
use crate::matrix::{Matrix, Multiply, Part, Product, Right, Workspace};

pub(super) fn deform_conv(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, w, dims) = (call.input(0)?, call.input(1)?, call.output_dims(0)?);
    let bias = call.optional_input(3)?.map(|bias| bias.cast(DataType::F64)).transpose()?;
    let (mut output, work) = (biased::<f64>(bias.as_ref(), &dims)?, &mut Workspace::default());
    let bias = bias.as_ref().map(Array::values::<f64>).transpose()?;
    if x.is_empty() {
        return rounded(call, &output);
    }
    let unfolding = Unfolding::new(call, &w.dims()[2..], x.dims(), &dims)?;
    let Unfolding { ref axes, taps, windows, plane, .. } = unfolding;
    let (groups, offset_groups) = (call.int("group")? as usize, call.int("offset_group")? as usize);
    let (channels, filters) = (x.dims()[1], dims[1] / groups);
    let (x, w, offsets) = (x.to_f64s()?, w.to_f64s()?, call.input(2)?.to_f64s()?);
    let mask = call.optional_input(4)?.map(Array::to_f64s).transpose()?;
    let (sharing, mut corners) = (channels / offset_groups, Vec::new());
    for (item, output) in output.chunks_exact_mut(dims[1] * windows).enumerate() {
        for tile in unfolding.tiles(channels * taps) {
            let mut unfolded = filled(0.0, &[channels, taps, tile.len()])?;
            for (group, tap) in (0..offset_groups * taps).map(|row| (row / taps, row % taps)) {
                let row = (item * offset_groups + group) * taps + tap;
                for (column, window) in tile.clone().enumerate() {
                    let offset = |axis| offsets[(row * axes.len() + axis) * windows + window];
                    find_corners(axes, window, tap, offset, &mut corners);
                    let scale = mask.as_ref().map_or(1.0, |mask| mask[row * windows + window]);
                    for channel in group * sharing..(group + 1) * sharing {
                        let image = &x[(item * channels + channel) * plane..];
                        let sample: f64 =
                            corners.iter().map(|&(at, weight)| image[at] * weight).sum();
                        unfolded[(channel * taps + tap) * tile.len() + column] = sample * scale;
                    }
                }
            }
            let operands = w
                .chunks_exact(w.len() / groups)
                .zip(unfolded.chunks_exact(unfolded.len() / groups));
            let outputs = output.chunks_exact_mut(filters * windows);
            for (group, ((weights, columns), output)) in operands.zip(outputs).enumerate() {
                let left = Matrix::dense(columns, channels / groups * taps).transposed();
                let product = Product {
                    bias: bias.as_ref().map(|bias| &bias[group * filters..][..filters]),
                    ..Product::new(left, Right::Plain(Matrix::dense(weights, filters).transposed()))
                };
                let mut sums = Part::whole(output, [filters, windows]);
                let sums = sums.matrix(0).slice_axis_move(Axis(1), tile.clone().into());
                f64::multiply(product, sums.reversed_axes(), work);
            }
        }
    }
    rounded(call, &output)
}

/// The elements around a moved tap, with their weights in a linear interpolation.
fn find_corners(
    axes: &[WindowAxis],
    window: usize,
    tap: usize,
    offset: impl Fn(usize) -> f64,
    corners: &mut Vec<(usize, f64)>,
) {
    let windows = unravel(window, axes.iter().map(|axis| axis.windows));
    let taps = unravel(tap, axes.iter().map(|axis| axis.kernel));
    corners.clear();
    corners.push((0, 1.0));
    let mut stride = 1;
    for ((index, axis), (window, tap)) in axes.iter().enumerate().rev().zip(windows.zip(taps)) {
        let at = axis.position(window, tap) as f64 + offset(index);
        let known = corners.len();
        for neighbour in [at.floor(), at.floor() + 1.0] {
            if (0.0..axis.size as f64).contains(&neighbour) {
                let share = 1.0 - (at - neighbour).abs();
                for corner in 0..known {
                    let (flat, weight) = corners[corner];
                    corners.push((flat + neighbour as usize * stride, weight * share));
                }
            }
        }
        corners.drain(..known);
        stride *= axis.size;
    }
}
