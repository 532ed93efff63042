//! Operators on boxes in an image.

use super::spatial::{expect_shape, expect_single, of_rank};
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, bail, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::MaxRoiPool, max_roi_pool),
    (Op::NonMaxSuppression, non_max_suppression),
    (Op::RoiAlign, roi_align),
];

fn set_pooled_shape(site: &mut Site<'_>, regions: Dim, height: i64, width: i64) -> Result<()> {
    ensure!(
        height > 0 && width > 0,
        "the output's sizes must be positive, not {height} and {width}"
    );
    let channels = of_rank("the input", site.shape(0), 4)?.remove(1);
    site.set_shape(0, [regions, channels, height.into(), width.into()]);
    Ok(())
}

fn max_roi_pool(site: &mut Site<'_>) -> Result<()> {
    let &[height, width] = site.ints("pooled_shape")? else {
        bail!("`pooled_shape` must hold a height and a width");
    };
    let regions = expect_shape("`rois`", site.shape(1), [Dim::Unknown, 5.into()])?.dim(0);
    set_pooled_shape(site, regions, height, width)
}

fn roi_align(site: &mut Site<'_>) -> Result<()> {
    site.choice("mode", &[("avg", ()), ("max", ())])?;
    site.choice(
        "coordinate_transformation_mode",
        &[("half_pixel", ()), ("output_half_pixel", ())],
    )?;
    ensure!(site.int("sampling_ratio")? >= 0, "`sampling_ratio` must not be negative");
    let regions = expect_shape("`rois`", site.shape(1), [Dim::Unknown, 4.into()])?.dim(0);
    let regions = expect_shape("`batch_indices`", site.shape(2), [regions])?.dim(0);
    set_pooled_shape(site, regions, site.int("output_height")?, site.int("output_width")?)
}

fn non_max_suppression(site: &mut Site<'_>) -> Result<()> {
    let format = site.int("center_point_box")?;
    ensure!(matches!(format, 0 | 1), "`center_point_box` must be 0 or 1, not {format}");
    let boxes = expect_shape("`boxes`", site.shape(0), [Dim::Unknown, Dim::Unknown, 4.into()])?;
    expect_shape("`scores`", site.shape(1), [boxes.dim(0), Dim::Unknown, boxes.dim(1)])?;
    for position in 2..=4 {
        expect_single(site, position)?;
    }
    if let Some(threshold) = site.constant(3) {
        let threshold = threshold.item::<f32>()?;
        ensure!(
            (0.0..=1.0).contains(&threshold),
            "`iou_threshold` must be from 0 to 1, not {threshold}"
        );
    }
    site.set_shape(0, [Dim::Unknown, 3.into()]);
    Ok(())
}
