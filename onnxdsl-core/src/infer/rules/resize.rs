//! Resize, and the reading of its attributes and sizes that its kernel shares.

use super::spatial::expect_shape;
use crate::array::{MAX_RANK, resolve_axes};
use crate::infer::{Fact, Rule, Site};
use crate::ir::Operation;
use crate::{Dim, Dims, Op, Result, Shape, bail, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Resize, resize)];

/// onnxruntime takes a position this close to halfway between two elements for a tie.
const NEAR_A_TIE: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
pub enum Interpolation {
    Nearest,
    Linear,
    Cubic,
}

impl Interpolation {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        operation.choice(
            "mode",
            &[("nearest", Self::Nearest), ("linear", Self::Linear), ("cubic", Self::Cubic)],
        )
    }
}

/// How a position of the output maps to one of the input.
#[derive(Clone, Copy, PartialEq)]
pub enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    Crop,
    /// Retired in opset 13, but onnxruntime still runs it.
    TfHalfPixel,
}

/// Resize's string attributes.
pub struct ResizeModes {
    pub interpolation: Interpolation,
    pub coordinates: Coordinates,
    /// Picks the nearest position.
    pub round: fn(f64) -> f64,
    /// Picks one of two scales, where all axes must share one.
    common_scale: Option<fn(f64, f64) -> f64>,
}

impl ResizeModes {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        Ok(Self {
            interpolation: Interpolation::of(operation)?,
            coordinates: operation.choice(
                "coordinate_transformation_mode",
                &[
                    ("half_pixel", Coordinates::HalfPixel),
                    ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
                    ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
                    ("align_corners", Coordinates::AlignCorners),
                    ("asymmetric", Coordinates::Asymmetric),
                    ("tf_crop_and_resize", Coordinates::Crop),
                    ("tf_half_pixel_for_nn", Coordinates::TfHalfPixel),
                ],
            )?,
            round: operation.choice::<fn(f64) -> f64>(
                "nearest_mode",
                &[
                    ("round_prefer_floor", |x| (x - 0.5 - NEAR_A_TIE).ceil()),
                    ("round_prefer_ceil", |x| (x + 0.5 + NEAR_A_TIE).floor()),
                    ("floor", f64::floor),
                    ("ceil", f64::ceil),
                ],
            )?,
            common_scale: operation.choice::<Option<fn(f64, f64) -> f64>>(
                "keep_aspect_ratio_policy",
                &[
                    ("stretch", None),
                    ("not_larger", Some(f64::min)),
                    ("not_smaller", Some(f64::max)),
                ],
            )?,
        })
    }

    /// The scale that keeps the aspect ratio, if it must be kept, for pairs of an old and a
    /// requested size.
    pub fn common_scale(&self, sizes: impl Iterator<Item = (i64, i64)>) -> Option<f64> {
        sizes.map(|(old, new)| new as f64 / old as f64).reduce(self.common_scale?)
    }
}

/// The axes that the lists of Resize and CenterCropPad speak of, in their order.
pub fn resized_axes(operation: &Operation<'_>, rank: usize) -> Result<Dims> {
    operation.optional_ints("axes").map_or(Ok((0..rank).collect()), |axes| resolve_axes(axes, rank))
}

