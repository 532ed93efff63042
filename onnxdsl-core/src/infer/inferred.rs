//! The outcome of inference over a graph.

use rustc_hash::FxHashMap;

use super::Fact;
use crate::ir::Node;
use crate::{Error, Name, Type};

/// What is known of the values that one graph defines. Each subgraph has its own, as siblings may
/// use the same names.
#[derive(Clone, Debug, Default)]
pub struct Inferred {
    pub(super) facts: FxHashMap<Name, Fact>,
    /// By the first output of the node and the name of the attribute, in the order of the nodes.
    pub(super) subgraphs: Vec<(Name, &'static str, Inferred)>,
    /// The nodes that fail whenever they run. Only what is declared is known of their outputs.
    pub broken_nodes: Vec<Error>,
    /// The declared types that their nodes cannot give.
    pub wrong_declarations: Vec<Error>,
}

impl Inferred {
    /// Nothing is known of a value that the graph captures: ask the graph that defines it.
    pub fn fact(&self, name: &str) -> &Fact {
        self.facts.get(name).unwrap_or(Fact::nothing())
    }

    pub fn ty(&self, name: &str) -> &Type {
        &self.fact(name).ty
    }

    /// What is known inside a graph attribute of one of this graph's nodes.
    pub fn subgraph(&self, node: &Node, attribute: &str) -> Option<&Self> {
        let key = (first_output(node)?, attribute);
        let found = self.subgraphs.iter().find(|(output, name, _)| (output, *name) == key);
        found.map(|(.., inferred)| inferred)
    }

    /// Calls `visit` on this, then on every subgraph's.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.subgraphs.iter().for_each(|(.., inferred)| inferred.walk(visit));
    }
}

pub(super) fn first_output(node: &Node) -> Option<&Name> {
    node.outputs.iter().find(|name| !name.is_empty())
}
