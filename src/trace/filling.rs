//! Which sequences of a graph started empty, and may still be.

use onnxdsl_core::Op;
use onnxdsl_core::graph::ValueId;

use super::{Handle, Scope, if_active};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filling {
    /// One loop has pushed to it on each of its trips.
    EveryTrip,
    /// Pushes to it depended on a condition.
    Sometimes,
}

/// `None` if the sequence is a constant, or is not known to have started empty.
pub(crate) fn filling(sequence: &Handle) -> Option<Filling> {
    if_active(|trace| trace.fillings.get(&sequence.id()?).copied())?
}

fn may_be_empty(sequence: &Handle) -> bool {
    sequence.is_empty_sequence() || filling(sequence).is_some()
}

fn note(sequence: &Handle, filling: Filling) {
    if_active(|trace| trace.fillings.insert(sequence.id()?, filling));
}

/// `result` comes from an If, and is one of the two `arms`.
pub(crate) fn note_choice(result: &Handle, arms: [&Handle; 2]) {
    if arms.into_iter().any(may_be_empty) {
        note(result, Filling::Sometimes);
    }
}

/// `result` comes from a Loop that starts with `initial`.
pub(crate) fn note_loop(result: &Handle, initial: &Handle, has_an_item_per_trip: bool) {
    if may_be_empty(initial) {
        note(result, if has_an_item_per_trip { Filling::EveryTrip } else { Filling::Sometimes });
    }
}

impl Scope {
    /// Whether a node of this very graph pushes to `before`, and that gives `after`.
    pub(crate) fn pushes_once(&self, before: ValueId, after: &Handle) -> bool {
        let pushes = if_active(|trace| {
            let push = &trace.graph[trace.graph.producer_in(self.block, after.id()?)?];
            Some(push.is(Op::SequenceInsert) && push.input(0) == Some(before))
        });
        pushes.flatten() == Some(true)
    }
}
