//! Fourier transforms. A complex tensor has its real and imaginary parts on a last axis of size 2,
//! which no axis that the user names counts.

use onnxdsl_core::DataType::F64;
use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Array, Op, attributes, ensure, error};

use super::repeating::{each_axis, roll_along};
use super::{Term, require, require_at_least, term};
use crate::trace::apply_one;
use crate::{Axes, Result};

/// The named axes of a tensor that has its parts on a last axis, counted from the front.
fn signal_axes(z: &Term, axes: &dyn Axes) -> Result<Vec<i64>> {
    let rank = z.rank()?.saturating_sub(1);
    let Some(listed) = axes.listed() else { return Ok((0..rank as i64).collect()) };
    listed.into_iter().map(|axis| Ok(resolve_axis(axis, rank)? as i64)).collect()
}

fn ensure_complex(z: &Term) -> Result<()> {
    let shape = z.handle()?.shape();
    let message =
        format_args!("complex numbers need a last axis of size 2, but the shape is {shape}");
    ensure!(z.rank()? > 0, "{message}");
    require(message, || z.size(-1).equal(2))
}

/// The factor that conjugates `z`.
fn conjugation(z: &Term) -> Term {
    Term::from(Array::vector([1.0, -1.0])).cast(z.dtype())
}

fn transform(z: Term, axis: i64, inverse: bool, onesided: bool) -> Result<Term> {
    // onnxruntime rounds the inverse transform's factor to `f32`.
    if inverse && z.dtype() == F64 {
        let forward = transform(&z * conjugation(&z), axis, false, false)?;
        return Ok(forward * (conjugation(&z) / z.size(axis).cast(F64)));
    }
    require_at_least("an empty signal has no Fourier transform", &z.size(axis), 1)?;
    let inputs = &mut [Some(z.finish()?), None, Some(axis.into())];
    let attributes = attributes![inverse = inverse, onesided = onesided];
    Ok(apply_one(Op::DFT, inputs, attributes).into())
}

fn along_each(z: Term, axes: Vec<i64>, inverse: bool) -> Result<Term> {
    axes.into_iter().try_fold(z, |z, axis| transform(z, axis, inverse, false))
}

pub(crate) fn fft(z: Term, axes: &dyn Axes, inverse: bool) -> Result<Term> {
    ensure_complex(&z)?;
    along_each(z.clone(), signal_axes(&z, axes)?, inverse)
}

/// The last of the axes, which is the one that is halved, and the others.
fn halved_and_others(z: &Term, axes: &dyn Axes) -> Result<(i64, Vec<i64>)> {
    let mut others = signal_axes(z, axes)?;
    Ok((others.pop().ok_or_else(|| error!("a real transform needs an axis"))?, others))
}

pub(crate) fn rfft(x: Term, axes: &dyn Axes) -> Result<Term> {
    let real = x.unsqueeze([-1]);
    let (halved, others) = halved_and_others(&real, axes)?;
    along_each(transform(real, halved, false, true)?, others, false)
}

/// The upper half of the spectrum is the conjugate of the lower one, mirrored.
pub(crate) fn irfft(z: Term, length: Term, axes: &dyn Axes) -> Result<Term> {
    ensure_complex(&z)?;
    let (halved, others) = halved_and_others(&z, axes)?;
    let mut z = along_each(z, others, true)?;
    let bins = length.count_up();
    let mirrored = &length - &bins;
    let mut picks = bins.min(&mirrored);
    if !(z.dim(halved) - length.value().floor_div(2)).is_at_least(1) {
        picks = picks.min(z.size(halved));
        z = Term::concat([z.clone(), z.shape_with(halved, 1)?.zeros(z.dtype())], halved);
    }
    let is_mirrored = mirrored.less(bins).unsqueeze(1..z.rank()? as i64 - halved);
    let signs = is_mirrored.select(conjugation(&z), 1.0);
    Ok(transform(z.gather(picks, halved) * signs, halved, true, false)?.gather(0, -1))
}

/// The frequencies of a transform of `length` samples, in `f64`.
pub(crate) fn frequencies(length: Term, spacing: Term, onesided: bool) -> Result<Term> {
    require_at_least("an empty signal has no frequencies", &length, 1)?;
    let half = &length / 2;
    let bins = match onesided {
        true => (half + 1).count_up(),
        false => term!(Range(&half, &half + &length, 1)) % &length - half,
    };
    Ok(bins.cast(F64) / (length.cast(F64) * spacing.cast(F64)))
}

/// Rolls each axis by half of its size, times `direction`.
pub(crate) fn shift(x: Term, axes: &dyn Axes, direction: i64) -> Result<Term> {
    let roll = |x: Term, axis| roll_along(x.clone(), x.size(axis) / (2 * direction), axis);
    Ok(each_axis(&x, axes)?.into_iter().fold(x, roll))
}
