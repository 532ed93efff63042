//! Declared shapes.

use std::fmt;
use std::str::FromStr;

use onnxdsl_core::{Dim, ensure, error};

use crate::{Error, Result};

/// The declared shape of a model's input or output, in which each size is fixed, named or unknown.
///
/// [`shape!`](crate::shape) creates a shape, and `parse` reads one from text. For the sizes of an
/// actual tensor, see [`Tensor::dims`](crate::Tensor::dims).
///
/// ```
/// # use onnxdsl::prelude::*;
/// assert_eq!(shape![batch, 3, _].to_string(), "[batch, 3, ?]");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) onnxdsl_core::Shape);

impl Shape {
    /// Returns the number of axes, or `None` if that number is unknown.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(shape![batch, 3].rank(), Some(2));
    /// ```
    #[doc(alias = "ndim")]
    pub fn rank(&self) -> Option<usize> {
        self.0.rank()
    }

    /// Returns the size of `axis`, if that size is a fixed number.
    ///
    /// A negative axis counts from the end. An axis that is out of range gives `None`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let shape = shape![batch, 3];
    /// assert_eq!((shape.size(0), shape.size(-1)), (None, Some(3)));
    /// ```
    #[doc(alias = "dim_value")]
    pub fn size(&self, axis: i64) -> Option<usize> {
        self.0.dim(axis).fixed()?.try_into().ok()
    }

    /// Returns the name of the size of `axis`, if that size has a name.
    ///
    /// A negative axis counts from the end. An axis that is out of range gives `None`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let shape = shape![batch, 3];
    /// assert_eq!((shape.size_name(0), shape.size_name(1)), (Some("batch".into()), None));
    /// ```
    #[doc(alias = "dim_param")]
    pub fn size_name(&self, axis: i64) -> Option<String> {
        self.0.dim(axis).name().map(ToString::to_string)
    }
}

/// Prints a shape as `[batch, 3, ?]`, where `?` is an unknown size. A shape of unknown rank prints
/// as `[...]`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Reads the text that [`Display`](fmt::Display) writes. The brackets may be left out, and `_` and
/// `-1` also stand for an unknown size.
///
/// ```
/// # use onnxdsl::prelude::*;
/// assert_eq!("batch, 3, ?".parse::<onnxdsl::Shape>()?, shape![batch, 3, _]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Errors
///
/// Fails if a size is not a whole number, a name or one of the marks for an unknown size. A name
/// consists of letters, digits, `_` and `.`, and does not start with a digit.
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
