//! Where a graph comes from, which decides what is believed of it and what has to be worked out.

use crate::convert::newest_form;
use crate::graph::{Budget, Folder, NodeId, ROOT, WorkGraph, bytes};
use crate::infer::{Fact, Facts};
use crate::{DataType, Dim, Op, Type, Value};

#[derive(Clone, Copy)]
pub(super) enum Provenance {
    /// A file's main graph: its opset is any, and every size is worked out anew.
    Model(Folder),
    /// The same, but runtimes check nothing of its inputs.
    Function(Folder),
    /// A script's trace, which has inferred its types and folded its constants already.
    Trace,
}

/// What is known of a node beyond what is believed.
#[derive(Default)]
pub(super) struct Conclusion {
    pub(super) results: Facts,
    /// The types with which its body is entered.
    pub(super) parameters: Vec<Type>,
}

impl Provenance {
    /// What holds of an input of the outermost graph that is declared like this.
    pub(super) fn believed_input(self, declared: &Type) -> Type {
        let checked = |dim: &Dim| dim.fixed().filter(|&size| size >= 0).map(Dim::Fixed);
        match (self, declared) {
            // No runtime has to check that two sizes with one name are equal, as a script's call does.
            (Self::Model(_), Type::Tensor(dtype, shape)) => {
                Type::Tensor(*dtype, shape.map(|dim| checked(dim).unwrap_or_default()))
            }
            _ => self.believed(declared),
        }
    }

    /// What holds of a node's result that is declared like this.
    pub(super) fn believed(self, declared: &Type) -> Type {
        if let Self::Trace = self { declared.clone() } else { declared.without_shapes() }
    }

    /// `None` if the node is not understood, or breaks its rule.
    pub(super) fn conclude(
        self,
        graph: &mut WorkGraph,
        node: NodeId,
        believed: &[Type],
    ) -> Option<Conclusion> {
        let op = graph[node].op.filter(|_| !graph[node].attributes.has_references())?;
        let (Self::Model(folder) | Self::Function(folder)) = self else {
            let is_worth_it =
                tells_more_than_types(op, believed) && graph[node].blocks().is_empty();
            let results = if is_worth_it { graph.conclude(node).ok()? } else { Facts::new() };
            return Some(Conclusion { results, ..Conclusion::default() });
        };
        // A constant that something else reads stays in the file beside the result.
        let inputs = graph[node].inputs().iter().flatten().map(|&input| &graph[input]);
        let freed =
            inputs.filter(|input| input.fact.constant().is_some() && input.uses().len() == 1);
        let budget = Budget::replacing(freed.map(|input| bytes(&input.fact.ty)));
        if graph[node].is_newest() && graph[node].blocks().is_empty() {
            let results = folded(graph, node, folder, budget)?;
            return Some(Conclusion { results, ..Conclusion::default() });
        }
        let mut view = newest_form(graph, node).ok()?;
        let steps = view.node_list(ROOT);
        for &step in &steps {
            let facts = folded(&mut view, step, folder, budget)?;
            view.learn_results(step, facts);
        }
        // Conversion gives the first Scan another body.
        let has_same_body = op != Op::Scan || graph[node].opset >= Some(9);
        let body =
            steps.iter().flat_map(|&step| view[step].blocks()).last().filter(|_| has_same_body);
        let parameters = body.into_iter().flat_map(|&body| view[body].parameters());
        Some(Conclusion {
            results: view[ROOT].output_values().map(|result| view[result].fact.clone()).collect(),
            parameters: parameters.map(|&parameter| view[parameter].fact.ty.clone()).collect(),
        })
    }
}

/// Inference adds to a trace's types the elements of a list of sizes, and which of the sizes that
/// have no name a node keeps.
fn tells_more_than_types(op: Op, types: &[Type]) -> bool {
    let may_hold_sizes =
        |ty: &Type| ty.dtype() == Some(DataType::I64) && matches!(ty.shape().rank(), Some(..=1));
    matches!(op, Op::Expand | Op::Reshape | Op::Slice) || types.iter().any(may_hold_sizes)
}

/// The facts of a node's results, as constants if it can be folded. An operation that fails stays:
/// it may lie in a branch that is never taken.
fn folded(graph: &mut WorkGraph, node: NodeId, folder: Folder, budget: Budget) -> Option<Facts> {
    let facts = graph.conclude(node).ok()?;
    let data = || {
        let inputs = graph[node].inputs().iter().map(|input| match *input {
            Some(input) => Some(Some(Value::Tensor(graph[input].fact.constant()?.clone()))),
            None => Some(None),
        });
        Some((inputs.collect::<Option<_>>().filter(|_| graph[node].blocks().is_empty())?, budget))
    };
    let values = folder.fold(graph.operation(node)?, &facts, data).ok().flatten();
    let as_facts = |values: Vec<Value>| {
        values.into_iter().map(|it| it.into_tensor().ok().map(Fact::from)).collect()
    };
    Some(values.and_then(|values| as_facts(values.into_vec())).unwrap_or(facts))
}
