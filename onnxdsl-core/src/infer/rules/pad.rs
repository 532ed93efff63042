//! Adding and removing elements at the ends of axes.

use super::expected::{expect_scalars, expect_vector};
use super::layout::{all_fixed, list, requested_shape};
use super::resize::resized_axes;
use crate::array::resolve_axes;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::CenterCropPad, center_crop_pad), (Op::Pad, pad)];

fn pad(site: &mut Site<'_>) -> Result<()> {
    site.choice("mode", &[("constant", ()), ("reflect", ()), ("edge", ()), ("wrap", ())])?;
    expect_scalars(site, &[2])?;
    expect_vector(site.shape(1), "pads")?;
    let Some(mut dims) = site.shape(0).dims().map(Sizes::from) else { return Ok(()) };
    let axes = match site.optional_input(3) {
        None => (0..dims.len()).collect(),
        Some(axes) if let Some(axes) = list(axes, "axes")?.and_then(|axes| all_fixed(&axes)) => {
            resolve_axes(&axes, dims.len())?
        }
        Some(_) => {
            site.set_shape(0, Shape::of_rank(dims.len()));
            return Ok(());
        }
    };
    let (needed, given) = (2 * axes.len(), site.shape(1).dim(0));
    ensure!(
        given.fixed().is_none_or(|given| given == needed as i64),
        "`pads` must hold {needed} numbers, two for each axis, but holds {given}"
    );
    let pads = site.input(1).sizes().unwrap_or_else(|| Sizes::from_elem(Dim::Unknown, needed));
    for (k, &axis) in axes.iter().enumerate() {
        let size = &dims[axis] + &pads[k] + &pads[k + axes.len()];
        ensure!(
            !matches!(size, Dim::Fixed(..0)),
            "`pads` removes more than the {} elements of axis {axis}",
            dims[axis]
        );
        dims[axis] = size;
    }
    site.set_shape(0, dims);
    Ok(())
}

fn center_crop_pad(site: &mut Site<'_>) -> Result<()> {
    let (input, wanted) = (site.shape(0), requested_shape(site.input(1))?);
    let Some(mut dims) = input.dims().map(Sizes::from) else { return Ok(()) };
    let axes = resized_axes(site, dims.len())?;
    ensure!(
        wanted.rank().is_none_or(|count| count == axes.len()),
        "`shape` is {wanted}, but needs a size for each of the axes {axes:?} of {input}"
    );
    for (k, axis) in (0..).zip(axes) {
        dims[axis] = wanted.dim(k);
    }
    site.set_shape(0, dims);
    Ok(())
}
