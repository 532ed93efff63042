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

            /// Makes a value from its bit pattern, which lies in the low bits of the byte.
            ///
            /// A type of fewer than 8 bits ignores the higher bits.
            ///
            /// ```
            #[doc = concat!("# use onnxdsl::element::", stringify!($name), ";")]
            #[doc = concat!("let value = ", stringify!($name), "::from_bits(0b11);")]
            /// assert_eq!(value.to_bits(), 0b11);
            /// ```
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits & Self::MASK)
            }

            /// The bit pattern of the value, in the low bits of the byte.
            ///
            /// ```
            #[doc = concat!("# use onnxdsl::element::", stringify!($name), ";")]
            #[doc = concat!("let zeros = ", stringify!($name), "::default();")]
            /// assert_eq!(zeros.to_bits(), 0);
            /// ```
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
            /// Rounds an `f32` to this type, as ONNX's Cast does by default.
            ///
            /// A number that is out of range becomes the nearest finite value.
            ///
            /// ```
            #[doc = concat!("# use onnxdsl::element::", stringify!($name), ";")]
            #[doc = concat!("let rounded = ", stringify!($name), "::from_f32(3.9);")]
            /// assert_eq!(rounded.to_f32(), 4.0);
            /// ```
            pub fn from_f32(value: f32) -> Self {
                Self::from_f64(value.into())
            }

            /// Rounds an `f64` to this type as [`from_f32`](Self::from_f32) does, without rounding
            /// it to `f32` first.
            ///
            /// ```
            #[doc = concat!("# use onnxdsl::element::", stringify!($name), ";")]
            #[doc = concat!("let rounded = ", stringify!($name), "::from_f64(3.9);")]
            /// assert_eq!(rounded.to_f32(), 4.0);
            /// ```
            pub fn from_f64(value: f64) -> Self {
                Real::from_f64(value)
            }

            /// Converts the value to an `f32`, which holds it exactly.
            ///
            /// ```
            #[doc = concat!("# use onnxdsl::element::", stringify!($name), ";")]
            #[doc = concat!("let half = ", stringify!($name), "::from_f32(0.5);")]
            /// assert_eq!(half.to_f32(), 0.5);
            /// ```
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

        /// Converts an integer, and fails if it is out of this type's range.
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
    /// A float of 8 bits, with 4 for the exponent and 3 for the mantissa. ONNX calls it
    /// `float8e4m3fn`.
    ///
    /// Its largest finite value is 448. It has NaN, but no infinity.
    ///
    /// ```
    /// use onnxdsl::element::F8E4M3FN;
    ///
    /// assert_eq!(F8E4M3FN::from_f32(1.1).to_f32(), 1.125);
    /// assert_eq!(F8E4M3FN::from_f32(1e6).to_f32(), 448.0);
    /// ```
    #[doc(alias("float8e4m3fn", "float8_e4m3fn"))]
    F8E4M3FN;
    /// A float of 8 bits, with 4 for the exponent and 3 for the mantissa. ONNX calls it
    /// `float8e4m3fnuz`.
    ///
    /// Its largest finite value is 240. It has NaN, but no infinity and no negative zero.
    ///
    /// ```
    /// use onnxdsl::element::F8E4M3FNUZ;
    ///
    /// assert_eq!(F8E4M3FNUZ::from_f32(1.1).to_f32(), 1.125);
    /// assert_eq!(F8E4M3FNUZ::from_f32(1e6).to_f32(), 240.0);
    /// ```
    #[doc(alias("float8e4m3fnuz", "float8_e4m3fnuz"))]
    F8E4M3FNUZ;
    /// A float of 8 bits, with 5 for the exponent and 2 for the mantissa. ONNX calls it
    /// `float8e5m2`.
    ///
    /// Its largest finite value is 57344. It has NaN and infinities.
    ///
    /// ```
    /// use onnxdsl::element::F8E5M2;
    ///
    /// assert_eq!(F8E5M2::from_f32(1.2).to_f32(), 1.25);
    /// assert_eq!(F8E5M2::from_f32(1e6).to_f32(), 57344.0);
    /// ```
    #[doc(alias("float8e5m2", "float8_e5m2"))]
    F8E5M2;
    /// A float of 8 bits, with 5 for the exponent and 2 for the mantissa. ONNX calls it
    /// `float8e5m2fnuz`.
    ///
    /// Its largest finite value is 57344. It has NaN, but no infinity and no negative zero.
    ///
    /// ```
    /// use onnxdsl::element::F8E5M2FNUZ;
    ///
    /// assert_eq!(F8E5M2FNUZ::from_f32(1.2).to_f32(), 1.25);
    /// assert_eq!(F8E5M2FNUZ::from_f32(1e6).to_f32(), 57344.0);
    /// ```
    #[doc(alias("float8e5m2fnuz", "float8_e5m2fnuz"))]
    F8E5M2FNUZ;
    /// A power of two in 8 bits, for use as a scale. ONNX calls it `float8e8m0`.
    ///
    /// It holds NaN and the powers from 2⁻¹²⁷ to 2¹²⁷, so it has no zero and no sign. Its default
    /// value is 2⁻¹²⁷. Other numbers are rounded up to a power of two.
    ///
    /// ```
    /// use onnxdsl::element::F8E8M0;
    ///
    /// assert_eq!(F8E8M0::from_f32(0.25).to_f32(), 0.25);
    /// assert_eq!(F8E8M0::from_f32(5.0).to_f32(), 8.0);
    /// ```
    #[doc(alias("float8e8m0", "float8_e8m0fnu"))]
    F8E8M0;
    /// A float of 6 bits, with 2 for the exponent and 3 for the mantissa. ONNX calls it
    /// `float6e2m3`.
    ///
    /// Its largest finite value is 7.5. It has no NaN and no infinity.
    ///
    /// ```
    /// use onnxdsl::element::F6E2M3;
    ///
    /// assert_eq!(F6E2M3::from_f32(1.1).to_f32(), 1.125);
    /// assert_eq!(F6E2M3::from_f32(1e6).to_f32(), 7.5);
    /// ```
    #[doc(alias("float6e2m3", "float6_e2m3fn"))]
    F6E2M3;
    /// A float of 6 bits, with 3 for the exponent and 2 for the mantissa. ONNX calls it
    /// `float6e3m2`.
    ///
    /// Its largest finite value is 28. It has no NaN and no infinity.
    ///
    /// ```
    /// use onnxdsl::element::F6E3M2;
    ///
    /// assert_eq!(F6E3M2::from_f32(1.2).to_f32(), 1.25);
    /// assert_eq!(F6E3M2::from_f32(1e6).to_f32(), 28.0);
    /// ```
    #[doc(alias("float6e3m2", "float6_e3m2fn"))]
    F6E3M2;
    /// A float of 4 bits, with 2 for the exponent and 1 for the mantissa. ONNX calls it
    /// `float4e2m1`.
    ///
    /// Its largest finite value is 6. It has no NaN and no infinity.
    ///
    /// ```
    /// use onnxdsl::element::F4E2M1;
    ///
    /// assert_eq!(F4E2M1::from_f32(1.4).to_f32(), 1.5);
    /// assert_eq!(F4E2M1::from_f32(1e6).to_f32(), 6.0);
    /// ```
    #[doc(alias("float4e2m1", "float4_e2m1fn"))]
    F4E2M1;
}

