//! Single elements as text, alone or aligned with each other.

use std::fmt;

use crate::element::{Complex32, Complex64, Real, bf16, f16};
use crate::{Array, DataType, Result};

const DEFAULT_PRECISION: usize = 8;

/// An element. A float is the shortest decimal that its own type reads back unchanged.
pub(super) enum Cell {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Complex(f64, f64),
    Text(String),
}

impl Cell {
    pub(super) fn of(scalar: &Array) -> Result<Self> {
        Ok(match scalar.dtype() {
            DataType::Bool => Self::Bool(scalar.item()?),
            DataType::String => Self::Text(scalar.item()?),
            DataType::U64 => Self::Integer(scalar.item::<u64>()?.into()),
            DataType::F16 => Self::Float(shortest::<f16>(scalar.item()?)),
            DataType::BF16 => Self::Float(shortest::<bf16>(scalar.item()?)),
            DataType::F64 => Self::Float(scalar.item()?),
            DataType::Complex64 => {
                let Complex32 { re, im } = scalar.item()?;
                Self::Complex(shortest(re), shortest(im))
            }
            DataType::Complex128 => {
                let Complex64 { re, im } = scalar.item()?;
                Self::Complex(re, im)
            }
            dtype if dtype.is_float() => {
                Self::Float(shortest::<f32>(scalar.cast(DataType::F32)?.item()?))
            }
            _ => Self::Integer(scalar.cast(DataType::I64)?.item::<i64>()?.into()),
        })
    }

    fn parts(&self) -> Option<(f64, f64)> {
        match *self {
            Self::Float(value) => Some((value, 0.0)),
            Self::Complex(re, im) => Some((re, im)),
            _ => None,
        }
    }
}

fn shortest<T: Real>(value: T) -> f64 {
    let exact = value.to_f64();
    let mut decimals = (0..9).filter_map(|digits| format!("{exact:.digits$e}").parse().ok());
    decimals.find(|&decimal| T::from_f64(decimal) == value).unwrap_or(exact)
}

/// As Rust spells a literal.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, f.precision()) {
            (Self::Bool(value), _) => write!(f, "{value}"),
            (Self::Integer(value), _) => write!(f, "{value}"),
            (Self::Text(text), _) => write!(f, "{text:?}"),
            (Self::Float(value), None) => write!(f, "{value:?}"),
            (Self::Float(value), Some(digits)) => write!(f, "{value:.digits$}"),
            (Self::Complex(re, im), None) => write!(f, "{re:?}{im:+?}j"),
            (Self::Complex(re, im), Some(digits)) => write!(f, "{re:.digits$}{im:+.digits$}j"),
        }
    }
}

/// A text for each cell. All but strings have one width.
pub(super) fn aligned(cells: &[Cell], dtype: DataType, precision: Option<usize>) -> Vec<String> {
    let (reals, imaginaries): (Vec<f64>, Vec<f64>) = cells.iter().filter_map(Cell::parts).unzip();
    let floats = |values, plus| aligned_floats(values, dtype, precision, plus);
    if dtype.is_complex() {
        let join = |(re, im): (String, String)| {
            let digits = im.trim_end();
            format!("{re}{digits}j{}", &im[digits.len()..])
        };
        return floats(&reals, "").into_iter().zip(floats(&imaginaries, "+")).map(join).collect();
    }
    if dtype.is_float() {
        return floats(&reals, "");
    }
    let texts: Vec<String> = cells.iter().map(Cell::to_string).collect();
    let width = if dtype == DataType::String { 0 } else { widest(texts.iter()) };
    texts.iter().map(|text| format!("{text:>width$}")).collect()
}

fn widest(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    texts.map(|text| text.as_ref().len()).max().unwrap_or(0)
}

/// Lines up the decimal points. `plus` stands before a number that is not negative.
fn aligned_floats(
    values: &[f64],
    dtype: DataType,
    precision: Option<usize>,
    plus: &str,
) -> Vec<String> {
    let is_scientific = needs_exponents(values, dtype);
    let precision = precision.unwrap_or(DEFAULT_PRECISION);
    let digits: Vec<Option<Digits>> =
        values.iter().map(|&value| Digits::of(value, is_scientific, precision)).collect();
    let fraction_width = widest(digits.iter().flatten().map(|digits| &digits.fraction));
    let exponent_width = widest(digits.iter().flatten().map(|d| format!("{:+03}", d.exponent)));
    let text = |(value, digits): (&f64, &Option<Digits>)| {
        let sign = if value.is_sign_negative() && !value.is_nan() { "-" } else { plus };
        match digits {
            None => format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" }),
            Some(Digits { whole, fraction, exponent }) if is_scientific => {
                format!("{sign}{whole}.{fraction:0<fraction_width$}e{exponent:+0exponent_width$}")
            }
            Some(Digits { whole, fraction, .. }) => {
                format!("{sign}{whole}.{fraction:fraction_width$}")
            }
        }
    };
    let texts: Vec<String> = values.iter().zip(&digits).map(text).collect();
    let width = widest(texts.iter());
    texts.iter().map(|text| format!("{text:>width$}")).collect()
}

/// NumPy's rule: the magnitudes are large, small or far apart.
fn needs_exponents(values: &[f64], dtype: DataType) -> bool {
    let large = match dtype {
        DataType::F64 | DataType::Complex128 => 1e8,
        DataType::F16 => 1e3,
        _ => 1e6,
    };
    let magnitudes = values.iter().map(|value| value.abs()).filter(|&m| m.is_finite() && m > 0.0);
    let (least, most) =
        (magnitudes.clone().fold(f64::MAX, f64::min), magnitudes.fold(0.0, f64::max));
    most >= large || least < 1e-4 || most / least > 1e3
}

/// The digits of a finite magnitude, with no zeros at the end of the fraction.
struct Digits {
    whole: String,
    fraction: String,
    exponent: i32,
}

impl Digits {
    fn of(value: f64, is_scientific: bool, precision: usize) -> Option<Self> {
        let magnitude = Some(value.abs()).filter(|magnitude| magnitude.is_finite())?;
        let (shortest, rounded) = match is_scientific {
            true => (format!("{magnitude:e}"), format!("{magnitude:.precision$e}")),
            false => (format!("{magnitude}"), format!("{magnitude:.precision$}")),
        };
        let text = if shortest.len() <= rounded.len() { shortest } else { rounded };
        let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        Some(Self {
            whole: whole.into(),
            fraction: fraction.trim_end_matches('0').into(),
            exponent: exponent.parse().ok()?,
        })
    }
}
