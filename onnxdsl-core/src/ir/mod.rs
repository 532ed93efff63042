//! Models in memory.
//!
//! Values are identified by name, as in a file, so a model that breaks the standard's rules can
//! still be held, checked and written back. The empty name is an omitted input or output.

mod attribute;
mod calls;
mod check;
mod dataflow;
mod graph;
mod operation;
mod order;

pub use attribute::{Attribute, AttributeValue, Attributes};
pub use calls::FunctionIndex;
pub use check::CheckName;
pub use graph::{Graph, Initializer, Node, Ports, SparseInitializer, ValueInfo};
pub use operation::Operation;
pub(crate) use order::DepthFirst;

use rustc_hash::FxHashMap;

use crate::Name;
pub use crate::schema::AttributeKind;

/// How deep graphs may lie inside each other. Protobuf parsers refuse more.
pub const MAX_GRAPH_DEPTH: usize = 31;

/// How deep the calls of functions may lie inside each other.
pub const MAX_CALL_DEPTH: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub ir_version: i64,
    pub opsets: Opsets,
    /// Whether its file imports the main domain by leaving the name out. Some tools compare that too.
    pub imports_without_name: bool,
    pub producer_name: String,
    pub producer_version: String,
    pub domain: String,
    pub model_version: i64,
    pub graph: Graph,
    pub functions: Vec<Function>,
    pub notes: Notes,
}

impl Model {
    /// The main graph, then the body of each function.
    pub fn roots(&self) -> impl Iterator<Item = &Graph> {
        [&self.graph].into_iter().chain(self.functions.iter().map(|function| &function.body))
    }

    pub fn roots_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        [&mut self.graph].into_iter().chain(self.functions.iter_mut().map(|it| &mut it.body))
    }

    /// Whether it has one of the IR versions in which every initializer is an input too.
    pub fn lists_weights_as_inputs(&self) -> bool {
        (1..4).contains(&self.ir_version)
    }
}

/// A model-local function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub domain: Name,
    pub overload: Name,
    pub opsets: Opsets,
    /// The attributes that have no default.
    pub attribute_names: Vec<Name>,
    pub attribute_defaults: Attributes,
    /// Holds the function's name and notes too. It has no initializers.
    pub body: Graph,
}

/// The version of each imported domain. The standard's main domain is the empty one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Opsets(pub Vec<(Name, i64)>);

impl Opsets {
    /// Of several imports of one domain the last counts, as in onnxruntime and ONNX's checker.
    pub fn get(&self, domain: &str) -> Option<i64> {
        self.0.iter().rfind(|(name, _)| name == domain).map(|&(_, version)| version)
    }

    pub fn set(&mut self, domain: &str, version: i64) {
        let first = self.0.iter().position(|(name, _)| name == domain).unwrap_or(self.0.len());
        self.remove(domain);
        self.0.insert(first, (domain.into(), version));
    }

    pub fn remove(&mut self, domain: &str) {
        self.0.retain(|(name, _)| name != domain);
    }

    /// The version of each domain, for many lookups.
    pub fn by_domain(&self) -> FxHashMap<&str, i64> {
        self.0.iter().map(|(domain, version)| (domain.as_str(), *version)).collect()
    }
}

/// What a part of a model carries without its meaning depending on it. Usually nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes(Option<Box<NoteFields>>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NoteFields {
    pub doc: String,
    pub metadata: Vec<(String, String)>,
    /// The fields that the IR does not model, as the wire format of the part's message.
    pub unmodelled: Vec<u8>,
}

impl std::ops::Deref for Notes {
    type Target = NoteFields;

    fn deref(&self) -> &NoteFields {
        static NONE: NoteFields =
            NoteFields { doc: String::new(), metadata: Vec::new(), unmodelled: Vec::new() };
        self.0.as_deref().unwrap_or(&NONE)
    }
}

impl std::ops::DerefMut for Notes {
    fn deref_mut(&mut self) -> &mut NoteFields {
        self.0.get_or_insert_default()
    }
}

impl From<NoteFields> for Notes {
    fn from(fields: NoteFields) -> Self {
        Self((fields != NoteFields::default()).then(|| Box::new(fields)))
    }
}
