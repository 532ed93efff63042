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

    /// Room for a whole network whose kernels add in another order, and approximate functions
    /// in another way. `docs/testing.md` has the errors that were measured.
    const fn across_kernels(dtype: DataType) -> Option<Self> {
        match dtype {
            DataType::BF16 => Some(Self { rtol: 2.5e-1, atol: 1e-2 }),
            DataType::F16 => Some(Self { rtol: 4e-2, atol: 1e-3 }),
            DataType::F32 | DataType::Complex64 => Some(Self { rtol: 1e-3, atol: 1e-5 }),
            DataType::F64 | DataType::Complex128 => Some(Self { rtol: 1e-6, atol: 1e-8 }),
            _ => None,
        }
    }

    pub(super) fn allowed_error(self, magnitude: f64) -> f64 {
        self.atol + self.rtol * magnitude
    }
}

/// How far the elements of a tensor may be from the expected ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    /// This tolerance, or else [that of the type](Tolerance::for_type), for each element alone.
    Elementwise(Option<Tolerance>),
    /// For floats that other kernels computed. The error of a sum does not shrink with the sum,
    /// so an element is judged against the scale of its tensor where that is the larger.
    Rounding {
        /// The coarsest float type on the way, which counts if the tensor's own is finer.
        precision: DataType,
        /// What the scale is at least, because terms of this size cancelled on the way.
        least_scale: f64,
    },
    /// For floats that a few nodes computed in another way with the same kernels. An element is
    /// judged against the scale of its tensor here too, but has far less room.
    Rearranged,
}

impl Bound {
    /// [`Rounding`](Self::Rounding) where only the tensor itself is known.
    pub const ROUNDING: Self = Self::Rounding { precision: DataType::F64, least_scale: 0.0 };

    /// The tolerance for a tensor of `dtype`, and the least scale if its scale counts.
    pub(super) fn for_type(self, dtype: DataType) -> (Tolerance, Option<f64>) {
        match self {
            Self::Elementwise(given) => (given.unwrap_or(Tolerance::for_type(dtype)), None),
            Self::Rearranged => {
                const STEPS: f64 = 5.0;
                let Tolerance { rtol, atol } = Tolerance::for_type(dtype);
                (Tolerance { rtol: rtol * STEPS, atol }, Self::rounds(dtype).then_some(0.0))
            }
            Self::Rounding { precision, least_scale } => {
                let coarser = Self::coarser(dtype, precision);
                match Tolerance::across_kernels(dtype).and(Tolerance::across_kernels(coarser)) {
                    Some(tolerance) => (tolerance, Some(least_scale)),
                    None => (Tolerance::EXACT, None),
                }
            }
        }
    }

    /// Whether [`Rounding`](Self::Rounding) gives this type any room.
    pub fn rounds(dtype: DataType) -> bool {
        Tolerance::across_kernels(dtype).is_some()
    }

    /// Of two types, the one that [`Rounding`](Self::Rounding) gives more room.
    pub fn coarser(a: DataType, b: DataType) -> DataType {
        let room = |dtype| Tolerance::across_kernels(dtype).map_or(0.0, |it| it.rtol);
        if room(a) >= room(b) { a } else { b }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rtol {:?}, atol {:?}", self.rtol, self.atol)
    }
}
