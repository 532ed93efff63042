//! Keeps what a file declares from misleading a runtime about the converted graph.

use rustc_hash::FxHashSet;

use crate::graph::{NodeId, ROOT, Use, ValueId, WorkGraph};
use crate::infer::OPSET_WITH_SETTLED_POOLS;
use crate::{Dim, Op, Type};

/// `graph` has been surveyed and converted, and its nodes from `first_new` on are the conversion's.
/// Gives a warning if it drops something.
pub(super) fn update(
    graph: &mut WorkGraph,
    first_new: NodeId,
    source: Option<i64>,
    target: i64,
) -> Option<String> {
    let nodes = graph.nodes_within(ROOT);
    if source > Some(target) {
        nodes.iter().for_each(|&node| declare_scanned_ranks(graph, node));
    }
    // onnxruntime computes a Shape ahead of time from what is declared.
    let reads_sizes = |node: &&NodeId| {
        **node >= first_new && matches!(graph[**node].op, Some(Op::Shape | Op::Size))
    };
    let measured = nodes.iter().filter(reads_sizes).filter_map(|&node| graph[node].input(0));
    let mut doubtful = reached(measured.collect(), |value| sources(graph, value));
    // ONNX's inference may give a pool another size across this opset, and its checker insists on it.
    if (source < Some(OPSET_WITH_SETTLED_POOLS)) != (target < OPSET_WITH_SETTLED_POOLS) {
        let rounds_up =
            |node: &&NodeId| graph.operation(**node).is_some_and(|it| it.flag("ceil_mode"));
        let pooled = nodes.iter().filter(rounds_up).flat_map(|&node| graph.results_of(node));
        let unproven = pooled.filter(|&value| graph[value].fact.shape().to_fixed().is_none());
        doubtful.extend(reached(unproven.collect(), |value| consequences(graph, value)));
    }
    let count = drop_unproven_sizes(graph, &doubtful);
    (count > 0).then(|| {
        format!("{count} declared shapes lost sizes that may be stale, and would mislead a runtime")
    })
}

/// onnxruntime needs the rank of each output of a Scan's body, and infers less in older opsets.
fn declare_scanned_ranks(graph: &mut WorkGraph, node: NodeId) {
    for body in
        graph.blocks_of(node).into_iter().filter(|_| graph[node].is(Op::Scan)).collect::<Vec<_>>()
    {
        let found: Vec<_> =
            graph[body].output_values().map(|it| graph[it].fact.ty.without_names()).collect();
        for (info, ty) in graph[body].output_infos().zip(found) {
            if info.ty.shape().rank().is_none() && ty.shape().rank().is_some() {
                info.ty = ty;
            }
        }
    }
}

fn reached(
    mut pending: Vec<ValueId>,
    next: impl Fn(ValueId) -> Vec<ValueId>,
) -> FxHashSet<ValueId> {
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(next(value));
        }
    }
    found
}

fn sources(graph: &WorkGraph, value: ValueId) -> Vec<ValueId> {
    let inputs = graph[value].producer().into_iter().flat_map(|node| graph[node].inputs());
    inputs.flatten().copied().collect()
}

fn consequences(graph: &WorkGraph, value: ValueId) -> Vec<ValueId> {
    let reader = |site: &Use| match *site {
        Use::Input(node, _) => Some(node),
        Use::Output(block, _) => graph[block].owner(),
    };
    graph[value].uses().iter().filter_map(reader).flat_map(|node| graph.results_of(node)).collect()
}

/// Gives the number of declarations that it changed.
fn drop_unproven_sizes(graph: &mut WorkGraph, values: &FxHashSet<ValueId>) -> usize {
    let mut count = 0;
    let mut correct = |declared: &mut Type, proven: &Type| {
        let Type::Tensor(_, shape) = declared else { return };
        let mut axes = 0..;
        let kept = shape.map(|size| match axes.next().map(|axis| proven.shape().dim(axis)) {
            Some(found) if size.fixed().is_some() && found != *size => Dim::Unknown,
            _ => size.clone(),
        });
        count += usize::from(std::mem::replace(shape, kept) != *shape);
    };
    // Nothing but its declaration tells the shape of what an unknown operator gives.
    let is_inferred = |graph: &WorkGraph, value: ValueId| {
        values.contains(&value)
            && graph[value].producer().is_some_and(|node| graph[node].op.is_some())
    };
    for &value in values {
        if is_inferred(graph, value) {
            let value = &mut graph[value];
            correct(&mut value.declared, &value.fact.ty);
        }
    }
    let proven = |value| is_inferred(graph, value).then(|| graph[value].fact.ty.clone());
    let proven: Vec<_> = graph[ROOT].output_values().map(proven).collect();
    for (info, proven) in graph[ROOT].output_infos().zip(proven) {
        proven.iter().for_each(|proven| correct(&mut info.ty, proven));
    }
    count
}
