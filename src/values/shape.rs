//! Declared shapes.

use std::fmt;

/// A shape whose sizes may be named or unknown. [`shape!`](crate::shape) makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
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
