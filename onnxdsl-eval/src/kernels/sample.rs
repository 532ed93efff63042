//! Sampling an image at the points of a grid. AffineGrid runs as its expansion.

use onnxdsl_core::infer::{Interpolation, Outside};
use onnxdsl_core::{Array, Op, Result, attributes};
use smallvec::SmallVec;

use super::interpolation::{cubic, from_lanes, lanes, to_lanes, triangle};
use super::spatial::{apply, filled};
use crate::call::{Call, Kernel, Outputs, one, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::GridSample, |call| unless_empty(call, grid_sample))];

struct Sampler<'a> {
    interpolation: Interpolation,
    outside: Outside,
    aligns_corners: bool,
    /// The spatial sizes of the image, none of them zero.
    sizes: &'a [usize],
}

impl Sampler<'_> {
    /// The elements of one channel that make up a point, and their weights.
    fn taps(&self, point: &[f64], taps: &mut Vec<(usize, f64)>) {
        taps.clear();
        taps.push((0, 1.0));
        // A point lists its coordinates from the last axis to the first.
        for (&coordinate, &size) in point.iter().rev().zip(self.sizes) {
            let known = taps.len();
            for (at, share) in self.taps_along(coordinate, size as f64) {
                (0..known).for_each(|k| taps.push((taps[k].0 * size + at, taps[k].1 * share)));
            }
            taps.drain(..known);
        }
    }

    /// Taps that meet on the border are merged, so a point never has more than the image has elements.
    fn taps_along(&self, coordinate: f64, size: f64) -> SmallVec<[(usize, f64); 4]> {
        let centre = self.centre(coordinate, size);
        let (first, count, weight): (_, _, fn(f64) -> f64) = match self.interpolation {
            Interpolation::Nearest => (centre.round_ties_even(), 1, |_| 1.0),
            Interpolation::Linear => (centre.floor(), 2, triangle),
            Interpolation::Cubic => (centre.floor() - 1.0, 4, |distance| cubic(distance, -0.75)),
        };
        let mut taps = SmallVec::<[(usize, f64); 4]>::new();
        for at in (0..count).map(|step| first + f64::from(step)) {
            let (share, at) = (weight(at - centre), self.brought_inside(at, size));
            if share != 0.0 && (0.0..size).contains(&at) {
                match taps.iter_mut().find(|(other, _)| *other == at as usize) {
                    Some((_, total)) => *total += share,
                    None => taps.push((at as usize, share)),
                }
            }
        }
        taps
    }

    /// Turns a coordinate, for which the image spans -1 to 1, into a position.
    fn centre(&self, coordinate: f64, size: f64) -> f64 {
        let share = (coordinate + 1.0) / 2.0;
        let centre = if self.aligns_corners { share * (size - 1.0) } else { share * size - 0.5 };
        // Farther out, neighbouring positions are the same `f64`.
        let centre = centre.clamp(-1e15, 1e15);
        // As in PyTorch, the cubic filter keeps its centre and only its taps are moved.
        if self.interpolation == Interpolation::Cubic {
            centre
        } else {
            self.brought_inside(centre, size)
        }
    }

    fn brought_inside(&self, at: f64, size: f64) -> f64 {
        let (low, span) = if self.aligns_corners { (0.0, size - 1.0) } else { (-0.5, size) };
        match self.outside {
            Outside::Zeros => at,
            Outside::Reflection if span > 0.0 && !(0.0..=size - 1.0).contains(&at) => {
                let folded = span - ((at - low).rem_euclid(2.0 * span) - span).abs();
                (low + folded).clamp(0.0, size - 1.0)
            }
            _ => at.clamp(0.0, size - 1.0),
        }
    }
}

fn grid_sample(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, grid, dims) = (call.input(0)?, call.input(1)?.to_f64s()?, call.output_dims(0)?);
    if x.is_empty() {
        return one(Array::zeros(x.dtype(), &dims)?);
    }
    let sampler = Sampler {
        interpolation: Interpolation::of(call)?,
        outside: Outside::of(call)?,
        aligns_corners: call.flag("align_corners"),
        sizes: &x.dims()[2..],
    };
    match sampler.interpolation {
        Interpolation::Nearest => one(picked(x, &grid, &sampler, &dims)?),
        _ => one(blended(x, &grid, &sampler, &dims)?),
    }
}

