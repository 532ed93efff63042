//! Rust types for the 8-bit floats and for the 6-, 4- and 2-bit types. Each takes one byte.

use std::cmp::Ordering;
use std::fmt;

use super::encoding::{Encoding, Rounding, low_bits};
use super::{DataType, Real};
use crate::{Error, Result, ensure};

macro_rules! narrow {
    ($(#[$doc:meta])* $name:ident, shown as $shown:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const ENCODING: Encoding = Encoding::of(DataType::$name).unwrap();
            const MASK: u8 = low_bits(DataType::$name.bits().unwrap() as u32);

            /// The value whose pattern is in the low bits. Higher bits are ignored.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & Self::MASK)
            }

            /// The pattern, in the low bits.
            pub const fn to_bits(self) -> u8 {
                self.0 & Self::MASK
            }
        }

        impl Real for $name {
            fn to_f64(self) -> f64 {
                Self::ENCODING.decode(self.0)
            }

            fn from_f64(value: f64) -> Self {
                Self(Self::ENCODING.encode(value, Rounding::default()))
            }

            fn from_i128(value: i128) -> Self {
                Self(Self::ENCODING.encode_integer(value, Rounding::default()))
            }
        }

        impl From<$name> for $shown {
            fn from(value: $name) -> Self {
                Real::to_f64(value) as Self
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                Real::to_f64(*self) == Real::to_f64(*other)
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Real::to_f64(*self).partial_cmp(&Real::to_f64(*other))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&<$shown>::from(*self), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&<$shown>::from(*self), f)
            }
        }
    };
}

macro_rules! floats {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        narrow!($(#[$doc])* $name, shown as f32);

        impl $name {
            /// Rounds as ONNX's Cast does by default, so a value out of range saturates.
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            /// Like [`from_f32`](Self::from_f32), with a single rounding.
            pub fn from_f64(value: f64) -> Self {
                Real::from_f64(value)
            }

            /// The exact value.
            pub fn to_f32(self) -> f32 {
                self.into()
            }
        }
    )*};
}

macro_rules! integers {
    ($($(#[$doc:meta])* $name:ident in $host:ty;)*) => {$(
        narrow!($(#[$doc])* $name, shown as $host);

        impl Eq for $name {}

        impl TryFrom<$host> for $name {
            type Error = Error;

            fn try_from(value: $host) -> Result<Self> {
                let narrowed = Self::from_i128(value.into());
                ensure!(value == narrowed.into(), "{value} does not fit {}", DataType::$name);
                Ok(narrowed)
            }
        }
    )*};
}

floats! {
    /// `float8e4m3fn`: up to 448, with NaN and no infinity.
    F8E4M3FN;
    /// `float8e4m3fnuz`: up to 240, with NaN, no infinity and no negative zero.
    F8E4M3FNUZ;
    /// `float8e5m2`: up to 57344, with NaN and infinities.
    F8E5M2;
    /// `float8e5m2fnuz`: up to 57344, with NaN, no infinity and no negative zero.
    F8E5M2FNUZ;
    /// `float8e8m0`: a power of two from 2⁻¹²⁷, which is the default, to 2¹²⁷, or NaN.
    /// Numbers round up to it.
    F8E8M0;
    /// `float6e2m3`: up to 7.5, always finite.
    F6E2M3;
    /// `float6e3m2`: up to 28, always finite.
    F6E3M2;
    /// `float4e2m1`: up to 6, always finite.
    F4E2M1;
}

integers! {
    /// `uint4`: from 0 to 15.
    U4 in u8;
    /// `int4`: from -8 to 7.
    I4 in i8;
    /// `uint2`: from 0 to 3.
    U2 in u8;
    /// `int2`: from -2 to 1.
    I2 in i8;
}
