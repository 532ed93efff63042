//! A graph from a trace, which has inferred its types already.

use super::Source;
use crate::graph::Budget;
use crate::infer::{Facts, Inferred, Scope};
use crate::ir::Node;
use crate::{DataType, Name, Op, Type};

pub(super) struct Traced<'a> {
    pub(super) opset: i64,
    pub(super) fresh_name: &'a mut dyn FnMut() -> Name,
}

impl Source for Traced<'_> {
    fn opset(&self) -> i64 {
        self.opset
    }

    fn fresh_name(&mut self, _base: &str) -> Name {
        (self.fresh_name)()
    }

    /// A script's calls check that sizes with one name are equal, and its trace relies on that.
    fn believed_input(&self, declared: &Type) -> Type {
        declared.clone()
    }

    fn believed(&self, declared: &Type) -> Type {
        declared.clone()
    }

    /// Infers only what a type cannot tell: the elements of a list of sizes, and which of the
    /// sizes that have no name a node keeps.
    fn conclude(
        &mut self,
        node: &Node,
        op: Op,
        believed: &[Type],
        scope: &Scope<'_>,
        _budget: Budget,
    ) -> Option<(Facts, Inferred)> {
        let may_hold_sizes = |ty: &Type| {
            ty.dtype() == Some(DataType::I64) && matches!(ty.shape().rank(), Some(..=1))
        };
        let is_worth_it = matches!(op, Op::Expand | Op::Reshape | Op::Slice)
            || believed.iter().any(may_hold_sizes) && node.subgraphs().next().is_none();
        let facts = if is_worth_it { scope.infer(node).ok()? } else { Facts::new() };
        Some((facts, Inferred::default()))
    }
}
