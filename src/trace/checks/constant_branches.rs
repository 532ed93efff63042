//! Keeps a runtime from inlining a branch that has checks.
//!
//! A variable that a loop turns out to leave alone may be a constant, and then so is a condition on
//! it. onnxruntime replaces such an If by one arm and renames the nodes, which loses their messages.
//! So the condition also reads the loop's own, which is true on every trip but is no constant.

use onnxdsl_core::ir::Graph;
use onnxdsl_core::{DataType, Name, Op, Shape, Type};
use rustc_hash::FxHashSet;

use crate::trace::Trace;

impl Trace {
    /// `proven` has the tokens of the checks that will be left out.
    pub(super) fn keep_constant_branches(&mut self, graph: &mut Graph, proven: &FxHashSet<Name>) {
        let constants = graph.initializer_names().cloned().collect();
        Keeper { trace: self, proven, constants }.graph(graph, None);
    }
}

struct Keeper<'a> {
    trace: &'a mut Trace,
    proven: &'a FxHashSet<Name>,
    /// The values that a runtime may compute while it loads the model.
    constants: FxHashSet<Name>,
}

impl Keeper<'_> {
    /// Says whether a check in `graph` can fail. `goes_on` is the innermost loop's condition.
    fn graph(&mut self, graph: &mut Graph, goes_on: Option<&Name>) -> bool {
        let mut can_fail = false;
        for mut node in std::mem::take(&mut graph.nodes) {
            let [is_if, is_loop] = [Op::If, Op::Loop].map(|op| node.op() == Some(op));
            let mut fails = node.as_check().is_some() && !self.proven.contains(&node.outputs[0]);
            for inner in node.subgraphs_mut() {
                let own = inner.inputs.get(1).filter(|_| is_loop).map(|it| it.name.clone());
                fails |= self.graph(inner, own.as_ref().or(goes_on));
            }
            if !is_loop && node.inputs.iter().all(|name| self.is_constant(name)) {
                match goes_on.filter(|_| is_if && fails) {
                    Some(goes_on) => node.inputs[0] = self.both(&node.inputs[0], goes_on, graph),
                    None => self.constants.extend(node.outputs.iter().cloned()),
                }
            }
            can_fail |= fails;
            graph.nodes.push(node);
        }
        can_fail
    }

    fn is_constant(&self, name: &Name) -> bool {
        name.is_empty() || self.constants.contains(name)
    }

    fn both(&mut self, a: &Name, b: &Name, graph: &mut Graph) -> Name {
        let truth = Type::tensor(DataType::Bool, Shape::scalar());
        self.trace.append(graph, Op::And, [a.clone(), b.clone()], truth)
    }
}