fn resize(site: &mut Site<'_>) -> Result<()> {
    let modes = ResizeModes::of(site)?;
    // Until opset 13, an empty tensor stood for an omitted one.
    let given = |position| {
        site.optional_input(position).filter(|fact| fact.shape().element_count() != Dim::Fixed(0))
    };
    let is_filled = |fact: &Fact| fact.shape().element_count().is_at_least(1);
    let (scales, sizes) = match (given(2), given(3)) {
        (None, None) => bail!("it needs either `scales` or `sizes`"),
        (Some(scales), Some(sizes)) => match (is_filled(scales), is_filled(sizes)) {
            (true, true) => bail!("`scales` and `sizes` exclude each other"),
            (true, false) => (Some(scales), None),
            (false, true) => (None, Some(sizes)),
            (false, false) => (None, None),
        },
        pair => pair,
    };
    let listed = || {
        let list = scales.or(sizes).filter(|_| site.optional_ints("axes").is_none())?;
        Some(usize::try_from(list.shape().dim(0).fixed()?).ok()?.min(MAX_RANK + 1))
    };
    let Some(rank) = site.shape(0).rank().or_else(listed) else { return Ok(()) };
    let axes = resized_axes(site, rank)?;
    let old: Vec<Dim> = axes.iter().map(|&axis| site.shape(0).dim(axis as i64)).collect();
    if modes.coordinates == Coordinates::Crop {
        ensure!(given(1).is_some(), "tf_crop_and_resize needs `roi`");
        expect_shape("`roi`", site.shape(1), Shape::fixed(&[2 * axes.len()]))?;
    }
    let new = match (scales, sizes) {
        (Some(scales), _) => scaled(&old, scales)?,
        (_, Some(sizes)) => requested(&old, sizes, &modes)?,
        _ => None,
    };
    let mut dims: Vec<Dim> = (0..rank as i64).map(|axis| site.shape(0).dim(axis)).collect();
    for (k, &axis) in axes.iter().enumerate() {
        let size = new.as_ref().map_or(Dim::Unknown, |new| new[k].clone());
        ensure!(
            old[k] != Dim::Fixed(0) || !size.is_at_least(1),
            "the empty axis {axis} cannot grow"
        );
        dims[axis] = size;
    }
    site.set_shape(0, dims);
    Ok(())
}

/// The standard's text also multiplies by the extent of `roi`, but neither its shape inference nor
/// onnxruntime does.
fn scaled(old: &[Dim], scales: &Fact) -> Result<Option<Vec<Dim>>> {
    expect_shape("`scales`", scales.shape(), Shape::fixed(&[old.len()]))?;
    let Some(scales) = scales.constant() else { return Ok(None) };
    let size = |(old, &scale): (&Dim, &f32)| {
        ensure!(
            scale > 0.0 && scale.is_finite(),
            "a scale must be positive and finite, not {scale}"
        );
        let inverse = f64::from(scale).recip();
        Ok(match old.fixed() {
            _ if scale.fract() == 0.0 => old * scale as i64,
            Some(old) => Dim::Fixed((old as f32 * scale) as i64),
            None if inverse.fract() == 0.0 => old.floor_div(inverse as i64),
            None => Dim::Unknown,
        })
    };
    old.iter().zip(&*scales.values::<f32>()?).map(size).collect::<Result<_>>().map(Some)
}

fn requested(old: &[Dim], sizes: &Fact, modes: &ResizeModes) -> Result<Option<Vec<Dim>>> {
    expect_shape("`sizes`", sizes.shape(), Shape::fixed(&[old.len()]))?;
    let Some(sizes) = sizes.sizes() else { return Ok(None) };
    ensure!(sizes.iter().filter_map(Dim::fixed).all(|size| size >= 0), "a size is negative");
    if modes.common_scale.is_none() {
        return Ok(Some(sizes.into_vec()));
    }
    let pairs: Option<Vec<_>> =
        old.iter().zip(&sizes).map(|(old, new)| old.fixed().zip(new.fixed())).collect();
    Ok(pairs.and_then(|pairs| {
        let scale = modes.common_scale(pairs.iter().copied())?;
        let new = |old: i64| Dim::Fixed((scale as f32 * old as f32).round() as i64);
        Some(pairs.iter().map(|&(old, _)| new(old)).collect())
    }))
}

/// The axes whose new size ONNX's own shape inference gets wrong. It multiplies in `f64`, where
/// onnxruntime's kernel and the rule here use `f32`: 10 times 0.7 is 6 there, and 7 here.
pub fn misjudged_axes(operation: &Operation<'_>, input: &Shape, scales: &Fact) -> Option<Dims> {
    let (dims, scales) = (input.dims()?, scales.constant()?.values::<f32>().ok()?);
    let is_misjudged = |&(axis, scale): &(usize, f32)| {
        dims[axis].fixed().is_some_and(|old| {
            scale.fract() != 0.0
                && (old as f32 * scale) as i64 != (old as f64 * f64::from(scale)) as i64
        })
    };
    let scaled = resized_axes(operation, dims.len()).ok()?.into_iter().zip(scales.iter().copied());
    let axes: Dims = scaled.filter(is_misjudged).map(|(axis, _)| axis).collect();
    (!axes.is_empty()).then_some(axes)
}
