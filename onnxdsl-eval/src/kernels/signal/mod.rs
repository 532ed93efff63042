//! Fourier transforms and the mel scale, computed in `f64`. The windows are expansions.

mod fourier;

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::element::Complex64;
use onnxdsl_core::{Array, Op, Result, ensure};

use super::spatial::filled;
use crate::call::{Call, Kernel, Outputs, one, rounded, unless_empty};
use crate::rows::swapped_axes;
use fourier::{Fourier, zeros};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::DFT, |call| unless_empty(call, dft)),
    (Op::MelWeightMatrix, |call| unless_empty(call, mel_weight_matrix)),
    (Op::STFT, |call| unless_empty(call, stft)),
];

/// The numbers of an array whose last axis holds their one or two parts.
fn numbers(array: &Array) -> Result<Vec<Complex64>> {
    let number = |parts: &[f64]| Complex64::new(parts[0], parts.get(1).copied().unwrap_or(0.0));
    Ok(array.to_f64s()?.chunks_exact(array.dims()[array.rank() - 1]).map(number).collect())
}

/// Writes the first `parts` parts of as many numbers as there is room for.
fn write(numbers: &[Complex64], parts: usize, out: &mut [f64]) {
    for (slot, number) in out.chunks_exact_mut(parts).zip(numbers) {
        slot.copy_from_slice(&[number.re, number.im][..parts]);
    }
}

fn dft(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, mut dims) = (call.input(0)?, call.output_dims(0)?);
    let (is_onesided, is_inverse) = (call.flag("onesided"), call.flag("inverse"));
    let axis = call.optional_input_ints(2)?.map_or(-2, |axis| axis[0]);
    let (axis, last) = (resolve_axis(axis, dims.len())?, dims.len() - 2);
    let (samples, kept, parts) = (input.dims()[axis], dims[axis], dims[last + 1]);
    let implied = if is_inverse { kept } else { samples };
    let len = call.optional_input_ints(1)?.map_or(implied, |length| length[0] as usize);
    dims.swap(axis, last);

    let signals = numbers(&swapped_axes(input, axis, last)?)?;
    let (mut fourier, mut values, mut output) =
        (Fourier::new(len)?, zeros(len)?, filled(0.0, &dims)?);
    let read = samples.min(len);
    for (lane, out) in output.chunks_exact_mut(kept * parts).enumerate() {
        values[..read].copy_from_slice(&signals[lane * samples..][..read]);
        values[read..].fill(Complex64::ZERO);
        if is_inverse && is_onesided {
            (len / 2 + 1..len).for_each(|k| values[k] = values[len - k].conj());
        }
        if is_inverse {
            // The inverse is the forward transform of the frequencies in the opposite order.
            values[1..].reverse();
            values.iter_mut().for_each(|value| *value /= len as f64);
        }
        fourier.transform(&mut values);
        write(&values, parts, out);
    }
    one(swapped_axes(&Array::from_f64s(input.dtype(), &dims, &output)?, axis, last)?)
}

fn stft(call: &mut Call<'_>) -> Result<Outputs> {
    let (signal, dims) = (call.input(0)?, call.output_dims(0)?);
    let signals = match *signal.dims() {
        [batch, samples] => numbers(&signal.reshaped(&[batch, samples, 1])?)?,
        _ => numbers(signal)?,
    };
    let (samples, step) = (call.input(0)?.dims()[1], call.input_ints(1)?[0] as usize);
    let window = match call.optional_input(2)? {
        Some(window) => window.to_f64s()?,
        None => vec![1.0; call.optional_input_ints(3)?.map_or(samples, |len| len[0] as usize)],
    };
    let (mut fourier, mut values) = (Fourier::new(window.len())?, zeros(window.len())?);
    let mut output = filled(0.0, &dims)?;
    for (frame, out) in output.chunks_exact_mut(2 * dims[2]).enumerate() {
        let signal = &signals[frame / dims[1] * samples + frame % dims[1] * step..];
        for (value, (sample, weight)) in values.iter_mut().zip(signal.iter().zip(&window)) {
            *value = sample * weight;
        }
        fourier.transform(&mut values);
        write(&values, 2, out);
    }
    rounded(call, &output)
}

