//! How far a number may be from the expected one.

use std::fmt;

use crate::DataType;

/// Allows `|actual - expected| <= atol + rtol * |expected|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The allowed error as a fraction of the expected value.
    pub rtol: f64,
    /// The error that is allowed whatever the expected value.
    pub atol: f64,
}

impl Tolerance {
    /// Allows no error.
    pub const EXACT: Self = Self { rtol: 0.0, atol: 0.0 };

    /// Room for the rounding of floats of 16 bits or more. Every other type is exact.
    pub const fn for_type(dtype: DataType) -> Self {
        match dtype {
            DataType::BF16 => Self { rtol: 1.6e-2, atol: 1e-3 },
            DataType::F16 => Self { rtol: 2e-3, atol: 1e-4 },
            DataType::F32 | DataType::Complex64 => Self { rtol: 1e-5, atol: 1e-6 },
            DataType::F64 | DataType::Complex128 => Self { rtol: 1e-10, atol: 1e-12 },
            _ => Self::EXACT,
        }
    }

    pub(super) fn allowed_error(self, magnitude: f64) -> f64 {
        self.atol + self.rtol * magnitude
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rtol {:?}, atol {:?}", self.rtol, self.atol)
    }
}
