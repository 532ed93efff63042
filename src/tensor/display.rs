//! Tensors as text for people.

use std::fmt;

use onnxdsl_core::text;

use crate::Tensor;
use crate::trace::Handle;

/// Prints aligned rows as NumPy does, and leaves out the middle of a large tensor. `{:#}` prints
/// one line, and a precision such as `{:.3}` limits the digits of floats.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![[1.0, 2.5], [-30.0, 4.0]];
/// assert_eq!(format!("{x}"), "[[  1.    2.5]\n [-30.    4. ]]");
/// assert_eq!(format!("{x:#}"), "[[1.0, 2.5], [-30.0, 4.0]]");
/// ```
impl<T> fmt::Display for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(self.handle(), f)
    }
}

/// Prints the element type and the shape, and then the elements on one line.
///
/// ```
/// # use onnxdsl::prelude::*;
/// assert_eq!(format!("{:?}", tensor![1_i64, 2]), "int64[2] [1, 2]");
/// ```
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
