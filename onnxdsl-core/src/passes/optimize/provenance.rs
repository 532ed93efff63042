//! Where a graph comes from, which decides what is believed of it and what has to be worked out.

use crate::convert::{Belief, Survey};
use crate::graph::{Budget, Folder, NodeId, WorkGraph, bytes};
use crate::infer::Facts;
use crate::{DataType, Op, Type};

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
        match self {
            // No runtime has to check that two sizes with one name are equal, as a script's call does.
            Self::Model(_) => declared.without_names().without_item_shapes(),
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
        graph[node].schema()?;
        // A constant that something else reads stays in the file beside the result.
        let inputs = graph[node].inputs().iter().flatten().map(|&input| &graph[input]);
        let freed =
            inputs.filter(|input| input.fact.constant().is_some() && input.uses().len() == 1);
        let budget = Budget::replacing(freed.map(|input| bytes(&input.fact.ty)));
        let mut survey = Survey::new(Belief::Checked).folding(Some(folder));
        if graph[node].blocks().is_empty() {
            let results = survey.results(graph, node, budget).ok()?;
            return Some(Conclusion { results, ..Conclusion::default() });
        }
        let results = graph.conclude_as(node, &mut survey).ok()?;
        let parameters = graph[node].blocks().iter().flat_map(|&body| graph[body].parameters());
        let parameters = parameters.map(|&parameter| graph[parameter].fact.ty.clone()).collect();
        Some(Conclusion { results, parameters })
    }
}

/// Inference adds to a trace's types the elements of a list of sizes, and which of the sizes that
/// have no name a node keeps.
fn tells_more_than_types(op: Op, types: &[Type]) -> bool {
    let may_hold_sizes =
        |ty: &Type| ty.dtype() == Some(DataType::I64) && matches!(ty.shape().rank(), Some(..=1));
    matches!(op, Op::Expand | Op::Reshape | Op::Slice) || types.iter().any(may_hold_sizes)
}
