//! Gives a graph's random operators the numbers that the eager call drew.
//!
//! Draws take their seeds in order. An export drops those that nothing uses, so its graph has to
//! skip their seeds.

use std::collections::BTreeSet;

use onnxdsl_core::Value;
use onnxdsl_core::graph::ROOT;
use onnxdsl_eval::random::{draw_count, with_seed_skipping};
use rustc_hash::FxHashSet;

use super::Eager;
use super::journal::Draw;
use super::traced::TracedModel;

const SEED: u64 = 0;

/// Trying every way to skip some of this many draws takes 256 runs.
const MAX_DOUBTFUL: usize = 8;

/// The positions of the eager call's draws that a graph lacks.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Skipped(BTreeSet<usize>);

impl Skipped {
    /// Runs `code` with the other draws, and also gives how many it made.
    pub(super) fn repeat<R>(&self, code: impl FnOnce() -> R) -> (R, usize) {
        with_seed_skipping(SEED, self.0.clone(), || (code(), draw_count()))
    }
}

/// Finds the draws to skip: those with which the outputs `agree`, or else those that leave the
/// graph as many as it makes. `None` if the right ones may not have been among those tried.
pub(super) fn line_up(
    traced: &TracedModel<'_>,
    eager: &Eager,
    agree: impl Fn(&[Value]) -> bool,
) -> Option<Skipped> {
    if eager.draw_count == 0 {
        return Some(Skipped::default());
    }
    let (candidates, are_all) = candidates(traced, eager);
    let mut fitting = None;
    for skipped in &candidates {
        let (Ok(outputs), draws) = traced.run_skipping(skipped) else { continue };
        if agree(&outputs) {
            return Some(skipped.clone());
        }
        if draws + skipped.0.len() == eager.draw_count {
            fitting.get_or_insert(skipped);
        }
    }
    fitting.or(candidates.first().filter(|_| are_all)).cloned()
}

/// The likeliest first, and whether there can be no other.
fn candidates(traced: &TracedModel<'_>, eager: &Eager) -> (Vec<Skipped>, bool) {
    let mut lines = FxHashSet::default();
    let graph = &traced.model.graph;
    lines.extend(graph.nodes_within(ROOT).into_iter().map(|node| graph[node].origin));
    let used = eager.journal.used(&eager.outputs);
    let is_unused =
        |draw: &&Draw| !draw.entries.is_empty() && !used[draw.entries.clone()].contains(&true);
    let draws = || eager.journal.draws.iter();
    let lack_a_node = draws().filter(|draw| !lines.contains(&Some(draw.line)));
    let dropped: BTreeSet<usize> = lack_a_node.map(|draw| draw.position).collect();
    // The graph may still make these: another input could have a use for them.
    let unused: BTreeSet<usize> = draws().filter(is_unused).map(|draw| draw.position).collect();
    let mut candidates =
        vec![Skipped(dropped.clone()), Skipped(&dropped | &unused), Skipped::default()];
    candidates.dedup();

    let doubtful: Vec<usize> = (0..eager.draw_count).filter(|it| !dropped.contains(it)).collect();
    if doubtful.len() > MAX_DOUBTFUL {
        let has_seen_all =
            eager.journal.draws.len() == eager.draw_count && !eager.journal.is_full();
        return (candidates, has_seen_all && unused.is_subset(&dropped));
    }
    candidates.extend((1..1 << doubtful.len()).map(|choice: usize| {
        let chosen = doubtful.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1);
        Skipped(chosen.map(|(_, position)| position).chain(&dropped).copied().collect())
    }));
    (candidates, true)
}