integers! {
    /// An unsigned integer of 4 bits, from 0 to 15. ONNX calls it `uint4`.
    ///
    /// ```
    /// use onnxdsl::element::U4;
    ///
    /// assert_eq!(U4::try_from(15).map(u8::from), Ok(15));
    /// assert!(U4::try_from(16).is_err());
    /// ```
    #[doc(alias("uint4"))]
    U4 in u8;
    /// A signed integer of 4 bits, from -8 to 7. ONNX calls it `int4`.
    ///
    /// ```
    /// use onnxdsl::element::I4;
    ///
    /// assert_eq!(I4::try_from(-8).map(i8::from), Ok(-8));
    /// assert!(I4::try_from(8).is_err());
    /// ```
    #[doc(alias("int4"))]
    I4 in i8;
    /// An unsigned integer of 2 bits, from 0 to 3. ONNX calls it `uint2`.
    ///
    /// ```
    /// use onnxdsl::element::U2;
    ///
    /// assert_eq!(U2::try_from(3).map(u8::from), Ok(3));
    /// assert!(U2::try_from(4).is_err());
    /// ```
    #[doc(alias("uint2"))]
    U2 in u8;
    /// A signed integer of 2 bits, from -2 to 1. ONNX calls it `int2`.
    ///
    /// ```
    /// use onnxdsl::element::I2;
    ///
    /// assert_eq!(I2::try_from(-2).map(i8::from), Ok(-2));
    /// assert!(I2::try_from(2).is_err());
    /// ```
    #[doc(alias("int2"))]
    I2 in i8;
}
