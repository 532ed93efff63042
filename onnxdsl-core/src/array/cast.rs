//! Conversions between element types.

use half::slice::HalfFloatSliceExt;

use super::Array;
use crate::element::{Encoding, Real, Rounding, bf16, f16};
use crate::{DataType, Result, bail, dispatch_real, ensure};

impl Array {
    /// Converts each element as ONNX's Cast does by default. See [`Real`].
    pub fn cast(&self, to: DataType) -> Result<Self> {
        self.cast_with(to, Rounding::default())
    }

    /// Like [`cast`](Self::cast), with a choice of how narrow floats are rounded.
    pub fn cast_with(&self, to: DataType, rounding: Rounding) -> Result<Self> {
        use DataType::{BF16, F16, F32, F64, I64, U64};
        let from = self.dtype;
        // Casts from and to the common wide types are direct. The rest go through one of those,
        // which loses nothing and keeps the code linear in the number of types.
        match (from, to, Encoding::of(from), Encoding::of(to)) {
            _ if from == to => Ok(self.clone()),
            _ if from.is_complex() || to.is_complex() => bail!("{from} cannot be cast to {to}"),
            (DataType::String, ..) => self.parsed(to, rounding),
            (_, DataType::String, ..) => self.printed(),
            (_, _, Some(encoding), _) => self.decoded(encoding)?.cast_with(to, rounding),
            (F32, F16, ..) => self.in_bulk(<[f16]>::convert_from_f32_slice),
            (F32, BF16, ..) => self.mapped(bf16::from_f32),
            (F16, F32, ..) => self.in_bulk(|out, halves: &[f16]| halves.convert_to_f32_slice(out)),
            (BF16, F32, ..) => self.mapped(bf16::to_f32),
            (F32, ..) => self.cast_from::<f32>(to, rounding),
            (F64, ..) => self.cast_from::<f64>(to, rounding),
            (I64, ..) => self.cast_from::<i64>(to, rounding),
            (U64, ..) => self.cast_from::<u64>(to, rounding),
            (_, F32, ..) => dispatch_real!(from, T => self.mapped(convert::<T, f32>)),
            (_, I64, ..) => dispatch_real!(from, T => self.mapped(convert::<T, i64>)),
            _ => self.cast(if from.is_float() { F32 } else { I64 })?.cast_with(to, rounding),
        }
    }

    fn cast_from<T: Real>(&self, to: DataType, rounding: Rounding) -> Result<Self> {
        let Some(encoding) = Encoding::of(to) else {
            return dispatch_real!(to, U => self.mapped(convert::<T, U>));
        };
        let encode = |x: T| match T::TYPE.is_float() {
            true => encoding.encode(x.to_f64(), rounding),
            false => encoding.encode_integer(x.to_i128(), rounding),
        };
        self.mapped(encode)?.reinterpreted(to)
    }

    /// The exact values of a narrow type, as `f32` or `i8`.
    fn decoded(&self, encoding: Encoding) -> Result<Self> {
        let patterns = self.clone().reinterpreted(DataType::U8)?;
        if self.dtype.is_integer() {
            return patterns.mapped(|pattern: u8| encoding.decode(pattern) as i8);
        }
        let table: [f32; 256] =
            std::array::from_fn(|pattern| encoding.decode(pattern as u8) as f32);
        patterns.mapped(|pattern: u8| table[usize::from(pattern)])
    }

    fn in_bulk<T: Real, U: Real>(&self, convert: fn(&mut [U], &[T])) -> Result<Self> {
        let mut converted = vec![U::default(); self.len()];
        convert(&mut converted, &self.values()?);
        Self::from_vec(self.dims(), converted)
    }

    /// Applies `f` to each element.
    pub fn mapped<T: Real, U: Real>(&self, f: impl Fn(T) -> U) -> Result<Self> {
        Self::from_vec(self.dims(), self.values()?.iter().map(|&x| f(x)).collect())
    }

    /// Rounds `values`, in row-major order, to the real type `dtype`.
    pub fn from_f64s(dtype: DataType, dims: &[usize], values: &[f64]) -> Result<Self> {
        expect_real(dtype)?;
        Self::from_vec(dims, values.to_vec())?.cast(dtype)
    }

    /// The elements of any real type, in row-major order.
    pub fn to_f64s(&self) -> Result<Vec<f64>> {
        expect_real(self.dtype)?;
        self.cast(DataType::F64)?.into_vec()
    }

    /// The element of an array that holds one real number, whatever its rank.
    pub fn only_number(&self) -> Option<f64> {
        (self.len() == 1).then(|| self.to_f64s().ok()?.pop())?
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

#[inline]
fn convert<T: Real, U: Real>(x: T) -> U {
    if T::TYPE.is_float() { U::from_f64(x.to_f64()) } else { U::from_i128(x.to_i128()) }
}

fn expect_real(dtype: DataType) -> Result<()> {
    ensure!(
        !dtype.is_complex() && dtype != DataType::String,
        "expected real numbers, found {dtype}"
    );
    Ok(())
}
