//! A graph from a file: its opset is any, and every size is worked out anew.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Source;
use crate::convert::{FreshNames, in_newest_opset};
use crate::graph::{Budget, bytes, must_stay};
use crate::infer::{Fact, Facts, Inferred, Scope};
use crate::ir::{Graph, Node, Opsets};
use crate::schema::Operation;
use crate::{Dim, Name, Op, Result, Type, Value};

/// Runs an operator of the newest opset on data.
pub type Evaluate = fn(Operation<'_>, &mut [Option<Value>]) -> Result<SmallVec<[Value; 1]>>;

pub(super) struct Loaded<'a> {
    pub(super) opsets: &'a Opsets,
    pub(super) names: &'a mut FreshNames,
    pub(super) evaluate: Evaluate,
    /// Runtimes check the ranks and fixed sizes of a model's inputs, but not of a function's.
    pub(super) checks_inputs: bool,
}

impl Source for Loaded<'_> {
    fn opset(&self) -> i64 {
        self.opsets.get("").unwrap_or(0)
    }

    fn fresh_name(&mut self, base: &str) -> Name {
        self.names.derive(base)
    }

    /// No runtime has to check that two sizes with one name are equal.
    fn believed_input(&self, declared: &Type) -> Type {
        let checked = |dim: &Dim| dim.fixed().filter(|&size| size >= 0).map(Dim::Fixed);
        match declared {
            Type::Tensor(dtype, shape) if self.checks_inputs => {
                Type::Tensor(*dtype, shape.map(|dim| checked(dim).unwrap_or_default()))
            }
            _ => declared.without_shapes(),
        }
    }

    fn believed(&self, declared: &Type) -> Type {
        declared.without_shapes()
    }

    fn conclude(
        &mut self,
        node: &Node,
        op: Op,
        _believed: &[Type],
        scope: &Scope<'_>,
        budget: Budget,
    ) -> Option<(Facts, Inferred)> {
        let steps = self.newest_form(node, op, scope)?;
        let mut inner = Scope::new(&Graph::default(), Some(scope));
        let mut body = Inferred::default();
        for step in steps.iter() {
            let is_control = step.subgraphs().next().is_some();
            // The depth of the scope limits how far a loop's sizes are searched for.
            let around = if is_control && steps.len() == 1 { scope } else { &inner };
            let (mut facts, mut subgraphs) = around.conclude(step).ok()?;
            if is_control {
                body = subgraphs.pop().filter(|_| steps.len() == 1).unwrap_or_default().1;
            } else if let Some(constants) = self.fold(step, &facts, &inner, budget) {
                facts = constants;
            }
            let outputs = step.outputs.iter().zip(facts).filter(|(name, _)| !name.is_empty());
            outputs.for_each(|(name, fact)| inner.record(name, fact));
        }
        Some((node.outputs.iter().map(|name| inner.fact(name).clone()).collect(), body))
    }
}

impl Loaded<'_> {
    /// Nodes that mean the same in the newest opset, and that declare no shapes.
    fn newest_form<'n>(
        &mut self,
        node: &'n Node,
        op: Op,
        scope: &Scope<'_>,
    ) -> Option<Cow<'n, [Node]>> {
        let opset = self.opsets.get(&node.domain)?;
        if op.at(opset)?.since == op.newest().since && node.subgraphs().next().is_none() {
            return Some(std::slice::from_ref(node).into());
        }
        // Only the main domain has conversions.
        if !node.domain.is_empty() {
            return None;
        }
        let mut copy = node.clone();
        copy.subgraphs_mut().for_each(|subgraph| subgraph.walk_mut(&mut forget_shapes));
        in_newest_opset(copy, opset, scope, self.names).ok().map(Cow::Owned)
    }

    /// An operation that fails stays: it may lie in a branch that is never taken.
    fn fold(&self, node: &Node, facts: &Facts, scope: &Scope<'_>, budget: Budget) -> Option<Facts> {
        let op = node.op().filter(|&op| !must_stay(op))?;
        let is_known = facts.iter().all(|fact| fact.constant().is_some());
        if is_known || !budget.allows(facts.iter().map(|fact| bytes(&fact.ty))) {
            return None;
        }
        let data = |name: &Name| match name.is_empty() {
            true => Some(None),
            false => Some(Some(Value::Tensor(scope.fact(name).constant()?.clone()))),
        };
        let mut inputs = node.inputs.iter().map(data).collect::<Option<Vec<_>>>()?;
        let operation = Operation { op, attributes: &node.attributes, output_count: facts.len() };
        let values = (self.evaluate)(operation, &mut inputs).ok()?;
        // Some sizes are known only now.
        let fits = budget.allows(values.iter().map(|value| bytes(&value.ty())));
        let tensors = values.into_iter().map(|value| value.into_tensor().ok().map(Fact::from));
        tensors.collect::<Option<_>>().filter(|_| fits)
    }
}

fn forget_shapes(graph: &mut Graph) {
    let infos = graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info);
    infos.for_each(|info| info.ty = info.ty.without_shapes());
}
