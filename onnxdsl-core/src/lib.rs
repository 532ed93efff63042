//! The internals of `onnxdsl`: element types, tensor storage, the graph IR and what works on it.
//!
//! Depend on `onnxdsl` instead. Only what that crate re-exports is stable.

pub mod array;
pub mod check;
pub mod compare;
pub mod convert;
pub mod draw;
pub mod edit;
pub mod element;
mod error;
pub mod expand;
pub mod file;
#[cfg(test)]
mod fixtures;
pub mod fuse;
pub mod golden;
pub mod graph;
pub mod infer;
pub mod ir;
pub mod passes;
pub mod proto;
pub mod quantize;
pub mod rewrite;
pub mod schema;
mod scoped;
mod sort;
pub mod suggest;
pub mod text;
pub mod to_rust;
pub mod types;
mod value;

pub use array::Array;
pub use element::{DataType, Element};
pub use error::{Context, Error, ErrorKind, Result, SourceLocation};
pub use schema::Op;
pub use scoped::Scoped;
pub use sort::Arrange;
pub use types::{Dim, Dims, Shape, Type};
pub use value::Value;

/// The name of a value, node, operator, attribute or size. Cheap to clone.
pub type Name = smol_str::SmolStr;
