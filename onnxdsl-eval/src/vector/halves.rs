//! Slices of `f16` to and from `f32`.

use half::f16;

use super::LANES;
use super::dispatch::Vectors;
use super::lanes::{Lanes, Task};

pub(crate) fn widen(halves: &[f16], floats: &mut [f32]) {
    Vectors::in_use().run(Conversion::Widen(halves, floats));
}

pub(crate) fn narrow(floats: &[f32], halves: &mut [f16]) {
    Vectors::in_use().run(Conversion::Narrow(floats, halves));
}

/// Replaces each element by the nearest `f16`.
pub(crate) fn round(floats: &mut [f32]) {
    Vectors::in_use().run(Conversion::Round(floats));
}

enum Conversion<'a> {
    Widen(&'a [f16], &'a mut [f32]),
    Narrow(&'a [f32], &'a mut [f16]),
    Round(&'a mut [f32]),
}

impl Task for Conversion<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        match self {
            Self::Widen(halves, floats) => {
                let ((halves, rest), (floats, tail)) =
                    (halves.as_chunks(), floats.as_chunks_mut::<LANES>());
                for (halves, floats) in halves.iter().zip(floats) {
                    lanes.store(lanes.widen(halves), floats);
                }
                tail.iter_mut().zip(rest).for_each(|(float, half)| *float = half.to_f32());
            }
            Self::Narrow(floats, halves) => {
                let ((floats, rest), (halves, tail)) =
                    (floats.as_chunks(), halves.as_chunks_mut::<LANES>());
                for (floats, halves) in floats.iter().zip(halves) {
                    *halves = lanes.narrow(lanes.load(floats));
                }
                tail.iter_mut().zip(rest).for_each(|(half, &float)| *half = f16::from_f32(float));
            }
            Self::Round(floats) => {
                let (floats, tail) = floats.as_chunks_mut::<LANES>();
                for floats in floats {
                    lanes.store(lanes.widen(&lanes.narrow(lanes.load(floats))), floats);
                }
                tail.iter_mut().for_each(|float| *float = f16::from_f32(*float).to_f32());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_of_instructions_converts_as_the_scalar_code_does() {
        let halves =
            Vec::from_iter((0..=u16::MAX).step_by(3).map(f16::from_bits).filter(|it| !it.is_nan()));
        let floats = Vec::from_iter(halves.iter().map(|it| it.to_f32_const()));
        // Exact, just under a tie, on it, and just over it.
        let near =
            |it: &f32| [0, 0xfff, 0x1000, 0x1001].map(|rest| f32::from_bits(it.to_bits() + rest));
        let unrounded = Vec::from_iter(floats.iter().flat_map(near).filter(|it| !it.is_nan()));
        let nearest = Vec::from_iter(unrounded.iter().map(|&it| f16::from_f32_const(it)));
        for vectors in Vectors::available() {
            let (mut wide, mut narrow) = (vec![0.0; halves.len()], vec![f16::ZERO; nearest.len()]);
            let mut rounded = unrounded.clone();
            vectors.run(Conversion::Widen(&halves, &mut wide));
            vectors.run(Conversion::Narrow(&unrounded, &mut narrow));
            vectors.run(Conversion::Round(&mut rounded));
            assert!(wide == floats && narrow == nearest, "{vectors:?}");
            assert!(
                rounded.into_iter().eq(nearest.iter().map(|it| it.to_f32_const())),
                "{vectors:?}"
            );
        }
    }
}
