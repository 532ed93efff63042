//! Graphs, their nodes and their values.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{AttributeValue, Attributes, Notes};
use crate::{Array, Dims, Error, Name, Op, SourceLocation, Type};

const SOURCE_LOCATION_KEY: &str = "onnxdsl.source_location";

/// The names of a node's inputs or outputs.
pub type Ports = SmallVec<[Name; 2]>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub name: Name,
    pub inputs: Vec<ValueInfo>,
    pub outputs: Vec<ValueInfo>,
    pub initializers: Vec<Initializer>,
    pub sparse_initializers: Vec<SparseInitializer>,
    pub nodes: Vec<Node>,
    /// The declared types of other values.
    pub value_info: Vec<ValueInfo>,
    pub notes: Notes,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValueInfo {
    pub name: Name,
    pub ty: Type,
    pub notes: Notes,
}

/// A tensor stored in a model: a weight, or the value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub struct Initializer {
    pub name: Name,
    pub array: Array,
    pub notes: Notes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SparseInitializer {
    /// Holds the name too.
    pub values: Initializer,
    /// Flat positions `[n]`, or coordinates `[n, rank]`.
    pub indices: Initializer,
    pub dims: Dims,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: Name,
    pub domain: Name,
    pub op_type: Name,
    pub overload: Name,
    pub inputs: Ports,
    pub outputs: Ports,
    pub attributes: Attributes,
    pub notes: Notes,
    /// The line of the script that made this node. Not part of the file.
    pub origin: Option<SourceLocation>,
}

impl ValueInfo {
    pub fn new(name: impl Into<Name>, ty: Type) -> Self {
        Self { name: name.into(), ty, notes: Notes::default() }
    }
}

impl Initializer {
    pub fn new(name: impl Into<Name>, array: Array) -> Self {
        Self { name: name.into(), array, notes: Notes::default() }
    }
}

impl Node {
    pub fn new<I: Into<Name>, O: Into<Name>>(
        op: Op,
        inputs: impl IntoIterator<Item = I>,
        outputs: impl IntoIterator<Item = O>,
        attributes: Attributes,
    ) -> Self {
        Self {
            domain: Name::new_static(op.domain()),
            op_type: Name::new_static(op.name()),
            inputs: inputs.into_iter().map(Into::into).collect(),
            outputs: outputs.into_iter().map(Into::into).collect(),
            attributes,
            ..Self::default()
        }
    }

    /// The operator, if it is one of the standard's.
    pub fn op(&self) -> Option<Op> {
        Op::find_standard(&self.domain, &self.op_type)
    }

    /// How messages refer to this node.
    pub fn label(&self) -> String {
        let label = match (self.name.as_str(), self.outputs.iter().find(|name| !name.is_empty())) {
            ("", Some(output)) => format!("the node that makes `{output}`"),
            (name, _) => format!("node `{name}`"),
        };
        // An origin is reported apart from the message.
        match self.source_location().filter(|_| self.origin.is_none()) {
            Some(line) => format!("{label} from {line}"),
            None => label,
        }
    }

    /// The `file:line` of the script that made this node, from its origin or else its metadata.
    pub fn source_location(&self) -> Option<String> {
        let stored = || self.notes.metadata.iter().find(|(key, _)| key == SOURCE_LOCATION_KEY);
        let known = self.origin.map(|origin| format!("{}:{}", origin.file(), origin.line()));
        known.or_else(|| stored().map(|(_, line)| line.clone()))
    }

    /// Puts the [source location](Self::source_location) in the metadata, which a file keeps.
    pub fn store_source_location(&mut self) {
        if let Some(line) = self.source_location() {
            self.notes.metadata.retain(|(key, _)| key != SOURCE_LOCATION_KEY);
            self.notes.metadata.push((SOURCE_LOCATION_KEY.into(), line));
        }
    }

    /// Says that `error` happened at this node, and at which line if a script made it.
    #[cold]
    pub fn blame(&self, error: Error) -> Error {
        error.within(self.label()).at(self.origin)
    }

    pub fn subgraphs(&self) -> impl Iterator<Item = &Graph> {
        self.attributes.iter().flat_map(|attribute| attribute.value.graphs())
    }

    pub fn subgraphs_mut(&mut self) -> impl Iterator<Item = &mut Graph> {
        self.attributes.iter_mut().flat_map(|attribute| match &mut attribute.value {
            AttributeValue::Graph(graph) => std::slice::from_mut(&mut **graph),
            AttributeValue::Graphs(graphs) => graphs,
            _ => &mut [],
        })
    }

    /// Every value that this node reads: its inputs, then what its subgraphs capture.
    pub fn reads(&self) -> impl Iterator<Item = &Name> {
        let inputs = self.inputs.iter().filter(|name| !name.is_empty());
        inputs.chain(self.subgraphs().flat_map(Graph::captures))
    }
}

impl Graph {
    /// The names that this graph itself gives a value, not counting its subgraphs.
    pub fn defined_names(&self) -> impl Iterator<Item = &Name> {
        let inputs = self.inputs.iter().map(|input| &input.name);
        let results = self.nodes.iter().flat_map(|node| &node.outputs);
        inputs.chain(self.initializer_names()).chain(results).filter(|name| !name.is_empty())
    }

    pub fn initializer_names(&self) -> impl Iterator<Item = &Name> {
        let sparse = self.sparse_initializers.iter().map(|sparse| &sparse.values);
        self.initializers.iter().chain(sparse).map(|initializer| &initializer.name)
    }

    /// The inputs that a caller must give: those with no initializer as their default.
    pub fn required_inputs(&self) -> impl Iterator<Item = &ValueInfo> {
        let defaults: FxHashSet<_> = self.initializer_names().collect();
        self.inputs.iter().filter(move |input| !defaults.contains(&input.name))
    }

    /// The values of enclosing graphs that this one reads, each once, in order of first use.
    pub fn captures(&self) -> Vec<&Name> {
        let mut seen: FxHashSet<_> = self.defined_names().collect();
        let outputs = self.outputs.iter().map(|output| &output.name);
        let reads = self.nodes.iter().flat_map(Node::reads).chain(outputs);
        reads.filter(|name| seen.insert(name)).collect()
    }

    /// Calls `visit` on this graph, then on every graph inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Graph)) {
        visit(self);
        self.nodes.iter().flat_map(Node::subgraphs).for_each(|graph| graph.walk(visit));
    }

    /// Calls `visit` on this graph, then on every graph inside it.
    pub fn walk_mut(&mut self, visit: &mut dyn FnMut(&mut Graph)) {
        visit(self);
        self.nodes.iter_mut().flat_map(Node::subgraphs_mut).for_each(|graph| graph.walk_mut(visit));
    }

    /// Lets `rename` edit every mention of a value, in subgraphs too.
    pub fn rename_values(&mut self, rename: &mut dyn FnMut(&mut Name)) {
        self.walk_mut(&mut |graph| {
            let infos =
                graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info);
            let sparse = graph.sparse_initializers.iter_mut().map(|sparse| &mut sparse.values);
            let stored = graph.initializers.iter_mut().chain(sparse);
            let ports = graph
                .nodes
                .iter_mut()
                .flat_map(|node| node.inputs.iter_mut().chain(&mut node.outputs));
            infos
                .map(|info| &mut info.name)
                .chain(stored.map(|initializer| &mut initializer.name))
                .chain(ports.filter(|name| !name.is_empty()))
                .for_each(&mut *rename);
        });
    }
}
