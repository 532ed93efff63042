//! The element types of ONNX, as run-time values.

use std::fmt;

macro_rules! data_types {
    ($($(#[$doc:meta])* $variant:ident = $code:literal, $name:literal, $bits:expr;)*) => {
        /// The type of a tensor's elements, as a value that a program can inspect while it runs.
        ///
        /// It prints as its name in ONNX's textual syntax.
        ///
        /// ```
        /// use onnxdsl::{DataType, Element};
        ///
        /// assert_eq!(i64::TYPE, DataType::I64);
        /// assert_eq!(DataType::F32.to_string(), "float");
        /// ```
        #[doc(alias("dtype", "elem_type"))]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DataType {
            $($(#[$doc])* $variant = $code,)*
        }

        impl DataType {
            /// Every element type, in the order of their [codes](Self::code).
            ///
            /// ```
            /// use onnxdsl::DataType;
            ///
            /// assert_eq!(DataType::ALL[..2], [DataType::F32, DataType::U8]);
            /// ```
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of this type in ONNX's textual syntax, such as `float` or `int64`.
            ///
            /// ```
            /// assert_eq!(onnxdsl::DataType::F64.name(), "double");
            /// ```
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The number of bits that one element takes in a file, or `None` for strings.
            ///
            /// ```
            /// use onnxdsl::DataType;
            ///
            /// assert_eq!(DataType::I4.bits(), Some(4));
            /// assert_eq!(DataType::String.bits(), None);
            /// ```
            #[doc(alias("itemsize"))]
            pub const fn bits(self) -> Option<usize> {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }
        }
    };
}

data_types! {
    /// A float of 32 bits, which is `f32` in Rust and `float` in ONNX.
    F32 = 1, "float", Some(32);
    /// An unsigned integer of 8 bits, which is `u8`.
    U8 = 2, "uint8", Some(8);
    /// A signed integer of 8 bits, which is `i8`.
    I8 = 3, "int8", Some(8);
    /// An unsigned integer of 16 bits, which is `u16`.
    U16 = 4, "uint16", Some(16);
    /// A signed integer of 16 bits, which is `i16`.
    I16 = 5, "int16", Some(16);
    /// A signed integer of 32 bits, which is `i32`.
    I32 = 6, "int32", Some(32);
    /// A signed integer of 64 bits, which is `i64`.
    I64 = 7, "int64", Some(64);
    /// A `String` of UTF-8 text.
    String = 8, "string", None;
    /// A `bool`, which takes one byte.
    Bool = 9, "bool", Some(8);
    /// A float of 16 bits in IEEE half precision, which is `f16`.
    F16 = 10, "float16", Some(16);
    /// A float of 64 bits, which is `f64` in Rust and `double` in ONNX.
    F64 = 11, "double", Some(64);
    /// An unsigned integer of 32 bits, which is `u32`.
    U32 = 12, "uint32", Some(32);
    /// An unsigned integer of 64 bits, which is `u64`.
    U64 = 13, "uint64", Some(64);
    /// A complex number of two `f32`.
    Complex64 = 14, "complex64", Some(64);
    /// A complex number of two `f64`.
    Complex128 = 15, "complex128", Some(128);
    /// A float of 16 bits that is the upper half of an `f32`, which is `bf16`.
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
    /// The number that stands for this type in a file, and in the attribute `to` of a Cast.
    ///
    /// ```
    /// assert_eq!(onnxdsl::DataType::I64.code(), 7);
    /// ```
    pub const fn code(self) -> i32 {
        self as i32
    }

    /// The type that has this [code](Self::code), or `None` if there is no such type.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert_eq!(DataType::from_code(1), Some(DataType::F32));
    /// assert_eq!(DataType::from_code(0), None);
    /// ```
    pub fn from_code(code: i32) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.code() == code)
    }

    /// The type that has this [name](Self::name), or `None` if there is no such type.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert_eq!(DataType::from_name("float"), Some(DataType::F32));
    /// assert_eq!(DataType::from_name("f32"), None);
    /// ```
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// Whether this is a floating-point type of any width. The complex types do not count.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert!(DataType::BF16.is_float() && !DataType::Complex64.is_float());
    /// ```
    #[doc(alias("is_floating_point"))]
    pub const fn is_float(self) -> bool {
        !(self.is_integer() || self.is_complex() || matches!(self, Self::Bool | Self::String))
    }

    /// Whether this is a signed or unsigned integer type of any width.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert!(DataType::U4.is_integer() && !DataType::Bool.is_integer());
    /// ```
    pub const fn is_integer(self) -> bool {
        use DataType::{I2, I4, I8, I16, I32, I64};
        self.is_unsigned() || matches!(self, I2 | I4 | I8 | I16 | I32 | I64)
    }

    /// Whether this is an integer type with no negative values.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert!(DataType::U8.is_unsigned() && !DataType::I8.is_unsigned());
    /// ```
    pub const fn is_unsigned(self) -> bool {
        use DataType::{U2, U4, U8, U16, U32, U64};
        matches!(self, U2 | U4 | U8 | U16 | U32 | U64)
    }

    /// Whether this is one of the two complex types.
    ///
    /// ```
    /// use onnxdsl::DataType;
    ///
    /// assert!(DataType::Complex64.is_complex() && !DataType::F64.is_complex());
    /// ```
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
