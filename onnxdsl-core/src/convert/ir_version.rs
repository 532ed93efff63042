//! The lowest IR version that can hold a model.

use crate::graph::{ROOT, WorkGraph};
use crate::ir::{AttributeValue, Function, Graph, Model, Node, Notes};
use crate::{DataType, Type};

const OLDEST: i64 = 3;

/// The lowest IR version that has the model's opsets, element types and features.
pub fn lowest_ir_version(model: &Model) -> i64 {
    let mut lowest = OLDEST;
    for root in model.roots() {
        root.walk(&mut |graph| lowest = lowest.max(for_graph(graph)));
    }
    let opsets = model.opsets.0.iter().map(|(domain, opset)| for_opset(domain, *opset));
    opsets.chain(model.functions.iter().map(for_function)).fold(lowest, i64::max)
}

/// For the types that values are known to have, whether or not the file will declare them.
pub(super) fn for_values(graph: &WorkGraph) -> i64 {
    let values = graph.values_within(ROOT).into_iter();
    values.map(|value| for_type(&graph[value].declared)).fold(OLDEST, i64::max)
}

fn since(version: i64, is_used: bool) -> i64 {
    if is_used { version } else { OLDEST }
}

fn for_opset(domain: &str, opset: i64) -> i64 {
    match (domain, opset) {
        ("", 28..) => 14,
        ("", 25..) => 13,
        ("", 24) => 12,
        ("", 23) => 11,
        ("", 21..) | ("ai.onnx.ml", 5..) => 10,
        ("", 19..) | ("ai.onnx.ml", 4) => 9,
        ("", 15..) | ("ai.onnx.ml", 3) => 8,
        ("", 12..) | ("ai.onnx.preview.training", _) => 7,
        ("", 11) | ("ai.onnx.ml", 2) => 6,
        ("", 10) => 5,
        ("", 9) => 4,
        _ => OLDEST,
    }
}

fn for_function(function: &Function) -> i64 {
    since(9, !function.attribute_defaults.is_empty())
        .max(since(10, !function.overload.is_empty() || !function.body.value_info.is_empty()))
        .max(8)
}

fn for_graph(graph: &Graph) -> i64 {
    let infos = graph.inputs.iter().chain(&graph.outputs).chain(&graph.value_info);
    let stored = graph.initializers.iter();
    let sparse = graph.sparse_initializers.iter();
    let defaults = graph.inputs.len() - graph.required_inputs().count();
    infos
        .map(|info| for_type(&info.ty).max(for_notes(&info.notes)))
        .chain(stored.map(|stored| for_dtype(stored.array.dtype()).max(for_notes(&stored.notes))))
        .chain(sparse.map(|sparse| for_dtype(sparse.values.array.dtype()).max(6)))
        .chain(graph.nodes.iter().map(for_node))
        .chain([since(4, graph.initializers.len() > defaults)])
        .fold(for_notes(&graph.notes), i64::max)
}

fn for_node(node: &Node) -> i64 {
    let attributes = node.attributes.iter().map(|attribute| match &attribute.value {
        AttributeValue::Tensor(tensor) => for_dtype(tensor.array.dtype()),
        AttributeValue::SparseTensor(sparse) => for_dtype(sparse.values.array.dtype()).max(6),
        AttributeValue::TypeProto(ty) => for_type(ty).max(8),
        _ => OLDEST,
    });
    attributes.fold(for_notes(&node.notes).max(since(10, !node.overload.is_empty())), i64::max)
}

/// For every part but the model itself, which could always have metadata.
fn for_notes(notes: &Notes) -> i64 {
    since(10, !notes.metadata.is_empty())
}

fn for_type(ty: &Type) -> i64 {
    match ty {
        Type::Tensor(dtype, _) => for_dtype(*dtype),
        Type::SparseTensor(dtype, _) => for_dtype(*dtype).max(8),
        Type::Optional(item) => for_type(item).max(8),
        Type::Sequence(item) | Type::Map(_, item) => for_type(item),
        Type::Unknown | Type::Opaque { .. } => OLDEST,
    }
}

fn for_dtype(dtype: DataType) -> i64 {
    use DataType::*;
    match dtype {
        F6E2M3 | F6E3M2 => 14,
        U2 | I2 => 13,
        F8E8M0 => 12,
        F4E2M1 => 11,
        U4 | I4 => 10,
        F8E4M3FN | F8E4M3FNUZ | F8E5M2 | F8E5M2FNUZ => 9,
        BF16 => 4,
        Bool | String | F16 | F32 | F64 | Complex64 | Complex128 => OLDEST,
        U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => OLDEST,
    }
}
