//! Which inputs and results of a node change their type when it computes in `f16`.

use crate::graph::{NodeId, ValueId, WorkGraph, must_stay};
use crate::schema::Parameter;
use crate::{DataType, Op, Shape, Type};

/// Positions among the inputs and the results.
pub(super) struct Ports {
    pub(super) inputs: Vec<usize>,
    pub(super) results: Vec<usize>,
}

/// Whether the node's result is the same for an input of either type.
pub(super) fn reads_any_type(graph: &WorkGraph, node: NodeId) -> bool {
    matches!(graph[node].op, Some(Op::Cast | Op::Shape | Op::Size))
}

impl Ports {
    /// `None` if the node cannot compute in `f16` what it now computes in `wide`.
    pub(super) fn of(graph: &WorkGraph, node: NodeId, wide: DataType) -> Option<Self> {
        let (head, schema) = (&graph[node], graph[node].schema()?);
        let dtype = |value: ValueId| graph[value].fact.dtype();
        let results =
            head.results().iter().map(|&it| Some(it).filter(|&it| !graph[it].is_omitted()));
        let (inputs, results) = (head.inputs(), &Vec::from_iter(results)[..]);
        let is_plain = inputs.iter().chain(results).flatten().all(|&it| dtype(it).is_some());
        let draws = schema.op.is_standard() && must_stay(schema.op) && schema.op != Op::Dropout;
        let has_bodies = !head.blocks().is_empty() && schema.op != Op::If;
        if !is_plain || draws || has_bodies || schema.op == Op::BitCast {
            return None;
        }

        let half = Type::tensor(DataType::F16, Shape::UNKNOWN);
        let flexible =
            |values: &[Option<ValueId>],
             parameter: &dyn Fn(usize) -> Option<&'static Parameter>| {
                let is_flexible = |&at: &usize| {
                    values[at].and_then(dtype) == Some(wide)
                        && parameter(at)
                            .is_some_and(|it| schema.constraints[it.constraint].allows(&half))
                };
                Vec::from_iter((0..values.len()).filter(is_flexible))
            };
        let mut ports = Self {
            inputs: flexible(inputs, &|at| schema.input(at)),
            results: flexible(results, &|at| schema.output(at)),
        };
        // onnxruntime reads the region of a Resize as `f32`, whatever its type.
        ports
            .inputs
            .retain(|&at| !reads_any_type(graph, node) && (schema.op, at) != (Op::Resize, 1));

        let variable = |parameter: Option<&Parameter>| parameter.map(|it| it.constraint);
        let follows_an_input = |&result: &usize| {
            ports
                .inputs
                .iter()
                .any(|&at| variable(schema.input(at)) == variable(schema.output(result)))
        };
        let is_retyped = matches!(schema.op, Op::Cast | Op::ConstantOfShape | Op::If);
        let narrowed = |values: &[Option<ValueId>], flexible: &[usize]| -> Vec<_> {
            let mut dtypes = Vec::from_iter(values.iter().map(|value| value.and_then(dtype)));
            flexible.iter().for_each(|&at| dtypes[at] = Some(DataType::F16));
            dtypes
        };
        let (taken, given) = (narrowed(inputs, &ports.inputs), narrowed(results, &ports.results));
        let opset = head.opset?;
        let loads = schema.missing_kernel(opset, taken.into_iter(), given.into_iter()).is_none()
            || graph.missing_kernel(node, opset).is_some();
        let is_empty = ports.inputs.is_empty() && ports.results.is_empty();
        (!is_empty && loads && (is_retyped || ports.results.iter().all(follows_an_input)))
            .then_some(ports)
    }
}
