//! Compares values element by element.

use std::borrow::Cow;
use std::fmt;

use super::{Bound, Tolerance, scale};
use crate::element::{Complex32, Complex64, Encoding, Real};
use crate::{Array, DataType, Element, Result, Value, dispatch};

/// How a value differs from the expected one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `None` if the types and shapes are the same and every element is close enough.
///
/// With no `tolerance`, each tensor gets that of its type. A NaN equals a NaN, and an infinity
/// only itself. Integers are subtracted exactly. Booleans, strings and the keys of a map must
/// be the same, whatever the tolerance.
pub fn compare_values(
    actual: &Value,
    expected: &Value,
    tolerance: Option<Tolerance>,
) -> Option<Mismatch> {
    compare_within(actual, expected, Bound::Elementwise(tolerance))
}

/// [`compare_values`] with any kind of bound.
pub fn compare_within(actual: &Value, expected: &Value, bound: Bound) -> Option<Mismatch> {
    describe(actual, expected, bound).map(Mismatch)
}

fn describe(actual: &Value, expected: &Value, bound: Bound) -> Option<String> {
    let (actual_type, expected_type) = (actual.ty(), expected.ty());
    let differs = |what| Some(format!("the {what} is {actual_type}, expected {expected_type}"));
    if actual_type.join(&expected_type).is_err() {
        return differs("type");
    }
    let within = |place: &str, text: String| format!("{place}: {text}");
    match (actual, expected) {
        (Value::Tensor(a), Value::Tensor(e)) if a.dims() != e.dims() => differs("shape"),
        (Value::Tensor(a), Value::Tensor(e)) => describe_elements(a, e, bound),
        (Value::Sequence { items: a, .. }, Value::Sequence { items: e, .. }) => {
            if a.len() != e.len() {
                return Some(format!("the sequence's length is {}, expected {}", a.len(), e.len()));
            }
            a.iter().zip(e.iter()).enumerate().find_map(|(position, (a, e))| {
                describe(a, e, bound).map(|text| within(&format!("item {position}"), text))
            })
        }
        (Value::Optional { item: a, .. }, Value::Optional { item: e, .. }) => match (a, e) {
            (Some(a), Some(e)) => describe(a, e, bound),
            (Some(a), None) => Some(format!("the optional holds {}, expected nothing", a.ty())),
            (None, Some(e)) => Some(format!("the optional is empty, expected {}", e.ty())),
            (None, None) => None,
        },
        (Value::Map(a), Value::Map(e)) => {
            let part = |place, a: &Array, e: &Array, bound| {
                describe(&a.clone().into(), &e.clone().into(), bound).map(|t| within(place, t))
            };
            part("keys", &a.0, &e.0, Bound::Elementwise(None))
                .or_else(|| part("values", &a.1, &e.1, bound))
        }
        _ => differs("type"),
    }
}

fn describe_elements(actual: &Array, expected: &Array, bound: Bound) -> Option<String> {
    if actual == expected {
        return None;
    }
    let dtype = expected.dtype();
    let (tolerance, least_scale) = bound.for_type(dtype);
    let (actual_elements, expected_elements) = match (Elements::of(actual), Elements::of(expected))
    {
        (Ok(actual), Ok(expected)) => (actual, expected),
        (Err(error), _) | (_, Err(error)) => return Some(error.to_string()),
    };
    let pair = |position| (actual_elements.get(position), expected_elements.get(position));
    let scales = least_scale.map(|least| {
        // An element that agrees exactly, as a mask's does, says nothing about the rounding.
        let rounded = |(actual, expected): (Scalar<'_>, Scalar<'_>)| {
            if actual == expected { 0.0 } else { expected.magnitude() }
        };
        let magnitudes: Vec<f64> = (0..expected.len()).map(pair).map(rounded).collect();
        scale::of_each_element(&magnitudes, expected.dims(), least)
    });
    let scale = |position: usize| scales.as_ref().map_or(0.0, |scales| scales[position]);

    let mut count = 0;
    let faults = (0..expected.len()).filter_map(|position| {
        let (actual, expected) = pair(position);
        Some((position, fault(actual, expected, tolerance, scale(position))?))
    });
    let (position, worst) = (faults.inspect(|_| count += 1))
        .reduce(|worst, next| if next.1.excess > worst.1.excess { next } else { worst })?;

    let (found, wanted) = pair(position);
    let verb = if count == 1 { "differs" } else { "differ" };
    let mut text = format!("{count} of {} elements {verb} in {}", expected.len(), expected.ty());
    if tolerance != Tolerance::EXACT {
        text += &format!(" ({tolerance})");
    }
    text += &format!("; the worst is at {:?}", coordinates(position, expected.dims()));
    text += &format!(": {}, expected {}", found.show(dtype), wanted.show(dtype));
    if worst.error.is_finite() {
        text += &match scale(position) {
            0.0 => format!(" (error {:.2e})", worst.error),
            scale => format!(" (error {:.2e}, at a scale of {scale:.2e})", worst.error),
        };
    }
    Some(text)
}

