//! Resize, one axis after another.

mod axis;

use onnxdsl_core::infer::{Interpolation, ResizeModes};
use onnxdsl_core::{Array, DataType, Op, Result, attributes};

use super::interpolation::{cubic, from_lanes, lanes, to_lanes, triangle};
use super::spatial::{apply, filled};
use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use axis::ResizedAxis;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Resize, |call| unless_empty(call, resize))];

fn resize(call: &mut Call<'_>) -> Result<Outputs> {
    let modes = ResizeModes::of(call)?;
    let (x, axes) = (call.input(0)?, ResizedAxis::all(call, &modes)?);
    let mut result = match modes.interpolation {
        Interpolation::Nearest => {
            axes.iter().try_fold(x.clone(), |x, axis| nearest(x, axis, modes.round))?
        }
        interpolation => interpolated(x, &axes, &Filter::of(call, interpolation)?)?,
    };
    for axis in &axes {
        result = extrapolated(result, axis, call.float("extrapolation_value")?)?;
    }
    one(result)
}

fn nearest(x: Array, axis: &ResizedAxis, round: fn(f64) -> f64) -> Result<Array> {
    let mut sources = filled(0_i64, &[axis.new])?;
    for (position, source) in sources.iter_mut().enumerate() {
        *source = (round(axis.rounded_source(position).unwrap_or(0.0)) as i64)
            .clamp(0, axis.old as i64 - 1);
    }
    apply(Op::Gather, &attributes!(axis = axis.axis as i64), [x, Array::vector(sources)])
}

/// Overwrites the positions that lie outside the input.
fn extrapolated(x: Array, axis: &ResizedAxis, value: f32) -> Result<Array> {
    let inside: Vec<bool> = (0..axis.new).map(|position| axis.source(position).is_some()).collect();
    if !inside.contains(&false) {
        return Ok(x);
    }
    let value = match x.dtype() {
        DataType::String => Array::zeros(DataType::String, &[])?,
        dtype => from_lanes(dtype, &[], [value.into(), 0.0][..lanes(dtype)].to_vec(), f64::trunc)?,
    };
    let mut dims = vec![1; x.rank()];
    dims[axis.axis] = axis.new;
    apply(Op::Where, &attributes!(), [Array::from_vec(&dims, inside)?, x, value])
}

struct Filter {
    /// `None` for a linear filter.
    cubic_coefficient: Option<f64>,
    antialias: bool,
    excludes_outside: bool,
}

impl Filter {
    fn of(call: &Call<'_>, interpolation: Interpolation) -> Result<Self> {
        let coefficient = f64::from(call.float("cubic_coeff_a")?);
        Ok(Self {
            cubic_coefficient: (interpolation == Interpolation::Cubic).then_some(coefficient),
            antialias: call.flag("antialias"),
            excludes_outside: call.flag("exclude_outside"),
        })
    }

    /// The input's positions that make up one of the output, and their weights, which sum to one.
    fn taps(&self, axis: &ResizedAxis, position: usize) -> Vec<(usize, f64)> {
        let Some(centre) = axis.source(position) else { return Vec::new() };
        let squeeze = if self.antialias { axis.scale().min(1.0) } else { 1.0 };
        let reach = if self.cubic_coefficient.is_some() { 2.0 } else { 1.0 } / squeeze;
        let tap = |at: i64| {
            let (distance, inside) =
                ((at as f64 - centre) * squeeze, at.clamp(0, axis.old as i64 - 1));
            let weight =
                self.cubic_coefficient.map_or_else(|| triangle(distance), |a| cubic(distance, a));
            (weight != 0.0 && (at == inside || !self.excludes_outside))
                .then_some((inside as usize, weight))
        };
        let mut taps: Vec<_> =
            ((centre - reach).ceil() as i64..=(centre + reach) as i64).filter_map(tap).collect();
        let total: f64 = taps.iter().map(|(_, weight)| weight).sum();
        taps.iter_mut().for_each(|(_, weight)| *weight /= total);
        taps
    }
}

fn interpolated(x: &Array, axes: &[ResizedAxis], filter: &Filter) -> Result<Array> {
    let (mut values, mut dims) = (to_lanes(x)?, x.dims().to_vec());
    for axis in axes {
        let inner = dims[axis.axis + 1..].iter().product::<usize>() * lanes(x.dtype());
        let mut resized = filled(0.0, &[values.len() / (axis.old * inner), axis.new, inner])?;
        let mut taps = filled(Vec::new(), &[axis.new])?;
        taps.iter_mut()
            .enumerate()
            .for_each(|(position, taps)| *taps = filter.taps(axis, position));
        for (old, new) in
            values.chunks_exact(axis.old * inner).zip(resized.chunks_exact_mut(axis.new * inner))
        {
            for (sums, taps) in new.chunks_exact_mut(inner).zip(&taps) {
                for &(at, weight) in taps {
                    sums.iter_mut()
                        .zip(&old[at * inner..])
                        .for_each(|(sum, value)| *sum += weight * value);
                }
            }
        }
        (values, dims[axis.axis]) = (resized, axis.new);
    }
    from_lanes(x.dtype(), &dims, values, f64::round_ties_even)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn values() {
        check(&[
            "Resize(string[2] {a, b}, _, float[1] {2}) = string[4] {a, a, b, b}",
            "Resize(int64[2] {MIN, MAX}, _, _, int64[1] {1}) = int64[1] {MIN}",
            "Resize<nearest_mode = round_prefer_ceil>(int8[2] {1, 2}, _, float[0] {}, int64[1] {1}) = int8[1] {2}",
            "Resize<mode = linear>(float[2] {0, 4}, _, float[1] {2}) = float[4] {0, 1, 3, 4}",
            "Resize<mode = linear, coordinate_transformation_mode = align_corners>(float[2] {0, inf}, _, _, int64[1] {3}) = float[3] {0, inf, inf}",
            "Resize<mode = linear, antialias = 1>(float[4] {8, 0, 0, 16}, _, float[1] {0.5}) = float[2] {4, 8}",
            "Resize<mode = cubic>(uint8[2] {0, 255}, _, float[1] {2}) = uint8[4] {0, 58, 197, 255}",
            "Resize<mode = linear, coordinate_transformation_mode = tf_crop_and_resize, extrapolation_value = 9>(float[2] {0, 4}, float[2] {0.5, 1.5}, _, int64[1] {3}) = float[3] {2, 4, 9}",
            "Resize<mode = linear>(string[1] {a}, _, float[1] {2}) ! only be sampled in the mode nearest",
        ]);
    }

    #[test]
    fn shapes() {
        check(&[
            "Resize(float[n, h, 2*w], _, float[3] {1, 2, 0.5}) = float[n, 2*h, w]",
            "Resize<axes = [-1]>(float[n, h], _, _, int64[1] {w}) = float[n, w]",
            "Resize<keep_aspect_ratio_policy = not_larger>(float[4, 5], _, _, int64[2] {2, 9}) = float[2, 3]",
            "Resize(float[2]) ! either `scales` or `sizes`",
            "Resize(float[2], _, float[1], int64[1]) ! exclude each other",
            "Resize(float[2], _, float[1] {NaN}) ! positive and finite",
            "Resize(float[0], _, _, int64[1] {2}) ! cannot grow",
            "Resize(float[1] {1}, _, float[1] {1e30}) ! too",
        ]);
    }
}
