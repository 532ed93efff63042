//! Finds the checks that cannot fail.
//!
//! A trace cannot see that `x` and `x > 0` have one size if that size has no name. So the shapes
//! are inferred once more, with a name for every size.

use onnxdsl_core::Name;
use onnxdsl_core::infer::{Fact, Scope};
use onnxdsl_core::ir::Graph;
use rustc_hash::FxHashSet;

/// The tokens of the checks that always hold.
pub(super) fn proven_checks(graph: &Graph) -> FxHashSet<Name> {
    let mut prover = Prover::default();
    prover.graph(graph, None);
    prover.proven
}

#[derive(Default)]
struct Prover {
    proven: FxHashSet<Name>,
    name_count: usize,
}

impl Prover {
    fn graph(&mut self, graph: &Graph, outer: Option<&Scope<'_>>) {
        let mut scope = Scope::new(graph, outer);
        for input in &graph.inputs {
            self.learn(&input.name, Fact::default(), &mut scope);
        }
        for node in &graph.nodes {
            node.subgraphs().for_each(|subgraph| self.graph(subgraph, Some(&scope)));
            if node.as_check().is_some() && scope.fact(&node.inputs[1]).ints() == Some(vec![0]) {
                self.proven.insert(node.outputs[0].clone());
            }
            let is_plain = node.subgraphs().next().is_none();
            let inferred = is_plain.then(|| scope.infer(node).ok()).flatten();
            let mut facts = inferred.unwrap_or_default().into_iter();
            for output in &node.outputs {
                self.learn(output, facts.next().unwrap_or_default(), &mut scope);
            }
        }
    }

    /// Adds `fact` to what the trace knew of the value.
    fn learn(&mut self, name: &Name, mut fact: Fact, scope: &mut Scope<'_>) {
        fact.ty = fact.ty.unify(&scope.fact(name).ty).unwrap_or(fact.ty);
        fact.name_unknown_sizes(&mut self.name_count);
        scope.record(name, fact);
    }
}
