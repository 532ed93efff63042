//! What users ask for, and what they are told about the nodes that did not get it.

use std::fmt;
use std::str::FromStr;

use crate::{DataType, Error, Result, error};

/// The number format to which `Model::quantize` converts a model.
///
/// It prints and parses as `f16`, `int8`, `int4` or `int8-static`. Parsing any other text fails.
///
/// ```
/// use onnxdsl::quantize::Precision;
///
/// assert_eq!("int8-static".parse(), Ok(Precision::Int8Static));
/// assert_eq!(Precision::F16.to_string(), "f16");
/// ```
#[doc(alias("QuantType"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Weights and arithmetic in floats of 16 bits. This halves the size and adds the least error.
    #[doc(alias("float16", "fp16"))]
    F16,
    /// Weights as integers of 8 bits, with one scale for each channel. A large matrix product also
    /// rounds its other operand to 8 bits each time that it runs.
    #[doc(alias("QInt8"))]
    Int8,
    /// Weights as integers of 4 bits, with one scale and one zero point for each block of elements.
    /// This gives the smallest file.
    #[doc(alias("MatMulNBits"))]
    Int4,
    /// Weights of 8 bits, and pairs of QuantizeLinear and DequantizeLinear nodes that round the
    /// computed values to 8 bits too. Their scales come from samples, so you must give some.
    #[doc(alias("QDQ"))]
    Int8Static,
}

impl Precision {
    const ALL: [Self; 4] = [Self::F16, Self::Int8, Self::Int4, Self::Int8Static];

    fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Int8 => "int8",
            Self::Int4 => "int4",
            Self::Int8Static => "int8-static",
        }
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let choices = || Self::ALL.map(Self::name).join(", ");
        let found = Self::ALL.into_iter().find(|precision| precision.name() == name);
        found.ok_or_else(|| error!("`{name}` is no precision; choose from {}", choices()))
    }
}

/// A node that `Model::quantize` left in a type of more bits than you asked for.
///
/// The wider type may be that of the node's arithmetic or that of one of its weights.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::quantize::{Precision, QuantizeOptions, Reason};
///
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     root (float[n] x) => (float[n] y) { size = Abs (x)  y = Sqrt (size) }
/// "#
/// .parse()?;
/// let (_, report) = model.quantize(&QuantizeOptions::new(Precision::F16).keep("y"))?;
/// let node = report.kept().iter().find(|node| node.name == "y").unwrap();
/// assert_eq!((node.op_type.as_str(), node.reason), ("Sqrt", Reason::Requested));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptNode {
    /// The name of the node, or the name of its first result if the node has no name.
    pub name: String,
    /// The operator of the node.
    pub op_type: String,
    /// Why the node kept a wider type.
    pub reason: Reason,
    /// The type in which the widest of the node's weights is stored, if the node has weights.
    pub weight_type: Option<DataType>,
}

macro_rules! reasons {
    ($($variant:ident $name:literal: $text:literal,)*) => {
        /// Why `Model::quantize` left a node in a type of more bits than you asked for.
        ///
        /// It prints as a phrase that can follow the words "kept wide".
        ///
        /// ```
        /// use onnxdsl::quantize::Reason;
        ///
        /// assert_eq!(format!("kept wide {}", Reason::Error), "kept wide to lessen the error");
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("The node kept a wider type ", $text, ".")] $variant,)*
        }

        impl Reason {
            /// A short name of the reason for programs to read, such as `overflow`.
            ///
            /// ```
            /// assert_eq!(onnxdsl::quantize::Reason::NotFinite.name(), "not_finite");
            /// ```
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}

reasons! {
    Requested "requested": "because you asked for that",
    Error "error": "to lessen the error",
    Overflow "overflow": "because its numbers could be too large",
    Underflow "underflow": "because its numbers could be too small",
    Exact "exact": "because it computes with sizes, counts or indices",
    NotFinite "not_finite": "because its numbers include NaN or infinity",
    Overridable "overridable": "because its weight is an input that a caller may override",
    Unreached "unreached": "because no sample reaches it",
    Quantized "quantized": "because it belongs to a part that is quantised already",
    Unsupported "unsupported": "because its operator has no narrow form",
    FewerCasts "fewer_casts": "because that takes fewer casts",
}
