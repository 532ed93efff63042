//! Conversions between arrays of real numbers.

use super::Array;
use crate::element::Real;
use crate::{DataType, Result, dispatch_real, ensure};

impl Array {
    /// Converts each element as [`Real`] describes.
    pub fn cast(&self, to: DataType) -> Result<Self> {
        if to == self.dtype {
            return Ok(self.clone());
        }
        // Going through one wide type keeps the code linear in the number of types.
        if self.dtype == DataType::I64 {
            dispatch_real!(to, T => self.mapped(|x: i64| T::from_i128(x.into())))
        } else if self.dtype == DataType::U64 {
            dispatch_real!(to, T => self.mapped(|x: u64| T::from_i128(x.into())))
        } else if self.dtype.is_integer() {
            dispatch_real!(self.dtype, T => self.mapped(|x: T| x.to_i128() as i64))?.cast(to)
        } else {
            Self::from_f64s(to, self.dims(), &self.to_f64s()?)
        }
    }

    /// Applies `f` to each element.
    pub fn mapped<T: Real, U: Real>(&self, f: impl Fn(T) -> U) -> Result<Self> {
        Self::from_vec(self.dims(), self.values()?.iter().map(|&x| f(x)).collect())
    }

    /// Rounds `values`, in row-major order, to `dtype`.
    pub fn from_f64s(dtype: DataType, dims: &[usize], values: &[f64]) -> Result<Self> {
        dispatch_real!(dtype, T => {
            Self::from_vec(dims, values.iter().map(|&x| <T as Real>::from_f64(x)).collect())
        })
    }

    /// The elements of any real type, in row-major order.
    pub fn to_f64s(&self) -> Result<Vec<f64>> {
        dispatch_real!(self.dtype, T => {
            Ok(self.values::<T>()?.iter().map(|&x| Real::to_f64(x)).collect())
        })
    }

    /// The elements of any integer type, in row-major order. A `u64` that is too large saturates.
    pub fn to_i64s(&self) -> Result<Vec<i64>> {
        ensure!(self.dtype.is_integer(), "expected integers, found {}", self.dtype);
        match self.dtype {
            DataType::I64 => Ok(self.values()?.into_owned()),
            DataType::U64 => self.mapped(|x: u64| x.min(i64::MAX as u64) as i64)?.into_vec(),
            _ => self.cast(DataType::I64)?.into_vec(),
        }
    }
}
