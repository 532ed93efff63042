//! Declared shapes.

use std::fmt;
use std::str::FromStr;

use onnxdsl_core::{Dim, ensure, error};

use crate::{Error, Result};

/// A shape whose sizes may be named or unknown. [`shape!`](crate::shape) makes one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) onnxdsl_core::Shape);

impl Shape {
    /// The number of axes, if it is known.
    pub fn rank(&self) -> Option<usize> {
        self.0.rank()
    }

    /// The size of `axis`, if it is fixed. A negative axis counts from the end.
    pub fn size(&self, axis: i64) -> Option<usize> {
        self.0.dim(axis).fixed()?.try_into().ok()
    }

    /// The name of the size of `axis`, if it has one. A negative axis counts from the end.
    pub fn size_name(&self, axis: i64) -> Option<String> {
        self.0.dim(axis).name().map(ToString::to_string)
    }
}

/// `[batch, 3, ?]`, or `[...]` for an unknown rank.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Reads what [`Display`](fmt::Display) writes. The brackets may be left out, and `_` and `-1` mean `?`.
///
/// ```
/// assert_eq!("batch, 3, ?".parse::<onnxdsl::Shape>()?, onnxdsl::shape![batch, 3, _]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        Ok(Self(
            match text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text).trim()
            {
                "" => onnxdsl_core::Shape::scalar(),
                "..." => onnxdsl_core::Shape::UNKNOWN,
                sizes => {
                    sizes.split(',').map(|size| parse_size(size.trim())).collect::<Result<_>>()?
                }
            },
        ))
    }
}

fn parse_size(text: &str) -> Result<Dim> {
    let malformed =
        || error!("`{text}` is no size; write numbers, names or `?`, with commas between them");
    match text {
        "?" | "_" | "-1" => Ok(Dim::Unknown),
        _ if text.starts_with(|it: char| it.is_ascii_digit()) => {
            text.parse().map(Dim::Fixed).map_err(|_| malformed())
        }
        _ => {
            let is_name = !text.is_empty()
                && text.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '.');
            ensure!(is_name, "{}", malformed());
            Ok(Dim::named(text))
        }
    }
}
