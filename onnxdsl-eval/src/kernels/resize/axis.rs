//! Where each position of a resized axis comes from.

use onnxdsl_core::infer::{Coordinates, ResizeModes, resized_axes};
use onnxdsl_core::{Arrange, Result};

use crate::call::Call;

pub(super) struct ResizedAxis {
    pub(super) axis: usize,
    pub(super) old: usize,
    pub(super) new: usize,
    /// A fraction, so that a position halfway between two elements comes out exactly.
    scale: (f64, f64),
    coordinates: Coordinates,
    roi: [f64; 2],
}

impl ResizedAxis {
    /// The axes that change. Those that shrink come first, so no step is larger than both ends.
    pub(super) fn all(call: &Call<'_>, modes: &ResizeModes) -> Result<Vec<Self>> {
        let (input, output) = (call.input(0)?.dims(), call.output_dims(0)?);
        let floats =
            |position| call.optional_input(position)?.map_or(Ok(Vec::new()), |list| list.to_f64s());
        let (roi, scales, axes) = (floats(1)?, floats(2)?, resized_axes(call, input.len())?);
        let sizes = call.optional_input_ints(3)?.unwrap_or_default();
        let pairs = || axes.iter().map(|&axis| input[axis] as i64).zip(sizes.iter().copied());
        let common = modes.common_scale(pairs()).and_then(|scale| {
            pairs().map(|(old, new)| (new as f64, old as f64)).find(|(new, old)| new / old == scale)
        });
        let coordinates = modes.coordinates;
        // onnxruntime copies a tensor that keeps its shape, whatever the scales.
        if input == &output[..] && coordinates != Coordinates::Crop {
            return Ok(Vec::new());
        }
        let resized = axes.iter().enumerate().map(|(k, &axis)| {
            let (old, new) = (input[axis], output[axis]);
            let scale = scales
                .get(k)
                .map(|&scale| (scale, 1.0))
                .or(common)
                .unwrap_or((new as f64, old as f64));
            let roi = if coordinates == Coordinates::Crop {
                [roi[k], roi[axes.len() + k]]
            } else {
                [0.0, 1.0]
            };
            Self { axis, old, new, scale, coordinates, roi }
        });
        let mut resized: Vec<Self> =
            resized.filter(|axis| axis.scale() != 1.0 || axis.roi != [0.0, 1.0]).collect();
        resized.arrange_by_key(|axis| axis.new > axis.old);
        Ok(resized)
    }

    pub(super) fn scale(&self) -> f64 {
        self.scale.0 / self.scale.1
    }

    /// [`source`](Self::source) as onnxruntime computes it. Its rounding in `f32` decides which
    /// element is the nearest.
    pub(super) fn rounded_source(&self, position: usize) -> Option<f64> {
        let (x, old, new) = (position as f32, self.old as f32, self.new as f32);
        let scale = self.scale() as f32;
        Some(f64::from(match self.coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.new == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => (x + 0.5) / scale - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let offset = old / 2.0 * (1.0 - new / (scale * old));
                (f64::from(offset) + (f64::from(x) + 0.5) / f64::from(scale) - 0.5) as f32
            }
            Coordinates::AlignCorners => x * (old - 1.0) / (new - 1.0),
            Coordinates::Asymmetric => x / scale,
            Coordinates::TfHalfPixel => (x + 0.5) / scale,
            Coordinates::Crop => return self.source(position),
        }))
    }

    /// The input's coordinate for a position of the output, or `None` where it is extrapolated.
    pub(super) fn source(&self, position: usize) -> Option<f64> {
        let (x, old, new) = (position as f64, self.old as f64, self.new as f64);
        let unscaled = |x: f64| x * self.scale.1 / self.scale.0;
        Some(match self.coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.new == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => unscaled(x + 0.5) - 0.5,
            Coordinates::HalfPixelSymmetric => old / 2.0 + unscaled(x + 0.5 - new / 2.0) - 0.5,
            Coordinates::AlignCorners => x * (old - 1.0) / (new - 1.0),
            Coordinates::Asymmetric => unscaled(x),
            Coordinates::TfHalfPixel => unscaled(x + 0.5),
            Coordinates::Crop => {
                let [start, end] = self.roi.map(|bound| bound * (old - 1.0));
                let source = match position + 1 == self.new {
                    true if self.new == 1 => (start + end) / 2.0,
                    // Rounding must not push the last position outside.
                    true => end,
                    false => start + x * (end - start) / (new - 1.0),
                };
                return (0.0..=old - 1.0).contains(&source).then_some(source);
            }
        })
    }
}
