//! Work on constants that grows on the way but ends small, such as quantising a weight.
//!
//! An operation whose result would enlarge the file stays a node, and so does all that follows
//! from it. Only the finished graph shows whether that work ends smaller than it began.

use onnxdsl_core::graph::{ALLOWED_GROWTH, Budget, Builder, NodeId, Place, ROOT, Use, ValueId};
use onnxdsl_core::graph::{WorkGraph, bytes, must_stay};
use onnxdsl_core::{Array, Op, passes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{FOLDER, Handle, Trace};

/// A step may give this many times the bytes that the work begins with, or else [`ROOM`] bytes.
/// Larger work is left to the runtime, so that an export's memory stays in proportion to its weights.
const MAX_WIDENING: usize = 16;
const ROOM: usize = 64 << 20;

impl Trace {
    pub(super) fn note_constant_work(
        &mut self,
        op: Op,
        inputs: &[Option<Handle>],
        results: &[Handle],
    ) {
        let is_constant = |input: &Handle| match input {
            Handle::Data(data) => data.as_tensor().is_ok(),
            Handle::Graph(value) => self.constant_work.contains(&value.id),
        };
        // A runtime looks for the quantisation of activations, but takes a weight as it is stored.
        let quantises_a_weight = || {
            matches!(op, Op::QuantizeLinear | Op::DynamicQuantizeLinear)
                && bytes(&results[0].ty()) > ALLOWED_GROWTH
        };
        if inputs.iter().flatten().all(is_constant) && (!must_stay(op) || quantises_a_weight()) {
            let tensors = results.iter().filter(|result| result.dtype().is_ok());
            self.constant_work.extend(tensors.filter_map(Handle::id));
        }
    }
}

/// Stores the results of each piece of `work` that takes no more room than what it replaces. The
/// graph must have no dead code.
pub(super) fn fold(graph: &mut WorkGraph, work: &FxHashSet<ValueId>) {
    if work.is_empty() {
        return;
    }
    let all = ConstantWork { graph, work };
    let folded: Vec<_> = all.pieces().iter().filter_map(|it| all.fold(it)).flatten().collect();
    for (value, array) in folded {
        let constant = graph.add_constant(array, graph[value].hint().cloned());
        graph.replace_uses(value, constant);
    }
    for block in graph.blocks_within(ROOT) {
        Builder::new(graph, Place::end_of(block)).own_outputs();
    }
    passes::remove_dead_code(graph);
}

/// The constant work of a graph and of its subgraphs.
struct ConstantWork<'a> {
    graph: &'a WorkGraph,
    work: &'a FxHashSet<ValueId>,
}

impl ConstantWork<'_> {
    fn is_step(&self, node: NodeId) -> bool {
        self.graph[node].results().first().is_some_and(|first| self.work.contains(first))
    }

    /// Whether the rest of the graph reads it.
    fn is_needed(&self, value: ValueId) -> bool {
        !self.graph[value]
            .uses()
            .iter()
            .all(|&site| matches!(site, Use::Input(node, _) if self.is_step(node)))
    }

    fn inputs(&self, step: NodeId) -> impl Iterator<Item = ValueId> {
        self.graph[step].inputs().iter().copied().flatten()
    }

    /// The steps in groups that share no value, small constants aside. Each is in order.
    fn pieces(&self) -> Vec<Vec<NodeId>> {
        fn root(parents: &mut [usize], mut step: usize) -> usize {
            while parents[step] != step {
                parents[step] = parents[parents[step]];
                step = parents[step];
            }
            step
        }
        let mut steps = self.graph.nodes_within(ROOT);
        steps.retain(|&node| self.is_step(node));
        let mut parents: Vec<usize> = (0..steps.len()).collect();
        let mut first_users = FxHashMap::default();
        for (step, &node) in steps.iter().enumerate() {
            let values = self.inputs(node).chain(self.graph[node].results().iter().copied());
            for value in values.filter(|&value| !self.is_small(value)) {
                let other = root(&mut parents, *first_users.entry(value).or_insert(step));
                let own = root(&mut parents, step);
                parents[own] = other;
            }
        }
        let mut pieces = vec![Vec::new(); steps.len()];
        for (step, node) in steps.into_iter().enumerate() {
            pieces[root(&mut parents, step)].push(node);
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }

    fn is_small(&self, value: ValueId) -> bool {
        self.graph[value].stored_constant().is_some() && self.bytes(value) <= Some(ALLOWED_GROWTH)
    }

    /// `None` if the size is known only once the value is computed.
    fn bytes(&self, value: ValueId) -> Option<usize> {
        let value = &self.graph[value];
        match value.stored_constant() {
            Some(array) => Some(bytes(&array.ty())),
            None => value.declared.shape().to_fixed().map(|_| bytes(&value.declared)),
        }
    }

    /// The latest values of a piece that are small enough, if storing them does not enlarge the file.
    fn fold(&self, piece: &[NodeId]) -> Option<Vec<(ValueId, Array)>> {
        let inputs = piece.iter().flat_map(|&step| self.inputs(step));
        let sources: FxHashSet<_> =
            inputs.filter(|&it| self.graph[it].stored_constant().is_some()).collect();
        let begun: usize = sources.iter().filter_map(|&value| self.bytes(value)).sum();
        let is_small_enough =
            |&value: &ValueId| self.bytes(value).is_some_and(|it| it <= begun + ALLOWED_GROWTH);

        // What the steps that stay in the graph read.
        let mut kept = FxHashSet::default();
        let mut results = Vec::new();
        for &step in piece.iter().rev() {
            let made = self.graph[step].results().iter().copied();
            let read: Vec<_> =
                made.filter(|&it| self.is_needed(it) || kept.contains(&it)).collect();
            match read.iter().all(is_small_enough) {
                true => results.extend(read),
                false => kept.extend(self.inputs(step)),
            }
        }
        results.reverse();
        let freed = sources.into_iter().filter(|&it| !self.is_needed(it) && !kept.contains(&it));
        let budget = Budget::replacing(freed.filter_map(|value| self.bytes(value)));
        budget.allows(results.iter().filter_map(|&value| self.bytes(value))).then_some(())?;
        let most_bytes = Some(ROOM.max(begun.saturating_mul(MAX_WIDENING)));
        let arrays =
            FOLDER.compute(self.graph, piece, &results, |it| self.bytes(it) > most_bytes)?;
        Some(results.into_iter().zip(arrays).collect())
    }
}
