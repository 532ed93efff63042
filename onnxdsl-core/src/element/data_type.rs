//! The element types of ONNX, as run-time values.

use std::fmt;

macro_rules! data_types {
    ($($(#[$doc:meta])* $variant:ident = $code:literal, $name:literal, $bits:expr;)*) => {
        /// An element type of ONNX.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DataType {
            $($(#[$doc])* $variant = $code,)*
        }

        impl DataType {
            /// Every element type, in the order of their codes.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in ONNX's textual syntax, such as `float` or `int64`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The bits that one element takes in a file. Strings have no fixed size.
            pub const fn bits(self) -> Option<usize> {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }
        }
    };
}

data_types! {
    /// `f32`.
    F32 = 1, "float", Some(32);
    /// `u8`.
    U8 = 2, "uint8", Some(8);
    /// `i8`.
    I8 = 3, "int8", Some(8);
    /// `u16`.
    U16 = 4, "uint16", Some(16);
    /// `i16`.
    I16 = 5, "int16", Some(16);
    /// `i32`.
    I32 = 6, "int32", Some(32);
    /// `i64`.
    I64 = 7, "int64", Some(64);
    /// UTF-8 text.
    String = 8, "string", None;
    /// `bool`.
    Bool = 9, "bool", Some(8);
    /// IEEE half precision.
    F16 = 10, "float16", Some(16);
    /// `f64`.
    F64 = 11, "double", Some(64);
    /// `u32`.
    U32 = 12, "uint32", Some(32);
    /// `u64`.
    U64 = 13, "uint64", Some(64);
    /// A complex number of two `f32`.
    Complex64 = 14, "complex64", Some(64);
    /// A complex number of two `f64`.
    Complex128 = 15, "complex128", Some(128);
    /// The upper half of an `f32`.
    BF16 = 16, "bfloat16", Some(16);
    /// An 8-bit float with 4 exponent bits and no infinity.
    F8E4M3FN = 17, "float8e4m3fn", Some(8);
    /// An 8-bit float with 4 exponent bits, no infinity and one zero.
    F8E4M3FNUZ = 18, "float8e4m3fnuz", Some(8);
    /// An 8-bit float with 5 exponent bits.
    F8E5M2 = 19, "float8e5m2", Some(8);
    /// An 8-bit float with 5 exponent bits, no infinity and one zero.
    F8E5M2FNUZ = 20, "float8e5m2fnuz", Some(8);
    /// An integer from 0 to 15.
    U4 = 21, "uint4", Some(4);
    /// An integer from -8 to 7.
    I4 = 22, "int4", Some(4);
    /// A 4-bit float.
    F4E2M1 = 23, "float4e2m1", Some(4);
    /// A power of two, in 8 bits.
    F8E8M0 = 24, "float8e8m0", Some(8);
    /// An integer from 0 to 3.
    U2 = 25, "uint2", Some(2);
    /// An integer from -2 to 1.
    I2 = 26, "int2", Some(2);
    /// A 6-bit float with 2 exponent bits.
    F6E2M3 = 27, "float6e2m3", Some(6);
    /// A 6-bit float with 3 exponent bits.
    F6E3M2 = 28, "float6e3m2", Some(6);
}

impl DataType {
    /// The number that stands for this type in a file.
    pub const fn code(self) -> i32 {
        self as i32
    }

    /// The type with this [code](Self::code).
    pub fn from_code(code: i32) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.code() == code)
    }

    /// The type with this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// Whether this is a real floating-point type, of any width.
    pub const fn is_float(self) -> bool {
        !(self.is_integer() || self.is_complex() || matches!(self, Self::Bool | Self::String))
    }

    /// Whether this is an integer type, of any width.
    pub const fn is_integer(self) -> bool {
        use DataType::{I2, I4, I8, I16, I32, I64};
        self.is_unsigned() || matches!(self, I2 | I4 | I8 | I16 | I32 | I64)
    }

    /// Whether this is an integer type with no negative values.
    pub const fn is_unsigned(self) -> bool {
        use DataType::{U2, U4, U8, U16, U32, U64};
        matches!(self, U2 | U4 | U8 | U16 | U32 | U64)
    }

    /// Whether this is one of the two complex types.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// The type that elements are stored and moved as. Narrow types take a byte each.
    #[doc(hidden)]
    pub const fn word(self) -> Self {
        match self.bits() {
            _ if self.is_complex() => self,
            None => self,
            Some(..=8) => Self::U8,
            Some(16) => Self::U16,
            Some(32) => Self::U32,
            Some(_) => Self::U64,
        }
    }

    /// The bytes that one element takes in memory, not counting a string's text.
    #[doc(hidden)]
    pub const fn size_in_memory(self) -> usize {
        match self.bits() {
            Some(bits) => bits.div_ceil(8),
            None => size_of::<String>(),
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
