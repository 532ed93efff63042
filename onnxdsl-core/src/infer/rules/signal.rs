//! Fourier transforms, their windows, and the mel scale.

use super::expected::{expect_scalars, name};
use crate::array::resolve_axis;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Dim, Op, Result, Shape, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::BlackmanWindow, window),
    (Op::DFT, dft),
    (Op::HammingWindow, window),
    (Op::HannWindow, window),
    (Op::MelWeightMatrix, mel_weight_matrix),
    (Op::STFT, stft),
];

/// The element of a scalar input, which must be `least` or more.
fn scalar(site: &Site<'_>, position: usize, least: i64) -> Result<Dim> {
    expect_scalars(site, &[position])?;
    at_least(site.input(position).only_size(), least, name(site, position))
}

fn at_least(size: Dim, least: i64, name: &str) -> Result<Dim> {
    let fits = size.fixed().is_none_or(|size| size >= least);
    ensure!(fits, "`{name}` is {size}, but must be at least {least}");
    Ok(size)
}

/// The frequencies of a real signal that do not mirror others.
fn one_side(length: &Dim) -> Dim {
    length.floor_div(2) + 1
}

/// Checks the last axis, which holds a real number or the two parts of a complex one.
fn check_parts(signal: &Shape, is_onesided: bool, is_inverse: bool) -> Result<()> {
    let (allowed, wanted): (&[i64], _) = match (is_onesided, is_inverse) {
        (false, _) => (&[1, 2], "1 for real or 2 for complex numbers"),
        (true, false) => (&[1], "1, since `onesided` needs real numbers"),
        (true, true) => (&[2], "2, since the `onesided` inverse needs complex numbers"),
    };
    let fits = signal.dim(-1).fixed().is_none_or(|parts| allowed.contains(&parts));
    ensure!(fits, "the shape {signal} must end in {wanted}");
    Ok(())
}

fn dft(site: &mut Site<'_>) -> Result<()> {
    let (input, is_onesided, is_inverse) =
        (site.shape(0), site.flag("onesided"), site.flag("inverse"));
    check_parts(input, is_onesided, is_inverse)?;
    let length = site.optional_input(1).map(|_| scalar(site, 1, 1)).transpose()?;
    let axis = site.optional_input(2).map_or(Ok(Dim::Fixed(-2)), |_| scalar(site, 2, i64::MIN))?;
    let Some(mut dims) = input.dims().map(Sizes::from) else { return Ok(()) };
    ensure!(dims.len() >= 2, "it needs two axes, not the shape {input}");
    let last = dims.len() - 1;
    if let Some(axis) = axis.fixed() {
        let axis = resolve_axis(axis, dims.len())?;
        ensure!(axis != last, "the last axis holds the parts of numbers, and cannot be `axis`");
        let implied =
            if is_onesided && is_inverse { (&dims[axis] - 1) * 2 } else { dims[axis].clone() };
        let length = at_least(length.unwrap_or(implied), 1, "dft_length")?;
        dims[axis] = if is_onesided && !is_inverse { one_side(&length) } else { length };
    } else if is_onesided || length.is_some() {
        dims.fill(Dim::Unknown);
    }
    dims[last] = Dim::Fixed(if is_onesided && is_inverse { 1 } else { 2 });
    site.set_shape(0, dims);
    Ok(())
}

fn stft(site: &mut Site<'_>) -> Result<()> {
    let (signal, window, is_onesided) = (site.shape(0), site.shape(2), site.flag("onesided"));
    // PyTorch leaves out the last axis of a real signal, and onnxruntime accepts that.
    if signal.rank() != Some(2) {
        let fits = signal.rank().is_none_or(|rank| rank == 3);
        ensure!(fits, "it needs two or three axes, not the shape {signal}");
        check_parts(signal, is_onesided, false)?;
    }
    let (samples, step, given) = (signal.dim(1), scalar(site, 1, 1)?, scalar(site, 3, 1)?);
    let length = if site.inputs().count() == 2 {
        samples.clone()
    } else {
        let mismatch =
            |_| error!("`window` has the shape {window}, but a frame has {given} samples");
        window.unify(&[given.clone()].into()).map_err(mismatch)?.dim(0)
    };
    let length = at_least(length, 1, "frame_length")?;
    let spare = &samples - &length;
    ensure!(
        !matches!(spare, Dim::Fixed(..0)),
        "a frame has {length} samples, but the signal {samples}"
    );
    let frames = step.fixed().map_or(Dim::Unknown, |step| spare.floor_div(step) + 1);
    let bins = if is_onesided { one_side(&length) } else { length };
    site.set_shape(0, [signal.dim(0), frames, bins, Dim::Fixed(2)]);
    Ok(())
}

fn window(site: &mut Site<'_>) -> Result<()> {
    site.set_tensor(0, site.dtype("output_datatype")?, [scalar(site, 0, 0)?]);
    Ok(())
}

fn mel_weight_matrix(site: &mut Site<'_>) -> Result<()> {
    let (bands, length) = (scalar(site, 0, 0)?, scalar(site, 1, 1)?);
    scalar(site, 2, 1)?;
    expect_scalars(site, &[3, 4])?;
    site.set_tensor(0, site.dtype("output_datatype")?, [one_side(&length), bands]);
    Ok(())
}
