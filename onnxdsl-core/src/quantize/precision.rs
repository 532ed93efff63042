//! What users ask for, and what they are told about the nodes that did not get it.

use std::fmt;
use std::str::FromStr;

use crate::{DataType, Error, Result, error};

/// The numbers that a model is quantised to. It prints and parses as the command spells it.
///
/// ```
/// # use onnxdsl_core::quantize::Precision;
/// assert_eq!("int8-static".parse(), Ok(Precision::Int8Static));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// Weights and arithmetic in half precision.
    F16,
    /// Weights of 8 bits with a scale for each channel. Matrix products quantise their other
    /// operand at run time.
    Int8,
    /// Weights of 4 bits with a scale and a zero point for each block.
    Int4,
    /// QuantizeLinear and DequantizeLinear pairs, calibrated on samples.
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

/// A node that is wider than the precision asked for, in its arithmetic or in a weight.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeptNode {
    /// The name of the node, or of its first result if it has none.
    pub name: String,
    /// Its operator.
    pub op_type: String,
    /// Why it is wide.
    pub reason: Reason,
    /// How the widest of its weights is stored, if it has any.
    pub weight_type: Option<DataType>,
}

macro_rules! reasons {
    ($($variant:ident $name:literal: $text:literal,)*) => {
        /// Why a node was kept wide. It prints as a phrase.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("It is wide ", $text, ".")] $variant,)*
        }

        impl Reason {
            /// One word for programs, such as `overflow`.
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
