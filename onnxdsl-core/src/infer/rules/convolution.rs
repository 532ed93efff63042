//! Convolutions, and Col2Im.

use super::expected::may_be_single;
use super::spatial::{expect_shape, expect_single, of_rank, slid};
use crate::infer::{Rule, Site, Slide};
use crate::types::Sizes;
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Col2Im, col2im),
    (Op::Conv, |site| convolve(site, 1, Some(2)).map(drop)),
    (Op::ConvInteger, conv_integer),
    (Op::ConvTranspose, conv_transpose),
    (Op::DeformConv, deform_conv),
    (Op::QLinearConv, qlinear_conv),
];

/// The sizes of a convolution's input and weights, and how its window moves.
struct Operands {
    input: Sizes,
    weights: Sizes,
    slides: Vec<Slide>,
}

impl Operands {
    /// `None` if nothing tells the rank.
    fn of(site: &Site<'_>, weights: usize) -> Result<Option<Self>> {
        let (input, weights) = (site.shape(0), site.shape(weights));
        let declared = || Some(site.optional_ints("kernel_shape")?.len() + 2);
        let Some(rank) = input.rank().or(weights.rank()).or_else(declared) else { return Ok(None) };
        ensure!(rank >= 3, "it needs a batch axis, a channel axis and at least one spatial axis");
        let (input, weights) =
            (of_rank("the input", input, rank)?, of_rank("the weights", weights, rank)?);
        Ok(Some(Self { slides: Slide::all(site, &weights[2..])?, input, weights }))
    }
}

/// The attribute `name`, which must divide `channels`.
fn group_count(site: &Site<'_>, name: &str, channels: &Dim) -> Result<i64> {
    let groups = site.int(name)?;
    ensure!(groups > 0, "`{name}` must be positive, not {groups}");
    let divides = channels.fixed().is_none_or(|channels| channels % groups == 0);
    ensure!(divides, "{channels} channels cannot be split into {groups} groups");
    Ok(groups)
}

fn expect_channels(found: &Dim, expected: &Dim) -> Result<()> {
    let agree = found.unify(expected).is_ok();
    ensure!(
        agree,
        "the input has {found} channels, but the weights and `group` call for {expected}"
    );
    Ok(())
}

/// Sets the output's shape and returns it. The arguments are positions of inputs.
fn convolve(site: &mut Site<'_>, weights: usize, bias: Option<usize>) -> Result<Shape> {
    let Some(Operands { input, weights, slides }) = Operands::of(site, weights)? else {
        return Ok(Shape::UNKNOWN);
    };
    let mut filters = weights[0].clone();
    if let Some(bias) = bias {
        filters = expect_shape("the bias", site.shape(bias), [filters])?.dim(0);
    }
    expect_channels(&input[1], &(&weights[1] * group_count(site, "group", &filters)?))?;
    let shape = slid([input[0].clone(), filters], &slides, &input[2..], Slide::windows)?;
    site.set_shape(0, &shape);
    Ok(shape)
}

fn conv_transpose(site: &mut Site<'_>) -> Result<()> {
    let Some(Operands { input, weights, slides }) = Operands::of(site, 1)? else { return Ok(()) };
    expect_channels(&input[1], &weights[0])?;
    let filters = &weights[1] * group_count(site, "group", &weights[0])?;
    let filters = expect_shape("the bias", site.shape(2), [filters])?.dim(0);
    site.set_shape(
        0,
        slid([input[0].clone(), filters], &slides, &input[2..], Slide::transposed_size)?,
    );
    Ok(())
}

fn deform_conv(site: &mut Site<'_>) -> Result<()> {
    let output = convolve(site, 1, Some(3))?;
    let (Some(operands), Some(output)) = (Operands::of(site, 1)?, output.dims()) else {
        return Ok(());
    };
    let taps: Dim = operands.slides.iter().map(|slide| &slide.kernel).product();
    let taps = taps * group_count(site, "offset_group", &operands.input[1])?;
    let mut expected = Sizes::from(output);
    expected[1] = &taps * operands.slides.len() as i64;
    let offsets = expect_shape("the offsets", site.shape(2), expected)?;
    expected = offsets.dims().unwrap_or_default().into();
    expected[1] = taps;
    expect_shape("the mask", site.shape(4), &expected[..])?;
    expected[1] = output[1].clone();
    site.set_shape(0, expected);
    Ok(())
}

fn expect_per_filter(name: &str, shape: &Shape, filters: Dim) -> Result<()> {
    if may_be_single(shape) { Ok(()) } else { expect_shape(name, shape, [filters]).map(drop) }
}

fn conv_integer(site: &mut Site<'_>) -> Result<()> {
    let filters = convolve(site, 1, None)?.dim(1);
    expect_single(site, 2)?;
    expect_per_filter("`w_zero_point`", site.shape(3), filters)
}

fn qlinear_conv(site: &mut Site<'_>) -> Result<()> {
    let filters = convolve(site, 3, Some(8))?.dim(1);
    for position in [1, 2, 6, 7] {
        expect_single(site, position)?;
    }
    expect_per_filter("`w_scale`", site.shape(4), filters.clone())?;
    expect_per_filter("`w_zero_point`", site.shape(5), filters)
}

fn col2im(site: &mut Site<'_>) -> Result<()> {
    let input = of_rank("the input", site.shape(0), 3)?;
    let list = expect_shape("`image_shape`", site.shape(1), Shape::of_rank(1))?;
    let list = expect_shape("`block_shape`", site.shape(2), list)?;
    let (image, block) = (site.input(1).sizes(), site.input(2).sizes());
    let Some(rank) = image.as_ref().or(block.as_ref()).map(Sizes::len) else {
        ensure!(list.dim(0).fixed().is_none(), LimitExceeded, "the rank is too high");
        return Ok(());
    };
    let [image, block] =
        [image, block].map(|sizes| sizes.unwrap_or(Sizes::from_elem(Dim::Unknown, rank)));
    let taps: Dim = block.iter().product();
    let grid = slid([1.into(), 1.into()], &Slide::all(site, &block)?, &image, Slide::windows)?;
    let blocks = grid.element_count();
    ensure!(
        input[2].unify(&blocks).is_ok(),
        "the image has {blocks} blocks, but the input {}",
        input[2]
    );
    let channels = input[1].exact_div(&taps);
    ensure!(
        channels.fixed().is_some() || input[1].fixed().zip(taps.fixed()).is_none(),
        "the size {} is no multiple of a block's {taps} elements",
        input[1]
    );
    site.set_shape(0, [input[0].clone(), channels].into_iter().chain(image).collect::<Shape>());
    Ok(())
}
