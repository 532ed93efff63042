//! Casts between numbers and strings.

use std::fmt::Display;
use std::str::FromStr;

use super::Array;
use crate::element::{Real, Rounding};
use crate::{DataType, Result, error};

impl Array {
    /// Reads each string as a number, in plain or scientific notation.
    pub(super) fn parsed(&self, to: DataType, rounding: Rounding) -> Result<Self> {
        let numbers = match to {
            DataType::F32 => self.parsed_by(parse::<f32>),
            DataType::U64 => self.parsed_by(|text| parse_integer(text).map(|x| x as u64)),
            _ if to.is_integer() => self.parsed_by(|text| parse_integer(text).map(|x| x as i64)),
            _ => self.parsed_by(parse::<f64>),
        };
        numbers?.cast_with(to, rounding)
    }

    fn parsed_by<T: Real>(&self, parse: fn(&str) -> Result<T>) -> Result<Self> {
        let numbers =
            self.values::<String>()?.iter().map(|text| parse(text)).collect::<Result<_>>();
        Self::from_vec(self.dims(), numbers?)
    }

    /// Writes each number in plain notation, with the fewest digits that read back as it.
    pub(super) fn printed(&self) -> Result<Self> {
        match self.dtype {
            DataType::F64 => self.printed_as::<f64>(),
            DataType::U64 => self.printed_as::<u64>(),
            dtype if dtype.is_float() => self.printed_as::<f32>(),
            _ => self.printed_as::<i64>(),
        }
    }

    fn printed_as<T: Real + Display>(&self) -> Result<Self> {
        let print = |number: &T| match number.to_f64() {
            f64::INFINITY => "INF".to_owned(),
            f64::NEG_INFINITY => "-INF".to_owned(),
            _ => number.to_string(),
        };
        Self::from_vec(self.dims(), self.cast(T::TYPE)?.values()?.iter().map(print).collect())
    }
}

fn parse<T: FromStr>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| error!("the string {text:?} is not a number"))
}

/// Drops a fraction.
fn parse_integer(text: &str) -> Result<i128> {
    parse(text).or_else(|_| parse(text).map(f64::to_i128))
}