/// As in `onnx.reference` and onnxruntime, the corners of the triangles are whole bins, and the
/// last one lies a step below the upper edge.
fn mel_weight_matrix(call: &mut Call<'_>) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    let scalar = |position| call.input(position)?.to_f64s().map(|values| values[0]);
    let (length, rate, lower, upper) = (scalar(1)?, scalar(2)?, scalar(3)?, scalar(4)?);
    let bin = |hertz: f64| ((length + 1.0) * hertz / rate).floor();
    let (bins, bands) = (dims[0], dims[1]);
    let [low, high] = [lower, upper].map(|hertz| (hertz / 700.0).ln_1p());
    let corner =
        |k: usize| bin(700.0 * (low + (high - low) / (bands + 2) as f64 * k as f64).exp_m1());
    ensure!(
        0.0 <= lower
            && lower <= upper
            && corner(bands) < bins as f64
            && corner(bands + 1) <= bins as f64,
        "the edges {lower} and {upper} must rise, from 0 up to half the sample rate {rate}"
    );
    let mut weights = filled(0.0, &dims)?;
    for band in 0..bands {
        let [left, peak, right] = [0, 1, 2].map(|k| corner(band + k) as usize);
        weights[peak * bands + band] = 1.0;
        for row in (left..right).filter(|&row| row != peak) {
            let foot = if row < peak { left } else { right };
            weights[row * bands + band] = row.abs_diff(foot) as f64 / peak.abs_diff(foot) as f64;
        }
    }
    rounded(call, &weights)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn transforms_agree_with_numpy() {
        check(&[
            "DFT(float[4, 1] {1, 2, 3, 4}) ~ float[4, 2] {10, 0, -2, 2, -2, 0, -2, -2}",
            "DFT<onesided = 1>(float[2, 1] {1, 2}, int32[] {3}) ~ float[2, 2] {3, 0, 0, -1.7320508}",
            "DFT<inverse = 1>(double[4, 2] {10, 0, -2, 2, -2, 0, -2, -2}) ~ double[4, 2] {1, 0, 2, 0, 3, 0, 4, 0}",
            "DFT<inverse = 1, onesided = 1>(float[3, 2] {10, 5, -2, 2, -2, 7}) ~ float[4, 1] {1, 2, 3, 4}",
            "DFT(float[2, 2, 1] {1, 2, 3, 5}, _, int64[] {0}) ~ float[2, 2, 2] {4, 0, 7, 0, -2, 0, -3, 0}",
            "DFT(float[0, 1] {}, int64[] {1}) ~ float[1, 2] {0, 0}",
            "STFT(float[1, 5, 1] {1, 2, 3, 4, 5}, int64[] {2}, float[2] {1, 10}) ~ float[1, 2, 2, 2] {21, 0, -19, 0, 43, 0, -37, 0}",
        ]);
    }

    #[test]
    fn windows_agree_with_numpy() {
        check(&[
            "HannWindow(int32[] {4}) ~ float[4] {0, 0.5, 1, 0.5}",
            "HammingWindow<periodic = 0>(int64[] {3}) ~ float[3] {0.08, 1, 0.08}",
            "BlackmanWindow<output_datatype = 11>(int64[] {4}) ~ double[4] {0, 0.34, 1, 0.34}",
        ]);
    }

    #[test]
    fn sizes_and_mistakes() {
        check(&[
            "DFT<onesided = 1>(float[b, 2*n, 1]) = float[b, n+1, 2]",
            "DFT(float[b, n, 1], _, int64[]) = float[b, n, 2]",
            "STFT(float[b, 16, 1], int64[] {4}, _, int64[] {8}) = float[b, 3, 5, 2]",
            "MelWeightMatrix(int64[] {m}, int64[] {16}, int64[], float[], float[]) = float[9, m]",
            "DFT(float[4, 3]) ! must end in 1 for real or 2",
            "DFT<onesided = 1>(float[4, 2]) ! needs real numbers",
            "DFT(float[4, 1], _, int64[] {-1}) ! the last axis",
            "DFT(float[0, 1]) ! at least 1",
            "STFT(float[b, 4, 1], int64[] {0}) ! `frame_step` is 0",
            "STFT(float[b, 4, 1], int64[] {1}, float[5]) ! a frame has 5 samples, but the signal 4",
            "STFT(float[b, 9, 1], int64[] {1}, float[5], int64[] {4}) ! the shape [5]",
            "HannWindow(int64[] {-1}) ! at least 0",
            "MelWeightMatrix(int64[] {8}, int64[] {16}, int64[] {100}, float[] {0}, float[] {99}) ! half the sample rate",
        ]);
    }
}
