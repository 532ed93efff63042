//! Learns the range of each float value from runs of the original.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::range::Range;
use super::{float_type, place_after};
use crate::graph::{Builder, Label, NodeId, ROOT, ValueId, WorkGraph};
use crate::ir::Node;
use crate::{Array, Op, Type, Value};

/// Starts the name of a probe. An observer gets names, and values in two subgraphs may share theirs.
const MARK: char = '\0';

pub struct Ranges {
    watched: Vec<ValueId>,
    seen: FxHashMap<ValueId, Range>,
    /// For the values that weights are multiplied with: the sum of squares in each column.
    features: FxHashMap<ValueId, Vec<f64>>,
}

impl Ranges {
    /// Gives each float that depends on the inputs an Identity node, whose name says which it is.
    pub(super) fn watching(
        graph: &mut WorkGraph,
        with_features: impl Iterator<Item = ValueId>,
    ) -> Self {
        let mut watched = graph.values_within(ROOT);
        watched.retain(|&value| {
            float_type(graph, value).is_some()
                && graph[value].fact.constant().is_none()
                && graph.block_of(value).is_some_and(|block| !graph.is_opaque(block))
        });
        for (position, &value) in watched.iter().enumerate() {
            let label = Label { node: format_smolstr!("{MARK}{position}"), ..Label::default() };
            let place = place_after(graph, value);
            Builder::new(graph, place).labelled(label).add_one(
                Op::Identity,
                [value],
                Type::Unknown,
            );
        }
        let features = with_features.map(|value| (value, Vec::new())).collect();
        Self { watched, seen: FxHashMap::default(), features }
    }

    /// Takes each result of each node that runs.
    pub fn observe(&mut self, node: &Node, value: &Value) {
        let watched = || self.watched.get(node.name.strip_prefix(MARK)?.parse::<usize>().ok()?);
        if let (Some(&watched), Value::Tensor(array)) = (watched(), value) {
            self.seen.entry(watched).or_default().add(array);
            self.features.entry(watched).and_modify(|sums| add_squares(sums, array));
        }
    }

    pub(super) fn of(&self, value: ValueId) -> Option<&Range> {
        self.seen.get(&value)
    }

    pub(super) fn feature_squares(&self, value: ValueId) -> Option<&[f64]> {
        self.features.get(&value).map(Vec::as_slice)
    }

    /// Whether a sample has run the node, as far as its results tell.
    pub(super) fn reach(&self, graph: &WorkGraph, node: NodeId) -> bool {
        let is_watched = |&&it: &&ValueId| {
            float_type(graph, it).is_some() && graph[it].fact.constant().is_none()
        };
        let mut results = graph[node].results().iter().filter(|&&it| !graph[it].is_omitted());
        results.find(is_watched).is_none_or(|result| self.seen.contains_key(result))
    }
}

fn add_squares(sums: &mut Vec<f64>, array: &Array) {
    if let (Some(&width @ 1..), Ok(values)) = (array.dims().last(), array.to_f64s()) {
        sums.resize(width, 0.0);
        for row in values.chunks(width) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
        }
    }
}
