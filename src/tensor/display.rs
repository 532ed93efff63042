//! Tensors as text for people.

use std::fmt;

use onnxdsl_core::text;

use crate::Tensor;
use crate::trace::Handle;

/// Aligned rows as NumPy prints them, with the middle of a large tensor left out. `{:#}` gives one
/// line, and a precision such as `{:.3}` limits the digits of floats.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let x = tensor![[1.0, 2.5], [-30.0, 4.0]];
/// assert_eq!(format!("{x}"), "[[  1.    2.5]\n [-30.    4. ]]");
/// assert_eq!(format!("{x:#}"), "[[1.0, 2.5], [-30.0, 4.0]]");
/// ```
impl<T> fmt::Display for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(self.handle(), f)
    }
}

/// The type and shape, then the elements on one line.
impl<T> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug(self.handle(), f)
    }
}

pub(crate) fn display(handle: &Handle, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match handle {
        Handle::Data(value) => text::write_value(value, f),
        Handle::Graph(_) => debug(handle, f),
    }
}

pub(crate) fn debug(handle: &Handle, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match handle {
        Handle::Data(value) => {
            write!(f, "{} ", value.ty()).and_then(|()| text::write_inline(value, f))
        }
        Handle::Graph(_) => write!(f, "<graph value {}>", handle.ty()),
    }
}