struct Fault {
    /// Infinite where a distance makes no sense.
    error: f64,
    /// How far the error goes beyond what is allowed.
    excess: f64,
}

fn fault(
    actual: Scalar<'_>,
    expected: Scalar<'_>,
    tolerance: Tolerance,
    scale: f64,
) -> Option<Fault> {
    let error = match (actual, expected) {
        _ if actual == expected => return None,
        (Scalar::Integer(a), Scalar::Integer(e)) => a.abs_diff(e) as f64,
        (Scalar::Float(a), Scalar::Float(e)) => distance(a, e),
        (Scalar::Complex(a), Scalar::Complex(e)) => {
            distance(a.re, e.re).hypot(distance(a.im, e.im))
        }
        _ => f64::INFINITY,
    };
    if error.is_infinite() {
        return Some(Fault { error, excess: error });
    }
    let allowed = tolerance.allowed_error(expected.magnitude().max(scale));
    let is_close = error == 0.0 || error <= allowed;
    (!is_close).then_some(Fault { error, excess: error - allowed })
}

/// Never NaN.
fn distance(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0.0,
        (false, false) if a == b => 0.0,
        (false, false) => (a - b).abs(),
        _ => f64::INFINITY,
    }
}

fn coordinates(mut position: usize, dims: &[usize]) -> Vec<usize> {
    let mut index = vec![0; dims.len()];
    for (coordinate, size) in index.iter_mut().zip(dims).rev() {
        (position, *coordinate) = (position / size, position % size);
    }
    index
}

/// An element, in a form that loses nothing.
#[derive(Clone, Copy, PartialEq)]
enum Scalar<'a> {
    Integer(i128),
    Float(f64),
    Complex(Complex64),
    Bool(bool),
    Text(&'a str),
}

impl Scalar<'_> {
    /// Zero for what is no finite number.
    fn magnitude(self) -> f64 {
        let magnitude = match self {
            Self::Integer(value) => value.abs() as f64,
            Self::Float(value) => value.abs(),
            Self::Complex(value) => value.norm(),
            Self::Bool(_) | Self::Text(_) => 0.0,
        };
        if magnitude.is_finite() { magnitude } else { 0.0 }
    }

    fn show(self, dtype: DataType) -> String {
        let float = |value: f64| match dtype {
            DataType::F64 | DataType::Complex128 => format!("{value:?}"),
            _ => format!("{:?}", value as f32),
        };
        match self {
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => float(value),
            Self::Complex(value) => format!("({}, {})", float(value.re), float(value.im)),
            Self::Bool(value) => value.to_string(),
            Self::Text(text) => format!("{text:?}"),
        }
    }
}

/// A tensor's elements, in row-major order.
enum Elements<'a> {
    Texts(Cow<'a, [String]>),
    Numbers(Box<dyn Fn(usize) -> Scalar<'static> + 'a>),
}

impl<'a> Elements<'a> {
    fn of(array: &'a Array) -> Result<Self> {
        let dtype = array.dtype();
        match dtype {
            DataType::String => array.values().map(Self::Texts),
            DataType::Bool => Self::read(array, Scalar::Bool),
            DataType::Complex128 => Self::read(array, Scalar::Complex),
            DataType::Complex64 => Self::read(array, |value: Complex32| {
                Scalar::Complex(Complex64::new(value.re.into(), value.im.into()))
            }),
            _ if let Some(encoding) = Encoding::of(dtype) => {
                let patterns = array.words::<u8>()?;
                Ok(Self::Numbers(Box::new(move |at| match encoding.decode(patterns[at]) {
                    value if dtype.is_float() => Scalar::Float(value),
                    value => Scalar::Integer(value as i128),
                })))
            }
            _ if dtype.is_float() => dispatch!(dtype, T in [halves, floats] => {
                Self::read(array, |value: T| Scalar::Float(Real::to_f64(value)))
            }),
            _ => dispatch!(dtype, T in [integers] => {
                Self::read(array, |value: T| Scalar::Integer(value.into()))
            }),
        }
    }

    fn read<T: Element + Copy>(array: &'a Array, widen: fn(T) -> Scalar<'static>) -> Result<Self> {
        let values = array.values::<T>()?;
        Ok(Self::Numbers(Box::new(move |position| widen(values[position]))))
    }

    fn get(&self, position: usize) -> Scalar<'_> {
        match self {
            Self::Texts(texts) => Scalar::Text(&texts[position]),
            Self::Numbers(read) => read(position),
        }
    }
}
