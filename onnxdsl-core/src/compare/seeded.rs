//! Made-up inputs that are the same in every run.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::array::element_count;
use crate::{Array, DataType, Result, Shape, Type, Value, bail, ensure, error};

/// A file can declare any size, so a larger input must be given.
const MAX_ELEMENTS: usize = 1 << 28;

pub struct Seeded(Rng);

impl Seeded {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// Data of a type whose sizes are fixed, with its numbers in `range`.
    pub fn value(&mut self, ty: &Type, range: &RangeInclusive<f64>) -> Result<Value> {
        let unknown = |shape: &Shape| error!("no data can be made up for the shape {shape}");
        Ok(match ty {
            Type::Tensor(dtype, shape) => {
                self.array(*dtype, &shape.to_fixed().ok_or_else(|| unknown(shape))?, range)?.into()
            }
            Type::Sequence(item) => {
                Value::sequence(item, vec![self.value(item, range)?, self.value(item, range)?])
            }
            Type::Optional(item) => Value::optional(item, Some(self.value(item, range)?)),
            _ => bail!("no data can be made up for the type {ty}"),
        })
    }

    fn array(
        &mut self,
        dtype: DataType,
        dims: &[usize],
        range: &RangeInclusive<f64>,
    ) -> Result<Array> {
        let count = element_count(dims)?;
        ensure!(count <= MAX_ELEMENTS, LimitExceeded, "{dtype}{dims:?} is too large to make up");
        if dtype == DataType::Bool {
            return Array::from_vec(dims, (0..count).map(|_| self.0.bool()).collect());
        }
        let low = if dtype.is_unsigned() { range.start().max(0.0) } else { *range.start() };
        let (high, is_float) = (*range.end(), dtype.is_float());
        let whole = low.ceil() as i64..=high.floor() as i64;
        // Zeros and ties tell `>` from `>=`.
        let number = |_| match !whole.is_empty() && (!is_float || self.0.u8(..8) == 0) {
            true => self.0.i64(whole.clone()) as f32,
            false => (low + (high - low) * self.0.f64()) as f32,
        };
        Array::from_vec(dims, (0..count).map(number).collect())?.cast(dtype)
    }
}
