//! Single bytes to and from floats, in straight-line code that the compiler vectorises.

use onnxdsl_core::{Array, DataType};

/// Quantises to `i8` or `u8` round one zero point, and back. Bytes go as their bits.
#[derive(Clone, Copy)]
pub(crate) struct ByteCodec {
    zero: f32,
    lowest: f32,
}

impl ByteCodec {
    /// `None` for another type, and for more than one zero point.
    pub(crate) fn of(dtype: DataType, zero: Option<&Array>) -> Option<Self> {
        let (zero, lowest) = match dtype {
            DataType::U8 => (zero.map_or(Ok(0), Array::item::<u8>).ok()?.into(), 0.0),
            DataType::I8 => (zero.map_or(Ok(0), Array::item::<i8>).ok()?.into(), -128.0),
            _ => return None,
        };
        Some(Self { zero, lowest })
    }

    /// The number for so many whole steps from the zero point. It saturates, and NaN gives 0.
    #[inline(always)]
    pub(crate) fn saturate(self, steps: f32) -> f32 {
        let (number, highest) = (steps + self.zero, self.lowest + 255.0);
        let number = if number.is_nan() { 0.0 } else { number };
        let number = if number < self.lowest { self.lowest } else { number };
        if number > highest { highest } else { number }
    }

    #[inline(always)]
    pub(crate) fn encode(self, steps: f32) -> u8 {
        low_byte(self.saturate(steps))
    }

    /// Those from the zero point to `number`.
    #[inline(always)]
    pub(crate) fn steps(self, number: f32) -> f32 {
        number - self.zero
    }

    #[inline(always)]
    pub(crate) fn decode(self, byte: u8) -> f32 {
        let flip = if self.lowest < 0.0 { 128 } else { 0 };
        self.steps(f32::from(byte ^ flip) + self.lowest)
    }
}

/// That of a small whole number. Unlike `as`, which saturates, this is one addition.
#[inline(always)]
pub(crate) fn low_byte(number: f32) -> u8 {
    (number + super::scalar::ROUNDER).to_bits() as u8
}
