//! How large and how small the numbers of a value are.

use super::Reason;
use crate::{Array, DataType};

const LARGEST_HALF: f64 = 65504.0;
/// The most that rounding to `f16` adds to a number that is too small for all of its bits.
const SUBNORMAL_ERROR: f32 = 1.0 / (1 << 25) as f32;
/// Ordinary rounding to `f16` changes a value by a twentieth of this share at most.
const HARMFUL_SHARE: f64 = 0.01;

/// Covers all the finite elements that it has seen, and zero.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Range {
    pub(super) low: f64,
    pub(super) high: f64,
    has_non_finite: bool,
    count: f64,
    squares: f64,
    /// The squares of what `f16` may lose below its smallest step.
    lost_squares: f64,
    has_tiny: bool,
}

impl Range {
    pub(super) fn of(floats: &Array) -> Self {
        let mut range = Self::default();
        range.add(floats);
        range
    }

    pub(super) fn add(&mut self, floats: &Array) {
        if let Ok(doubles) = floats.values::<f64>() {
            self.add_all(&doubles);
        } else if let Ok(singles) = floats.cast(DataType::F32) {
            self.add_all(&singles.values::<f32>().unwrap_or_default());
        }
    }

    fn add_all<T: Copy + Into<f64>>(&mut self, numbers: &[T]) {
        let step = f64::from(SUBNORMAL_ERROR);
        let mut range = *self;
        for &number in numbers {
            let number: f64 = number.into();
            if !number.is_finite() {
                range.has_non_finite = true;
                continue;
            }
            (range.low, range.high) = (range.low.min(number), range.high.max(number));
            range.squares += number * number;
            range.lost_squares += (number * number).min(step * step);
            range.has_tiny |= (number != 0.0) & (number.abs() * HARMFUL_SHARE <= step);
        }
        *self = Self { count: range.count + numbers.len() as f64, ..range };
    }

    fn peak(&self) -> f64 {
        self.high.max(-self.low)
    }

    /// Why no `f32` scale could map the numbers to integers.
    pub(super) fn obstacle_to_scaling(&self) -> Option<Reason> {
        match self.peak() {
            _ if self.has_non_finite => Some(Reason::NotFinite),
            1e30.. => Some(Reason::Overflow),
            peak => (peak > 0.0 && peak < 1e-30).then_some(Reason::Underflow),
        }
    }

    /// Why `f16` could not hold the numbers, or ones that are `margin` times as large.
    pub(super) fn obstacle_to_half(&self, margin: f64) -> Option<Reason> {
        let is_lost = self.lost_squares > HARMFUL_SHARE.powi(2) * self.squares;
        match self.peak() * margin > LARGEST_HALF {
            true => Some(Reason::Overflow),
            false => is_lost.then_some(Reason::Underflow),
        }
    }

    /// Whether any one element is too small for `f16`.
    pub(super) fn has_tiny(&self) -> bool {
        self.has_tiny
    }

    /// The squared relative error of rounding it to 256 even steps.
    pub(super) fn noise_of_bytes(&self) -> f64 {
        let step = (self.high - self.low) / 255.0;
        if self.squares > 0.0 { step * step / 12.0 * self.count / self.squares } else { 0.0 }
    }
}
