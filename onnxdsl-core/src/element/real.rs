//! Conversions between the element types that are real numbers.

use super::{Element, bf16, f16};

/// An element that is one real number. `f64` holds every float exactly, `i128` every integer.
///
/// Conversions to a float round once, to the nearest value, ties to even. Conversions to an
/// integer drop the fraction and wrap; NaN gives zero. The narrow types follow their
/// [`Encoding`](super::Encoding).
pub trait Real: Element + Copy + PartialOrd {
    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;

    fn to_i128(self) -> i128 {
        self.to_f64() as i128
    }

    fn from_i128(value: i128) -> Self {
        Self::from_f64(integer_rounded_to_odd(value))
    }
}

macro_rules! primitives {
    ($($rust:ty),* => |$value:ident| $from_float:expr) => {$(
        impl Real for $rust {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline]
            fn from_f64($value: f64) -> Self {
                $from_float as Self
            }
            #[inline]
            fn to_i128(self) -> i128 {
                self as i128
            }
            #[inline]
            fn from_i128(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}

primitives!(u8, u16, u32, i8, i16, i32, i64 => |value| value as i64);
primitives!(u64 => |value| value as i128);
primitives!(f32, f64 => |value| value);

impl Real for bool {
    #[inline]
    fn to_f64(self) -> f64 {
        self.into()
    }
    #[inline]
    fn from_f64(value: f64) -> Self {
        value != 0.0
    }
    #[inline]
    fn to_i128(self) -> i128 {
        self.into()
    }
    #[inline]
    fn from_i128(value: i128) -> Self {
        value != 0
    }
}

macro_rules! halves {
    ($($rust:ty),*) => {$(
        impl Real for $rust {
            #[inline]
            fn to_f64(self) -> f64 {
                self.into()
            }
            #[inline]
            fn from_f64(value: f64) -> Self {
                Self::from_f32(rounded_to_odd(value))
            }
        }
    )*};
}

halves!(f16, bf16);

/// Truncates, and sets the last bit if anything was lost. Rounding the result again to a
/// narrower type then gives what a single rounding would.
#[inline]
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

pub(super) fn integer_rounded_to_odd(value: i128) -> f64 {
    let magnitude = value.unsigned_abs();
    let excess = (u128::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS);
    let lost = magnitude & ((1 << excess) - 1) != 0;
    let kept = (((magnitude >> excess) | u128::from(lost)) << excess) as f64;
    if value < 0 { -kept } else { kept }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn just_above_a_tie_rounds_up() {
        let above_tie = 1.0 + 2_f64.powi(-11) + 2_f64.powi(-40);
        assert_eq!(<f16 as Real>::from_f64(above_tie).to_bits(), 0x3c01);
        let above_tie = (1 << 62) + (1 << 54) + 1;
        assert_eq!(bf16::from_i128(above_tie).to_i128(), (1 << 62) + (1 << 55));
    }

    #[test]
    fn too_large_for_a_half_is_infinite() {
        assert_eq!(<f16 as Real>::from_f64(-1e300), f16::NEG_INFINITY);
        assert_eq!(<bf16 as Real>::from_f64(1e300), bf16::INFINITY);
    }
}
