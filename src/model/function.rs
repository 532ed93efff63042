//! The functions that a model defines.

use std::fmt;

use onnxdsl_core::{ir, proto};

use super::{Graph, Model};
use crate::Result;

/// A function of a [`Model`], such as `#[script(function)]` makes.
#[derive(Clone, Copy)]
pub struct Function<'a>(&'a ir::Function);

impl Model {
    /// The functions that the model defines.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.ir().functions.iter().map(Function)
    }
}

impl<'a> Function<'a> {
    /// The name, which a calling node has as its operator's.
    pub fn name(self) -> &'a str {
        &self.0.body.name
    }

    /// The domain.
    pub fn domain(self) -> &'a str {
        &self.0.domain
    }

    /// The names of the attributes: those with no default, then the others.
    pub fn attribute_names(self) -> impl Iterator<Item = &'a str> {
        let with_defaults = self.0.attribute_defaults.iter().map(|attribute| &attribute.name);
        self.0.attribute_names.iter().chain(with_defaults).map(|name| name.as_str())
    }

    /// The inputs, nodes and outputs.
    pub fn body(self) -> Graph<'a> {
        Graph(&self.0.body)
    }

    /// The function alone, as a serialised `FunctionProto`.
    pub fn to_bytes(self) -> Result<Vec<u8>> {
        proto::encode_function(self.0)
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}.{:?}", self.domain(), self.body())
    }
}
