//! The discrete Fourier transform, in O(n log n) steps for every length.

use std::f64::consts::PI;

use onnxdsl_core::Result;
use onnxdsl_core::element::Complex64;

use crate::kernels::spatial::filled;

/// The forward transform of one length, which is not zero.
pub(super) struct Fourier {
    /// The first half of the roots of unity for the power of two that is transformed.
    roots: Vec<Complex64>,
    chirp: Option<Chirp>,
}

/// Bluestein's algorithm, which makes any other length a convolution with a chirp.
struct Chirp {
    factors: Vec<Complex64>,
    /// The transform of the filter, divided by its length.
    filter: Vec<Complex64>,
    padded: Vec<Complex64>,
}

impl Fourier {
    pub(super) fn new(len: usize) -> Result<Self> {
        let mut factors = zeros(if len.is_power_of_two() { 0 } else { len })?;
        let size = if factors.is_empty() { len } else { (2 * len - 1).next_power_of_two() };
        let mut roots = zeros(size / 2)?;
        for (k, root) in roots.iter_mut().enumerate() {
            *root = half_turns(2 * k, size);
        }
        if factors.is_empty() {
            return Ok(Self { roots, chirp: None });
        }
        let (mut filter, mut square) = (zeros(size)?, 0);
        for (k, factor) in factors.iter_mut().enumerate() {
            *factor = half_turns(square, len);
            filter[k] = factor.conj() / size as f64;
            filter[(size - k) % size] = filter[k];
            square = (square + 2 * k + 1) % (2 * len);
        }
        radix_two(&mut filter, &roots);
        Ok(Self { roots, chirp: Some(Chirp { factors, filter, padded: zeros(size)? }) })
    }

    pub(super) fn transform(&mut self, values: &mut [Complex64]) {
        let Some(Chirp { factors, filter, padded }) = &mut self.chirp else {
            return radix_two(values, &self.roots);
        };
        for (slot, (value, factor)) in padded.iter_mut().zip(values.iter().zip(&*factors)) {
            *slot = value * factor;
        }
        padded[values.len()..].fill(Complex64::ZERO);
        radix_two(padded, &self.roots);
        // Between two conjugations, the forward transform is the inverse.
        padded.iter_mut().zip(&*filter).for_each(|(slot, gain)| *slot = (*slot * gain).conj());
        radix_two(padded, &self.roots);
        for (value, (slot, factor)) in values.iter_mut().zip(padded.iter().zip(&*factors)) {
            *value = slot.conj() * factor;
        }
    }
}

pub(super) fn zeros(len: usize) -> Result<Vec<Complex64>> {
    filled(Complex64::ZERO, &[len])
}

/// The clockwise rotation by a fraction of π. Quarter turns are exact.
fn half_turns(numerator: usize, denominator: usize) -> Complex64 {
    if 2 * numerator == denominator {
        return Complex64::new(0.0, -1.0);
    }
    Complex64::cis(-PI * numerator as f64 / denominator as f64)
}

fn radix_two(values: &mut [Complex64], roots: &[Complex64]) {
    let levels = values.len().ilog2();
    for k in 1..values.len() {
        let mirrored = k.reverse_bits() >> (usize::BITS - levels);
        if k < mirrored {
            values.swap(k, mirrored);
        }
    }
    for level in 0..levels {
        let (half, step) = (1 << level, roots.len() >> level);
        for block in values.chunks_exact_mut(2 * half) {
            let (evens, odds) = block.split_at_mut(half);
            for (k, (even, odd)) in evens.iter_mut().zip(odds).enumerate() {
                let turned = *odd * roots[k * step];
                (*even, *odd) = (*even + turned, *even - turned);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_agrees_with_the_definition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in (1..=33).chain([127, 128, 400]) {
            let signal: Vec<_> = (0..len).map(|_| Complex64::new(rng.f64(), rng.f64())).collect();
            let mut spectrum = signal.clone();
            Fourier::new(len).unwrap().transform(&mut spectrum);
            for (k, found) in spectrum.iter().enumerate() {
                let angle = |n: usize| -2.0 * PI * (k * n % len) as f64 / len as f64;
                let sum: Complex64 = (0..len).map(|n| signal[n] * Complex64::cis(angle(n))).sum();
                assert!((found - sum).norm() < 1e-11, "bin {k} of {len}");
            }
        }
    }
}
