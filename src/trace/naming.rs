//! Inference with a name for every size.
//!
//! A trace cannot see that `x` and `x > 0` have one size if that size has no name. So to prove that
//! a check or a broadcast is needless, the shapes are inferred once more.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::graph::{BlockId, NodeId, ROOT, ValueId, WorkGraph};
use onnxdsl_core::{Dim, Op, Type};
use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use crate::index::Extent;

/// Leaves the names in the fact of each value.
pub(super) fn name_every_size(graph: &mut WorkGraph) {
    Namer { graph, name_count: 0, cuts: FxHashMap::default() }.block(ROOT);
}

struct Namer<'a> {
    graph: &'a mut WorkGraph,
    name_count: usize,
    /// The number in the name of what a slice takes of a size.
    cuts: FxHashMap<(Dim, Extent), usize>,
}

impl Namer<'_> {
    fn block(&mut self, block: BlockId) {
        self.graph.assume_declared(block);
        self.graph.parameters_of(block).into_iter().for_each(|it| self.name_sizes(it));
        for node in self.graph.node_list(block) {
            let blocks = self.graph.blocks_of(node);
            match blocks.is_empty() {
                true => self.graph.infer_node(node),
                false => blocks.iter().for_each(|&inner| self.block(inner)),
            }
            for result in self.graph.results_of(node) {
                self.recall_declared(result, blocks.is_empty());
                self.name_slices(node, result);
                self.name_sizes(result);
            }
        }
    }

    /// The trace has stated some sizes that inference cannot find. A fact that was not inferred just
    /// now may have the names of an earlier round.
    fn recall_declared(&mut self, value: ValueId, is_inferred: bool) {
        let value = &mut self.graph[value];
        if !is_inferred {
            value.fact = value.declared.clone().into();
        } else if let Type::Tensor(_, shape) = &mut value.fact.ty
            && let Ok(both) = value.declared.shape().unify(shape)
        {
            *shape = both;
        }
    }

    /// Slices that take as much of axes of one size get one name.
    fn name_slices(&mut self, node: NodeId, result: ValueId) -> Option<()> {
        let graph = &mut *self.graph;
        (graph[node].is(Op::Slice) && graph[node].inputs().len() == 4).then_some(())?;
        let [starts, ends, axes] = [1, 2, 3].map(|at| graph.input_fact(node, at).ints());
        let whole = graph.input_fact(node, 0).shape().clone();
        let mut dims = graph[result].fact.shape().dims()?.to_vec();
        for ((start, end), axis) in starts?.into_iter().zip(ends?).zip(axes?) {
            let at = resolve_axis(axis, dims.len()).ok()?;
            if let (Dim::Unknown, Some(extent)) = (&dims[at], Extent::of(start, end)) {
                let cut = (whole.dim(axis), extent);
                let count = self.cuts.len();
                dims[at] =
                    Dim::named(format_smolstr!("\0cut{}", self.cuts.entry(cut).or_insert(count)));
            }
        }
        graph[result].fact.ty = Type::Tensor(graph[result].fact.dtype()?, dims.into());
        Some(())
    }

    fn name_sizes(&mut self, value: ValueId) {
        self.graph[value].fact.name_unknown_sizes(&mut self.name_count);
    }
}
