//! What onnxruntime 1.32 refuses on a CPU, although the standard allows it.

use super::problem::Report;
use super::versions::imported;
use crate::graph::{NodeId, WorkGraph};
use crate::infer::{Fact, Slide, resized_axes};
use crate::ir::{Model, Operation};
use crate::schema::NEWEST_ONNXRUNTIME_OPSET;
use crate::{Dim, Op};

const OPSET_WITH_FLOORED_FLOAT_MOD: i64 = 28;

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

/// The warning for a node that it has no kernel for, or whose form its kernel refuses.
pub(super) fn check_node(graph: &WorkGraph, node: NodeId) -> Option<String> {
    let (operation, opset) = (graph.operation(node)?, graph[node].opset?);
    // A model whose opset is too new will be converted, so the newest kernels still count.
    let newest = opset.min(NEWEST_ONNXRUNTIME_OPSET);
    let is_same_there = graph[node].schema()?.since <= newest;
    if let Some(missing) = graph.missing_kernel(node, newest).filter(|_| is_same_there) {
        return Some(missing.to_string());
    }
    let form = refused_form(operation, opset, |position| graph.input_fact(node, position))?;
    Some(format!("onnxruntime refuses {form}"))
}

fn refused_form<'a>(
    operation: Operation<'_>,
    opset: i64,
    input: impl Fn(usize) -> &'a Fact,
) -> Option<&'static str> {
    use Op::*;
    let (form, is_refused) = match operation.op {
        Attention => {
            let (queries, rows) = (input(0).shape().dim(-2), input(3).shape().dim(-2));
            let is_repeated =
                input(3).rank() == Some(1) || rows == Dim::Fixed(1) && queries != Dim::Fixed(1);
            // With a window, it falls back on the standard's definition by other operators.
            let has_window = ["left_window_size", "right_window_size"]
                .iter()
                .any(|it| operation.int(it) != Ok(-1));
            (
                "an Attention whose mask does not have a row for each query",
                is_repeated && !has_window,
            )
        }
        AveragePool | LpPool | MaxPool => {
            let is_wide =
                |slide: &Slide| slide.pads.iter().any(|&pad| slide.kernel.fixed() <= Some(pad));
            (
                "a pool whose padding is as large as its kernel",
                Slide::declared(&operation).ok()?.iter().any(is_wide),
            )
        }
        Conv => {
            let is_same = operation.string("auto_pad").ok()?.starts_with("SAME");
            let is_dilated = operation.optional_ints("dilations")?.iter().any(|&step| step > 1);
            ("a dilated Conv whose `auto_pad` is SAME_UPPER or SAME_LOWER", is_same && is_dilated)
        }
        ConvInteger => {
            let is_list = input(3).shape().element_count().is_at_least(2);
            ("a ConvInteger with a zero point for each channel", is_list)
        }
        Mod => {
            let is_floored = !operation.flag("fmod") && opset < OPSET_WITH_FLOORED_FLOAT_MOD;
            (
                "a Mod of floats without `fmod` at this opset",
                is_floored && input(0).dtype()?.is_float(),
            )
        }
        ReduceL1 | ReduceL2 | ReduceLogSum | ReduceLogSumExp | ReduceMax | ReduceMean
        | ReduceMin | ReduceProd | ReduceSum | ReduceSumSquare | Squeeze | TopK => {
            ("a scalar where this operator takes a list", input(1).rank() == Some(0))
        }
        GRU | LSTM | RNN => ("a recurrent layer with `layout = 1`", operation.flag("layout")),
        Resize => return refused_resize(operation, input),
        _ => return None,
    };
    is_refused.then_some(form)
}

fn refused_resize<'a>(
    operation: Operation<'_>,
    input: impl Fn(usize) -> &'a Fact,
) -> Option<&'static str> {
    let (shape, rank) = (input(0).shape(), input(0).rank()?);
    let (axes, scales) = (
        resized_axes(&operation, rank).ok()?,
        input(2).constant().and_then(|it| it.to_f64s().ok()),
    );
    let sizes = input(3).sizes().unwrap_or_default();
    // `None` if only a run can tell.
    let is_changed = |axis: usize| {
        let Some(k) = axes.iter().position(|&it| it == axis) else { return Some(false) };
        match scales.as_ref().and_then(|scales| scales.get(k)) {
            Some(&scale) => Some(scale != 1.0),
            None => (sizes.get(k)? - shape.dim(axis as i64)).fixed().map(|growth| growth != 0),
        }
    };
    // Where the last axis stays, it is the channels', and a fixed second size is a new height.
    let is_new_height = |axis| {
        axis == 1
            && rank == 4
            && is_changed(3) == Some(false)
            && sizes.get(1).is_some_and(|size| size.fixed().is_some())
    };
    let changes = |axis| is_changed(axis).unwrap_or_else(|| is_new_height(axis));
    let keeps = |axes: &[usize]| !axes.iter().copied().any(changes);
    match (operation.string("mode").ok()?, rank) {
        ("cubic", 2) | ("linear", 2 | 3) | ("nearest", _) => None,
        ("cubic", 4) | ("linear", 5) if keeps(&[0, 1]) => None,
        ("linear", 4) if keeps(&[0, 1]) || keeps(&[0, 3]) => None,
        ("cubic", 4) if keeps(&[0, 3]) && operation.flag("antialias") => None,
        ("cubic", _) => {
            Some("a cubic Resize unless it is of a matrix, or of images whose channels come first")
        }
        _ => Some(
            "a linear Resize of one axis or of more than five, or one that changes the batch or the channels",
        ),
    }
}
