//! Finds the nodes whose rounding must not change.
//!
//! A vocoder adds frequencies up to a phase of many thousand turns, and takes its sine. That
//! magnifies the last bit of each frequency until the output is another wave.

use rustc_hash::FxHashSet;

use crate::Op;
use crate::graph::{NodeId, ROOT, Use, ValueId, WorkGraph};

/// The nodes that lead to a running sum of floats of which a sine is taken.
pub(super) fn leading_to_phases(graph: &WorkGraph) -> FxHashSet<NodeId> {
    let is_float =
        |value: &ValueId| graph[*value].fact.dtype().is_some_and(|dtype| dtype.is_float());
    let sums = graph.nodes_within(ROOT).into_iter().filter(|&node| graph[node].is(Op::CumSum));
    let mut pending: Vec<_> =
        sums.flat_map(|node| graph.results_of(node)).filter(is_float).collect();
    let mut harmless = FxHashSet::default();
    pending.retain(|&sum| reaches_sine(graph, sum, &mut harmless));
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if let Some(node) = graph[value].producer().filter(|&node| found.insert(node)) {
            let inside =
                graph[node].blocks().iter().flat_map(|&block| graph[block].output_values());
            pending.extend(graph[node].inputs().iter().flatten().copied().chain(inside));
        }
    }
    found
}

/// Goes through the nodes that scale or move a phase. `harmless` has the values that reach no sine.
fn reaches_sine(graph: &WorkGraph, sum: ValueId, harmless: &mut FxHashSet<ValueId>) -> bool {
    use Op::*;
    let (mut pending, mut seen) = (vec![sum], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let uses = graph[value].uses().iter().filter(|_| !harmless.contains(&value));
        for &site in uses {
            let Use::Input(node, _) = site else { continue };
            match graph[node].op {
                Some(Cos | Sin) => return true,
                Some(
                    Add | Cast | Concat | Div | Mod | Mul | Reshape | Resize | Slice | Squeeze
                    | Sub | Transpose | Unsqueeze,
                ) => {
                    pending.extend(
                        graph[node].results().iter().filter(|&&result| seen.insert(result)),
                    );
                }
                _ => {}
            }
        }
    }
    harmless.extend(seen);
    false
}
