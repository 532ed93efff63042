//! Keeps what a file declares from misleading a runtime or a checker about the rewritten graph.

use std::mem::replace;

use rustc_hash::FxHashSet;

use crate::graph::{NodeId, ROOT, Use, ValueId, WorkGraph};
use crate::infer::OPSET_WITH_SETTLED_POOLS;
use crate::{Dim, Op, Shape, Type};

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
    drop_stale(graph, |value| doubtful.contains(&value))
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

/// Drops the declared sizes that the values' facts contradict, since a rewrite may let ONNX's checker
/// see that too. Of a value that `is_doubtful`, it drops all that are not proven. Gives a warning if
/// there were any.
pub(crate) fn drop_stale(
    graph: &mut WorkGraph,
    is_doubtful: impl Fn(ValueId) -> bool,
) -> Option<String> {
    let mut count = 0;
    let mut correct = |declared: &mut Type, proven: &Shape, is_doubtful: bool| {
        if let Type::Tensor(_, shape) = declared
            && (is_doubtful || shape.unify(proven).is_err())
        {
            let kept = proven_part(shape, proven);
            count += usize::from(replace(shape, kept) != *shape);
        }
    };
    // Nothing but its declaration tells the shape of what an unknown operator gives.
    let is_inferred = |graph: &WorkGraph, value: ValueId| {
        graph[value].producer().is_some_and(|node| graph[node].op.is_some())
    };
    for value in graph
        .blocks_within(ROOT)
        .into_iter()
        .flat_map(|block| graph.values_of(block))
        .collect::<Vec<_>>()
    {
        if is_inferred(graph, value) {
            let (is_doubtful, value) = (is_doubtful(value), &mut graph[value]);
            correct(&mut value.declared, value.fact.ty.shape(), is_doubtful);
        }
    }
    let proven = |value| {
        is_inferred(graph, value).then(|| (graph[value].fact.shape().clone(), is_doubtful(value)))
    };
    let proven: Vec<_> = graph[ROOT].output_values().map(proven).collect();
    for (info, proven) in graph[ROOT].output_infos().zip(proven) {
        proven.iter().for_each(|(shape, is_doubtful)| correct(&mut info.ty, shape, *is_doubtful));
    }
    (count > 0).then(|| {
        format!("sizes that are stale or not proven were dropped from {count} declared shapes")
    })
}

/// A declared shape without the fixed sizes that are not proven. Names stay, since no runtime
/// computes with them.
pub fn proven_part(declared: &Shape, proven: &Shape) -> Shape {
    match declared.dims().filter(|dims| proven.rank().is_none_or(|rank| rank == dims.len())) {
        Some(dims) => {
            let is_kept = |axis, size: &Dim| size.fixed().is_none() || proven.dim(axis) == *size;
            (0..)
                .zip(dims)
                .map(|(axis, size)| if is_kept(axis, size) { size.clone() } else { Dim::Unknown })
                .collect()
        }
        None if declared.rank().is_some() => proven.map(|_| Dim::Unknown),
        None => Shape::UNKNOWN,
    }
}
