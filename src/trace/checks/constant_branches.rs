//! Keeps a runtime from inlining a branch that has checks.
//!
//! A variable that a loop turns out to leave alone may be a constant, and then so is a condition on
//! it. onnxruntime replaces such an If by one arm and renames the nodes, which loses their messages.
//! So the condition also reads the loop's own, which is true on every trip but is no constant.

use onnxdsl_core::graph::{BlockId, Builder, NodeId, ROOT, ValueId, WorkGraph};
use onnxdsl_core::{DataType, Op, Shape, Type};
use rustc_hash::FxHashSet;

pub(super) fn keep_constant_branches(graph: &mut WorkGraph, checks: &FxHashSet<NodeId>) {
    let constants = graph.stored(ROOT).into_iter().collect();
    Keeper { graph, checks, constants }.block(ROOT, None);
}

struct Keeper<'a> {
    graph: &'a mut WorkGraph,
    /// Those that may fail.
    checks: &'a FxHashSet<NodeId>,
    /// The values that a runtime may compute while it loads the model.
    constants: FxHashSet<ValueId>,
}

impl Keeper<'_> {
    /// Says whether a check in `block` can fail. `goes_on` is the innermost loop's condition.
    fn block(&mut self, block: BlockId, goes_on: Option<ValueId>) -> bool {
        let mut can_fail = false;
        for node in self.graph.node_list(block) {
            let [is_if, is_loop] = [Op::If, Op::Loop].map(|op| self.graph[node].is(op));
            let mut fails = self.checks.contains(&node);
            for inner in self.graph.blocks_of(node) {
                let own = self.graph[inner].parameters().get(1).copied().filter(|_| is_loop);
                fails |= self.block(inner, own.or(goes_on));
            }
            if !is_loop
                && self.graph[node].inputs().iter().flatten().all(|it| self.constants.contains(it))
            {
                match self.graph[node].input(0).zip(goes_on).filter(|_| is_if && fails) {
                    Some(both) => {
                        let (truth, place) = (
                            Type::tensor(DataType::Bool, Shape::scalar()),
                            self.graph.before(node),
                        );
                        let condition = Builder::new(self.graph, place).add_one(
                            Op::And,
                            <[_; 2]>::from(both),
                            truth,
                        );
                        self.graph.set_input(node, 0, condition);
                    }
                    None => self.constants.extend(self.graph[node].results()),
                }
            }
            can_fail |= fails;
        }
        can_fail
    }
}
