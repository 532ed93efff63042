//! The experimental operators of old files.

use super::{ANY, like_standard};
use crate::infer::rules::arithmetic::same_shape;
use crate::infer::rules::expected::{expect_rank, expect_shape};
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, bail, ensure};

pub(crate) const RULES: &[(Op, Rule)] = &[
    (Op::Affine, same_shape),
    (Op::Crop, crop),
    (Op::DynamicSlice, |site| like_standard(site, Op::Slice)),
    (Op::ImageScaler, image_scaler),
    (Op::ParametricSoftplus, scaled_function),
    (Op::Scale, same_shape),
    (Op::ScaledTanh, scaled_function),
];

fn scaled_function(site: &mut Site<'_>) -> Result<()> {
    site.float("alpha").and(site.float("beta"))?;
    same_shape(site)
}

fn image_scaler(site: &mut Site<'_>) -> Result<()> {
    let channels = site.optional_floats("bias").filter(|bias| !bias.is_empty());
    let channels = channels.map_or(Dim::Unknown, |bias| Dim::Fixed(bias.len() as i64));
    expect_shape(site, 0, [ANY, &channels, ANY, ANY])?;
    same_shape(site)
}

fn crop(site: &mut Site<'_>) -> Result<()> {
    let [batch, channels, height, width] = expect_rank(site, 0)?;
    let (border, scale) = (site.ints("border")?, site.optional_ints("scale").unwrap_or_default());
    let is_size = |size: &i64| (0..=i32::MAX.into()).contains(size);
    ensure!(border.iter().chain(scale).all(is_size), "`border` and `scale` must hold sizes");
    let &[left, top, right, bottom] = border else { bail!("`border` must hold four sizes") };
    let sizes = match *scale {
        [] => [&height - (top + bottom), &width - (left + right)],
        [rows, columns] => {
            let fits = |size: &Dim, end: i64| size.fixed().is_none_or(|size| end <= size);
            ensure!(
                fits(&height, top + rows) && fits(&width, left + columns),
                "`scale` passes the image's edge"
            );
            [rows.into(), columns.into()]
        }
        _ => bail!("`scale` must hold a height and a width"),
    };
    let [height, width] = sizes;
    site.set_shape(0, [batch, channels, height, width]);
    Ok(())
}
