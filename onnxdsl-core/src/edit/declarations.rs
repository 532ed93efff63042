//! Brings the declared shapes up to date after sizes have changed.

use super::Edit;
use super::reading::declarable;
use crate::graph::{Maker, ROOT, ValueId, WorkGraph};
use crate::{Dim, Result, Shape, Type};

/// One axis of a declared shape.
pub(super) struct DeclaredSize<'a> {
    pub(super) value: ValueId,
    pub(super) axis: i64,
    pub(super) declared: &'a Dim,
    /// What inference finds now.
    pub(super) proven: &'a Dim,
}

impl Edit<'_> {
    /// Declares what inference finds in place of each size that it contradicts or that `is_stale`.
    pub(super) fn redeclare(&mut self, is_stale: impl Fn(DeclaredSize<'_>) -> bool) -> Result<()> {
        let corrected = |value, declared: &Shape, proven: &Shape| {
            let Some(dims) = declared.dims() else { return Shape::UNKNOWN };
            if proven.rank().is_some_and(|rank| rank != dims.len()) {
                return declarable(proven);
            }
            let proven = declarable(proven);
            let size = |(axis, declared): (i64, &Dim)| {
                let proven = &proven.dim(axis);
                let is_wrong = declared.unify(proven).is_err()
                    || is_stale(DeclaredSize { value, axis, declared, proven });
                if is_wrong { proven.clone() } else { declared.clone() }
            };
            (0..).zip(dims).map(size).collect()
        };
        // Inference would believe these.
        edit_shapes(&mut self.graph, |graph, value, declared| {
            let is_opaque = graph[value].producer().is_some_and(|node| graph[node].op.is_none());
            if is_opaque { corrected(value, declared, &Shape::UNKNOWN) } else { declared.clone() }
        });
        self.infer()?;
        edit_shapes(&mut self.graph, |graph, value, declared| {
            corrected(value, declared, graph[value].fact.shape())
        });
        Ok(())
    }

    /// A function may declare the sizes that its calls used to have.
    pub(super) fn forget_sizes_in_functions(&mut self) {
        for function in &mut self.rest.functions {
            function.body.walk_mut(&mut |graph| {
                let infos = graph.value_info.iter_mut().chain(&mut graph.outputs);
                infos.for_each(|info| info.ty = info.ty.without_sizes());
            });
        }
    }
}

/// Lets `change` edit the declared shape of each tensor but the model's inputs.
fn edit_shapes(graph: &mut WorkGraph, change: impl Fn(&WorkGraph, ValueId, &Shape) -> Shape) {
    let changed = |graph: &WorkGraph, value: ValueId, declared: &Type| match declared {
        Type::Tensor(dtype, shape) => Type::Tensor(*dtype, change(graph, value, shape)),
        other => other.clone(),
    };
    for block in graph.blocks_within(ROOT) {
        for value in graph.values_of(block) {
            if graph[value].maker() != Maker::Parameter(ROOT) {
                graph[value].declared = changed(graph, value, &graph[value].declared);
            }
        }
        let outputs = graph[block].outputs().iter();
        let types: Vec<_> = outputs.map(|it| changed(graph, it.value(), &it.info.ty)).collect();
        graph[block].output_infos().zip(types).for_each(|(info, ty)| info.ty = ty);
    }
}
