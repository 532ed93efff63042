//! Finds the nodes that the user wants to keep wide.

use rustc_hash::FxHashSet;

use super::constant;
use crate::graph::{BlockId, NodeId, ROOT, ValueId, WorkGraph};
use crate::{Name, Op, Result, bail, ensure, suggest};

/// A node is meant by its own name, by that of a result or a weight, by its operator, or because a
/// node that calls or encloses it is meant.
pub(super) struct Keeper<'a> {
    names: FxHashSet<&'a str>,
    operators: FxHashSet<&'a str>,
    /// Values outlive the conversion of their nodes.
    results: FxHashSet<ValueId>,
    known_names: Vec<Name>,
    known_operators: Vec<Name>,
}

impl<'a> Keeper<'a> {
    pub(super) fn new(names: &'a [String], operators: &'a [String]) -> Self {
        let [names, operators] = [names, operators].map(|it| it.iter().map(|it| &**it).collect());
        let (results, known_names, known_operators) = Default::default();
        Self { names, operators, results, known_names, known_operators }
    }

    /// Looks at the nodes within `block`, which `caller` runs if there is one.
    pub(super) fn visit(&mut self, graph: &WorkGraph, block: BlockId, caller: Option<NodeId>) {
        if self.names.is_empty() && self.operators.is_empty() {
            return;
        }
        let is_inherited = caller.is_some_and(|caller| self.has(graph, caller));
        for node in graph.nodes(block) {
            let head = &graph[node];
            let constants =
                head.inputs().iter().flatten().filter(|&&it| constant(graph, it).is_some());
            let values = head.results().iter().chain(constants).map(|&it| graph[it].name());
            let first = self.known_names.len();
            self.known_names
                .extend(values.chain([&head.name]).filter(|it| !it.is_empty()).cloned());
            self.known_operators.push(head.op_type.clone());
            let is_named = self.known_names[first..].iter().any(|it| self.names.contains(&**it));
            if is_inherited || is_named || self.operators.contains(&*head.op_type) {
                self.results.extend(head.results());
            }
            head.blocks().iter().for_each(|&inner| self.visit(graph, inner, Some(node)));
        }
    }

    fn has(&self, graph: &WorkGraph, node: NodeId) -> bool {
        graph[node].results().iter().any(|result| self.results.contains(result))
    }

    /// Fails on a name that it has not met. An operator need only exist.
    pub(super) fn check(&self) -> Result<()> {
        let missing = |wanted: &FxHashSet<&'a str>, known: &[Name]| {
            let known = FxHashSet::from_iter(known.iter().map(Name::as_str));
            wanted.iter().copied().filter(|name| !known.contains(name)).collect::<Vec<_>>()
        };
        if let Some(name) = missing(&self.names, &self.known_names).into_iter().min() {
            let hint = suggest::hint("names", name, self.known_names.iter());
            bail!("the model has no node, result or weight `{name}` to keep{hint}");
        }
        for name in missing(&self.operators, &self.known_operators) {
            ensure!(
                Op::all().any(|op| op.name() == name),
                "there is no operator `{name}` to keep{}",
                suggest::hint("operators", name, self.known_operators.iter())
            );
        }
        Ok(())
    }

    pub(super) fn nodes(&self, graph: &WorkGraph) -> FxHashSet<NodeId> {
        graph.nodes_within(ROOT).into_iter().filter(|&node| self.has(graph, node)).collect()
    }
}
