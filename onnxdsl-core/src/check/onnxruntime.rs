//! What onnxruntime 1.32 refuses on a CPU, although the standard allows it.

use super::problem::Report;
use super::versions::imported;
use crate::DataType::{self, *};
use crate::Op;
use crate::graph::{NodeId, WorkGraph};
use crate::ir::Model;

pub const NEWEST_ONNXRUNTIME_OPSET: i64 = 28;

/// Common operators, and the element types for which they have no kernel.
#[rustfmt::skip]
const MISSING_KERNELS: &[(&[Op], &[DataType])] = {
    use Op::*;
    &[
        (&[Where], &[BF16, Bool, I16, U16, U64]),
        (&[Min, Max, Clip], &[BF16, I16, U16]),
        (&[Pad], &[BF16, I16, U16]),
        (&[Relu], &[BF16, I16, I64]),
        (&[ReduceSum, ReduceProd, ReduceMean, ReduceMax, ReduceMin, ReduceL2, CumSum], &[BF16, U32, U64]),
        (&[ArgMax, ArgMin], &[BF16, I16, U16, U32, U64]),
        (&[TopK], &[BF16, U16, U32, U64]),
        (&[Trilu], &[BF16, I8, I16, U8, U16, U32, U64]),
        (&[Einsum], &[I8, I16, U8, U16, U32, U64]),
        (&[NonZero], &[BF16, I8, I16, U16, U32, U64, F64]),
        (&[Gemm], &[BF16, I32, I64, U32, U64]),
        (&[Unique], &[Bool, I16, I32, U8, U16, U32, U64]),
        (&[Conv, Tan, Atan, Asin, Acos, Sinh, Cosh, Erf, Gelu, Softplus, LeakyRelu], &[BF16, F64]),
        (&[Add, Sub, Mul, Div, Mod, Pow, Neg, Abs, Sum, MatMul, Expand, Tile], &[BF16]),
        (&[Equal, Less, Greater, LessOrEqual, GreaterOrEqual], &[BF16]),
        (&[Sqrt, Exp, Log, Softmax, Sigmoid, Tanh], &[BF16]),
    ]
};

/// It loads every IR version that the standard has.
pub(super) fn check_versions(model: &Model, report: &mut Report) {
    match imported(&model.opsets, "") {
        Some(opset @ ..7) => {
            report
                .warn(format!("onnxruntime lacks most kernels for opset {opset}; it starts at 7"));
        }
        Some(opset) if opset > NEWEST_ONNXRUNTIME_OPSET => report.warn(format!(
            "onnxruntime refuses opset {opset}; its newest is {NEWEST_ONNXRUNTIME_OPSET}"
        )),
        _ => {}
    }
}

/// The warning for a node that has no kernel.
pub(super) fn check_kernel(
    graph: &WorkGraph,
    node: NodeId,
    opset: i64,
) -> Option<std::string::String> {
    let op = graph[node].op?;
    let (_, missing) = MISSING_KERNELS.iter().find(|(ops, _)| ops.contains(&op))?;
    let dtype = graph.input_fact(node, usize::from(op == Op::Where)).dtype()?;
    let runs_anyway = match (op, dtype) {
        // It falls back on the standard's definitions by other operators, where they fit.
        (Op::Relu, I64) | (Op::Softplus, F64) => opset == 18,
        (Op::LeakyRelu, F64) => (16..=18).contains(&opset),
        (Op::Clip, _) => graph[node].inputs()[1..].iter().all(Option::is_none),
        (Op::Pad, BF16) => opset >= 21,
        _ => false,
    };
    (missing.contains(&dtype) && !runs_anyway)
        .then(|| format!("onnxruntime has no CPU kernel for {op} on {dtype}"))
}