/// Moves elements without reading them, so every type stays exact.
fn picked(x: &Array, grid: &[f64], sampler: &Sampler<'_>, dims: &[usize]) -> Result<Array> {
    let (batch, channels, points) = (dims[0], dims[1], dims[2..].iter().product());
    let (mut sources, mut inside, mut taps) = (Vec::new(), Vec::new(), Vec::new());
    for point in grid.chunks_exact(sampler.sizes.len()) {
        sampler.taps(point, &mut taps);
        sources.push(taps.first().map_or(0, |&(at, _)| at as i64));
        inside.push(!taps.is_empty());
    }
    let planes = x.reshaped(&[batch, channels, sampler.sizes.iter().product()])?;
    let sources =
        Array::from_vec(&[batch, 1, points], sources)?.broadcast_to(&[batch, channels, points])?;
    let picked = apply(Op::GatherElements, &attributes!(axis = 2_i64), [planes, sources])?;
    let (inside, zero) =
        (Array::from_vec(&[batch, 1, points], inside)?, Array::zeros(x.dtype(), &[])?);
    apply(Op::Where, &attributes!(), [inside, picked, zero])?.reshaped(dims)
}

fn blended(x: &Array, grid: &[f64], sampler: &Sampler<'_>, dims: &[usize]) -> Result<Array> {
    let (channels, points) = (dims[1], dims[2..].iter().product::<usize>());
    let (plane, lanes) = (sampler.sizes.iter().product::<usize>(), lanes(x.dtype()));
    let (values, mut taps) = (to_lanes(x)?, Vec::new());
    let mut output = filled(0.0, &[dims[0], channels, points, lanes])?;
    for (index, point) in grid.chunks_exact(sampler.sizes.len()).enumerate() {
        sampler.taps(point, &mut taps);
        let item = index / points;
        for channel in item * channels..(item + 1) * channels {
            let sums = &mut output[(channel * points + index % points) * lanes..][..lanes];
            for &(at, weight) in &taps {
                let element = &values[(channel * plane + at) * lanes..];
                sums.iter_mut().zip(element).for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }
    from_lanes(x.dtype(), dims, output, f64::trunc)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn grid_sample() {
        check(&[
            "GridSample(float[1, 1, 2] {2, 4}, float[1, 3, 1] {-1, 0, inf}) = float[1, 1, 3] {1, 3, 0}",
            "GridSample<padding_mode = border>(int32[1, 1, 2] {2, 5}, float[1, 2, 1] {-9, 0}) = int32[1, 1, 2] {2, 3}",
            "GridSample<padding_mode = reflection, align_corners = 1>(float[1, 1, 2] {0, 4}, float[1, 1, 1] {-3.5}) = float[1, 1, 1] {3}",
            "GridSample<mode = cubic, padding_mode = border>(float[1, 1, 1] {8}, float[1, 1, 1] {0.5}) = float[1, 1, 1] {8}",
            "GridSample<mode = nearest>(string[1, 1, 2, 2] {a, b, c, d}, float[1, 1, 1, 2] {0.5, -0.5}) = string[1, 1, 1, 1] {b}",
            "GridSample(float[n, c, h, w], float[?, 5, 6, 2]) = float[n, c, 5, 6]",
            "GridSample(float[n, c, h, w], float[n, 5, 6, 3]) ! the grid must have the shape",
            "GridSample<mode = bilinear>(float[...], float[...]) ! the choices are",
        ]);
    }

    #[test]
    fn affine_grid() {
        check(&[
            "AffineGrid(float[1, 2, 3] {2, 0, 10, 0, 1, 20}, int64[4] {1, 1, 1, 2}) = float[1, 1, 2, 2] {9, 20, 11, 20}",
            "AffineGrid<align_corners = 1>(float16[1, 2, 3] {1, 0, 0, 0, 1, 0}, int64[4] {1, 1, 2, 2}) = float16[1, 2, 2, 2] {-1, -1, 1, -1, -1, 1, 1, 1}",
            "AffineGrid(float[n, 3, 4], int64[5] {n, c, 2, h, w}) = float[n, 2, h, w, 3]",
            "AffineGrid(float[n, 3, 4], int64[4]) ! `theta` must have the shape",
        ]);
    }
}
