//! Inference along a graph, node by node.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Fact, Facts, infer};
use crate::ir::{Graph, Node};
use crate::schema::Operation;
use crate::{DataType, Name, Result, Type};

/// What is known of the values of a graph, and of the graphs around it.
///
/// The caller takes it through the nodes in order, so a pass can rewrite them on the way.
pub struct Scope<'a> {
    facts: FxHashMap<Name, Fact>,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    /// Starts from what `graph` stores and declares. Declarations are believed, as runtimes do.
    pub fn new(graph: &Graph, outer: Option<&'a Scope<'a>>) -> Self {
        let declared = graph.value_info.iter().chain(&graph.outputs);
        let mut facts: FxHashMap<Name, Fact> = declared
            .filter(|info| info.ty != Type::Unknown)
            .map(|info| (info.name.clone(), info.ty.clone().into()))
            .collect();
        for stored in &graph.initializers {
            facts.insert(stored.name.clone(), stored.array.clone().into());
        }
        // Last, because an initializer that is also an input is only a default.
        for input in &graph.inputs {
            facts.insert(input.name.clone(), input.ty.clone().into());
        }
        Self { facts, outer }
    }

    /// Nothing is known of a name that has not been met.
    pub fn fact(&self, name: &str) -> &Fact {
        let mut scopes = std::iter::successors(Some(self), |scope| scope.outer);
        scopes.find_map(|scope| scope.facts.get(name)).unwrap_or(&super::site::NOTHING_KNOWN)
    }

    /// Checks a node of the newest opset, and says what is known of its outputs.
    pub fn infer(&self, node: &Node) -> Result<Facts> {
        let output_count = node.outputs.len();
        let Some(op) = node.op() else {
            return Ok(Facts::from_elem(Fact::default(), output_count));
        };
        let inputs: SmallVec<[Option<&Fact>; 4]> =
            node.inputs.iter().map(|name| (!name.is_empty()).then(|| self.fact(name))).collect();
        if node.has_references() {
            let types = inputs.iter().map(|input| input.map(|fact| &fact.ty));
            return Ok(op.newest().check_types(types, output_count)?.map(Fact::from).collect());
        }
        infer(Operation { op, attributes: &node.attributes, output_count }, &inputs)
    }

    /// Adds `fact` to what is known of `name`. It replaces a declaration that contradicts it.
    pub fn record(&mut self, name: &Name, mut fact: Fact) {
        let known = self.facts.entry(name.clone()).or_default();
        if let Ok(both) = fact.ty.unify(&known.ty) {
            fact.ty = both;
        }
        *known = fact;
    }

    /// Learns what it can of the outputs of a node of the newest opset.
    ///
    /// A node that breaks its rule teaches nothing: it may lie in a branch that is never taken.
    pub fn pass(&mut self, node: &Node) {
        if node.outputs.iter().all(|name| self.facts.get(name).is_some_and(is_complete))
            && node.op_type != "Constant"
        {
            return;
        }
        let mut facts = self.infer(node).unwrap_or_default().into_iter();
        for name in node.outputs.iter().filter(|name| !name.is_empty()) {
            self.record(name, facts.next().unwrap_or_default());
        }
    }
}

/// Whether a declaration spares inference. It cannot give the elements of a list of sizes.
fn is_complete(declared: &Fact) -> bool {
    declared.rank().is_some_and(|rank| rank > 1 || declared.dtype() != Some(DataType::I64))
}
