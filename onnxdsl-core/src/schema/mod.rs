//! The signature of each version of each standard operator, and of some of onnxruntime's own.

#[rustfmt::skip]
#[allow(clippy::upper_case_acronyms, clippy::excessive_precision)]
mod generated;
mod kernels;
mod kinds;
mod signature;
mod table;
mod type_set;

use std::fmt;

use generated::OPERATORS;
pub use generated::Op;
pub use kernels::{MissingKernel, NEWEST_ONNXRUNTIME_OPSET};
pub use table::OpTable;
pub use type_set::TypeSet;

/// The newest version of the main domain. Rules, kernels and scripts all speak this one.
pub const NEWEST_OPSET: i64 = 29;

/// What an export has unless it asks for another.
pub const DEFAULT_OPSET: i64 = 21;

/// The domain of classical machine learning.
pub const ML_DOMAIN: &str = "ai.onnx.ml";
pub const NEWEST_ML_OPSET: i64 = 5;

/// The domain of onnxruntime's own operators.
pub const MICROSOFT_DOMAIN: &str = "com.microsoft";

#[derive(Debug)]
pub struct Schema {
    pub op: Op,
    /// The first opset that has this version.
    pub since: i64,
    pub deprecated: bool,
    /// Otherwise only onnxruntime has it. Such a version is read, but never written.
    pub is_standard: bool,
    pub inputs: &'static [Parameter],
    pub outputs: &'static [Parameter],
    pub attributes: &'static [AttributeSpec],
    /// The types that each type variable may take.
    pub constraints: &'static [TypeSet],
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    /// An index into [`Schema::constraints`].
    pub constraint: usize,
    pub arity: Arity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    Single,
    Optional,
    Variadic { at_least: usize, one_type: bool },
}

#[derive(Debug)]
pub struct AttributeSpec {
    pub name: &'static str,
    pub kind: AttributeKind,
    pub absent: Absent,
}

/// The discriminants are the codes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AttributeKind {
    Float = 1,
    Int,
    String,
    Tensor,
    Graph,
    Floats,
    Ints,
    Strings,
    Tensors,
    Graphs,
    SparseTensor,
    SparseTensors,
    TypeProto,
    TypeProtos,
}

/// What it means when a node does not give an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absent {
    Required,
    Unset,
    Int(i64),
    Float(f32),
    String(&'static str),
    Ints(&'static [i64]),
    Floats(&'static [f32]),
    Strings(&'static [&'static str]),
}

impl Op {
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        OPERATORS.iter().map(|(.., versions)| versions[0].op)
    }

    pub fn find(domain: &str, name: &str) -> Option<Self> {
        let found = OPERATORS.binary_search_by_key(&(name, domain), |it| (it.0, it.1));
        Some(OPERATORS[found.ok()?].2[0].op)
    }

    /// Like [`find`](Self::find), but not onnxruntime's own.
    pub fn find_standard(domain: &str, name: &str) -> Option<Self> {
        Self::find(domain, name).filter(|op| op.is_standard())
    }

    pub fn is_standard(self) -> bool {
        self.newest().is_standard
    }

    pub fn name(self) -> &'static str {
        OPERATORS[self as usize].0
    }

    pub fn domain(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    /// Oldest first.
    pub fn versions(self) -> &'static [Schema] {
        OPERATORS[self as usize].2
    }

    pub fn newest(self) -> &'static Schema {
        let versions = self.versions();
        &versions[versions.len() - 1]
    }

    /// The version in force at `opset` of this operator's domain.
    pub fn at(self, opset: i64) -> Option<&'static Schema> {
        self.versions().iter().rfind(|schema| schema.since <= opset)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Schema {
    pub fn attribute(&self, name: &str) -> Option<&'static AttributeSpec> {
        self.attributes.iter().find(|spec| spec.name == name)
    }

    /// The parameter that takes the input at `position`.
    pub fn input(&self, position: usize) -> Option<&'static Parameter> {
        parameter_at(self.inputs, position)
    }

    /// The parameter that gives the output at `position`.
    pub fn output(&self, position: usize) -> Option<&'static Parameter> {
        parameter_at(self.outputs, position)
    }
}

fn parameter_at(parameters: &[Parameter], position: usize) -> Option<&Parameter> {
    let variadic = || parameters.last().filter(|last| matches!(last.arity, Arity::Variadic { .. }));
    parameters.get(position).or_else(variadic)
}
