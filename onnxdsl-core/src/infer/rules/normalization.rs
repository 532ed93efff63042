//! Normalisation. Each result has the shape of the first input.

use super::expected::{expect_broadcast, expect_channels, expect_shape, positive, share};
use super::softmax::{along_axes, along_axis};
use crate::array::MAX_RANK;
use crate::infer::{Rule, Site};
use crate::{DataType, Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::BatchNormalization, batch),
    (Op::GroupNormalization, group),
    (Op::InstanceNormalization, instance),
    (Op::LayerNormalization, layer),
    (Op::LpNormalization, lp),
    (Op::MeanVarianceNormalization, |site| along_axes(site, site.ints("axes")?)),
    (Op::RMSNormalization, layer),
];

pub(super) fn layer(site: &mut Site<'_>) -> Result<()> {
    let (shape, stash) = (site.shape(0), stash_type(site)?);
    let axis = site.axis(shape.rank().unwrap_or(MAX_RANK))?;
    let mut statistics = Shape::UNKNOWN;
    if let Some(dims) = shape.dims() {
        expect_broadcast(site, 1, shape)?;
        expect_broadcast(site, 2, shape)?;
        let ones = dims[axis..].iter().map(|_| Dim::Fixed(1));
        statistics = dims[..axis].iter().cloned().chain(ones).collect();
    }
    site.set_shape(0, shape);
    site.set_tensor(1, stash, &statistics);
    site.set_tensor(2, stash, statistics);
    Ok(())
}

fn batch(site: &mut Site<'_>) -> Result<()> {
    ensure!(
        site.output_count == 1 || site.flag("training_mode"),
        "the running mean and variance are only given with `training_mode`"
    );
    let channels = match site.shape(0).rank() {
        Some(1) => Dim::Fixed(1),
        _ => expect_channels(site)?,
    };
    let channels = per_channel(site, channels)?;
    site.set_shape(1, [channels.clone()]);
    site.set_shape(2, [channels]);
    Ok(())
}

fn instance(site: &mut Site<'_>) -> Result<()> {
    per_channel(site, expect_channels(site)?).map(drop)
}

fn group(site: &mut Site<'_>) -> Result<()> {
    stash_type(site)?;
    let channels = per_channel(site, expect_channels(site)?)?;
    share(&channels, positive(site, "num_groups")?, "groups").map(drop)
}

/// For an operator whose other inputs hold one number for each channel. Gives how many there are.
fn per_channel(site: &mut Site<'_>, mut channels: Dim) -> Result<Dim> {
    for position in 1..site.inputs().count() {
        [channels] = expect_shape(site, position, [&channels])?;
    }
    site.set_shape(0, site.shape(0));
    Ok(channels)
}

fn lp(site: &mut Site<'_>) -> Result<()> {
    let p = site.int("p")?;
    ensure!(p == 1 || p == 2, "attribute `p` must be 1 or 2, but is {p}");
    along_axis(site)
}

fn stash_type(site: &Site<'_>) -> Result<DataType> {
    Ok(precision(site, "stash_type")?.unwrap_or(DataType::F32))
}

/// An attribute that names the type of a part of the computation.
pub(super) fn precision(site: &Site<'_>, name: &str) -> Result<Option<DataType>> {
    use DataType::{BF16, F16, F32, F64};
    let dtype = site.optional_dtype(name)?;
    ensure!(
        matches!(dtype, None | Some(F16 | BF16 | F32 | F64)),
        "attribute `{name}` must be float, double, float16 or bfloat16"
    );
    Ok(dtype)
}
