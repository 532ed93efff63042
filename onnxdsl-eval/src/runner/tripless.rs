//! What a loop gives when it makes no trip.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::graph::{NodeId, WorkGraph};
use onnxdsl_core::infer::Fact;
use onnxdsl_core::{Array, Dims, Result, Type, Value, error};

/// A node on its own, whose shape rule can tell what no trip has shown.
#[derive(Clone, Debug)]
pub(super) struct Tripless(WorkGraph, NodeId);

impl Tripless {
    /// Fails if the node is wrong for any inputs, as by the number of its subgraphs' outputs.
    pub(super) fn of(graph: &WorkGraph, node: NodeId) -> Result<Self> {
        let (alone, node) = graph.isolate(node);
        let mut this = Self(alone, node);
        this.conclude(std::iter::repeat(None))?;
        Ok(this)
    }

    /// The types of the node's outputs, given its inputs and then what it captures.
    pub(super) fn types<'a>(
        &self,
        operands: impl Iterator<Item = Option<&'a Value>>,
    ) -> Result<Vec<Type>> {
        self.clone().conclude(operands)
    }

    fn conclude<'a>(
        &mut self,
        operands: impl Iterator<Item = Option<&'a Value>>,
    ) -> Result<Vec<Type>> {
        let Self(graph, node) = self;
        for (value, operand) in graph.reads(*node).into_iter().zip(operands) {
            value
                .into_iter()
                .for_each(|it| graph[it].fact = operand.map(Fact::from).unwrap_or_default());
        }
        Ok(graph.conclude(*node)?.into_iter().map(|fact| fact.ty).collect())
    }
}

/// What a loop collects in no trips. A size that only a trip could show is 0.
pub(super) fn no_rows(ty: &Type, axis: i64) -> Result<Value> {
    let dtype = ty
        .dtype()
        .ok_or_else(|| error!("it makes no trips, and the type of what it collects is unknown"))?;
    let Some(sizes) = ty.shape().dims() else { return Ok(Array::zeros(dtype, &[0])?.into()) };
    let mut dims: Dims = sizes.iter().map(|size| size.fixed().unwrap_or(0) as usize).collect();
    dims[resolve_axis(axis, sizes.len())?] = 0;
    Ok(Array::zeros(dtype, &dims)?.into())
}
