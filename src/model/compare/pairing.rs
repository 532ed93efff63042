//! Which value of one model is which of the other.

use onnxdsl_core::ir::{Graph, Model, ValueInfo};
use onnxdsl_core::{Arrange, Name};
use rustc_hash::{FxHashMap, FxHashSet};

/// The names that nodes of both graphs give to results, and equally often.
pub(super) fn shared_values(graphs: [&Graph; 2]) -> FxHashSet<Name> {
    let mut counts = FxHashMap::<&Name, [usize; 2]>::default();
    for (side, graph) in graphs.into_iter().enumerate() {
        graph.walk(&mut |graph| {
            let results = graph.nodes.iter().flat_map(|node| &node.outputs);
            results.for_each(|name| counts.entry(name).or_default()[side] += 1);
        });
    }
    let shared =
        counts.into_iter().filter(|(name, [first, second])| !name.is_empty() && first == second);
    shared.map(|(name, _)| name.clone()).collect()
}

/// The positions of the outputs that belong together.
pub(super) fn outputs(graphs: [&Graph; 2]) -> Vec<[usize; 2]> {
    ports(graphs, graphs.map(|graph| graph.outputs.iter().collect()))
}

/// The names of the outputs that are in no pair, and are no shared value either.
pub(super) fn left_over(
    graphs: [&Graph; 2],
    pairs: &[[usize; 2]],
    shared: &FxHashSet<Name>,
) -> Vec<String> {
    let of_side = |side: usize| {
        let paired: FxHashSet<_> = pairs.iter().map(|pair| pair[side]).collect();
        let outputs = graphs[side].outputs.iter().enumerate();
        outputs.filter(move |(at, it)| !paired.contains(at) && !shared.contains(&it.name))
    };
    (0..2).flat_map(of_side).map(|(_, output)| output.name.to_string()).collect()
}

/// Pairs ports by name. Those whose names the other graph lacks altogether were renamed, if both
/// graphs have equally many.
pub(super) fn ports(graphs: [&Graph; 2], ports: [Vec<&ValueInfo>; 2]) -> Vec<[usize; 2]> {
    let positions: FxHashMap<_, _> = ports[1].iter().map(|port| &port.name).zip(0..).collect();
    let namesakes =
        (0..).zip(&ports[0]).filter_map(|(first, port)| Some([first, *positions.get(&port.name)?]));
    let [first, second] = [0, 1].map(|side| {
        let known: FxHashSet<_> = graphs[1 - side].defined_names().collect();
        Vec::from_iter((0..ports[side].len()).filter(|&at| !known.contains(&ports[side][at].name)))
    });
    let is_even = first.len() == second.len();
    namesakes.chain(first.into_iter().zip(second).filter(|_| is_even).map(Into::into)).collect()
}

/// `model` with its nodes in the order of their namesakes in `leader`, so that no value has to wait
/// long for its twin. A node that has none runs when it is needed.
pub(super) fn in_order_of(leader: &Graph, model: &Model) -> Model {
    let (positions, mut model) = (leader.makers(), model.clone());
    model.graph.nodes.arrange_by_key(|node| {
        node.outputs.iter().find_map(|name| positions.get(name).copied()).unwrap_or(usize::MAX)
    });
    model
}
