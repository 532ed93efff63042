//! Which inputs and results of a node change their type when it computes in `f16`.

use crate::graph::{NodeId, ValueId, WorkGraph, WorkNode, must_stay};
use crate::schema::{Parameter, Schema};
use crate::{DataType, Op};

/// Positions among the inputs and the results, in order.
pub(super) struct Ports {
    pub(super) inputs: Vec<usize>,
    pub(super) results: Vec<usize>,
}

/// Whether the node's result has the same type for an input of either type.
pub(super) fn reads_any_type(graph: &WorkGraph, node: NodeId) -> bool {
    matches!(graph[node].op, Some(Op::Cast | Op::Shape | Op::Size))
}

impl Ports {
    /// `None` if the node cannot compute in `f16` what it now computes in `wide`.
    pub(super) fn of(graph: &WorkGraph, node: NodeId, wide: DataType) -> Option<Self> {
        let head = &graph[node];
        let (schema, opset) = head.schema().zip(head.opset).filter(|_| !is_barred(head))?;
        let given = |&result: &ValueId| Some(result).filter(|_| !graph[result].is_omitted());
        let mut taken = dtypes(graph, head.inputs().iter().copied())?;
        let mut made = dtypes(graph, head.results().iter().map(given))?;

        let mut inputs = flexible(schema, Schema::input, &taken, wide);
        // onnxruntime reads the region of a Resize as `f32`, whatever its type.
        inputs.retain(|&at| !reads_any_type(graph, node) && (schema.op, at) != (Op::Resize, 1));
        let results = flexible(schema, Schema::output, &made, wide);

        let variable = |parameter: Option<&Parameter>| parameter.map(|it| it.constraint);
        let follows_an_input = |&result: &usize| {
            inputs.iter().any(|&at| variable(schema.input(at)) == variable(schema.output(result)))
        };
        let can_be_retyped = matches!(schema.op, Op::Cast | Op::ConstantOfShape | Op::If)
            || !inputs.is_empty() && results.iter().all(follows_an_input);

        inputs.iter().for_each(|&at| taken[at] = Some(DataType::F16));
        results.iter().for_each(|&at| made[at] = Some(DataType::F16));
        let loads = schema.missing_kernel(opset, taken.into_iter(), made.into_iter()).is_none();
        let loses_nothing = loads || graph.missing_kernel(node, opset).is_some();
        (can_be_retyped && loses_nothing).then_some(Self { inputs, results })
    }
}

/// Whether `f16` would do more than round, although the schema may allow it.
fn is_barred(node: &WorkNode) -> bool {
    match node.op {
        Some(Op::Dropout | Op::If) => false,
        // The type of a tree's thresholds must be that of its input.
        Some(Op::BitCast | Op::TreeEnsemble) => true,
        // In `f16`, onnxruntime gives other numbers for the further results.
        Some(Op::Attention) => node.results().len() > 3,
        Some(Op::BatchNormalization) => node.results().len() > 1,
        // A loop's state would be rounded on every trip, and random numbers would be others.
        op => !node.blocks().is_empty() || op.is_some_and(|op| op.is_standard() && must_stay(op)),
    }
}

/// `None` unless each value that is not omitted is a tensor of a known type.
fn dtypes(
    graph: &WorkGraph,
    values: impl Iterator<Item = Option<ValueId>>,
) -> Option<Vec<Option<DataType>>> {
    values.map(|value| value.map_or(Some(None), |it| graph[it].fact.dtype().map(Some))).collect()
}

/// The positions that have the type `wide`, and may have `f16`.
fn flexible(
    schema: &Schema,
    parameter: fn(&Schema, usize) -> Option<&'static Parameter>,
    dtypes: &[Option<DataType>],
    wide: DataType,
) -> Vec<usize> {
    let takes_half =
        |it: &Parameter| schema.constraints[it.constraint].dtypes().any(|it| it == DataType::F16);
    let is_flexible =
        |&at: &usize| dtypes[at] == Some(wide) && parameter(schema, at).is_some_and(takes_half);
    (0..dtypes.len()).filter(is_flexible).collect()
}
