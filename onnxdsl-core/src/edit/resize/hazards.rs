//! Nodes that would run at a new size, but may no longer do what they did.

use super::Size;
use super::follower::{Follower, pair};
use crate::array::resolve_axes;
use crate::edit::Meaning;
use crate::graph::{NodeId, ValueId, WorkGraph};
use crate::{Dim, Dims, Error, Op, Result, bail, ensure, error};

impl Follower<'_, '_> {
    pub(super) fn watch_hazards(
        &mut self,
        graph: &WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        let Some(sizes) = self.input_sizes(graph, node, 0) else { return Ok(()) };
        let old_size = |axis: usize| sizes.get(axis).filter(|it| it.changes())?.old.fixed();
        let baked = |position| self.baked_entries(graph, node, position);
        match (meaning.op, meaning.axis().and_then(old_size)) {
            (Op::TopK, Some(old)) => {
                ensure!(baked(1) != [Some(old)], "its `k` is the old size {old}")
            }
            (Op::GRU | Op::LSTM | Op::RNN, _)
                if old_size(usize::from(meaning.operation().flag("layout"))).is_some() =>
            {
                let lengths = Meaning::of(self.before.graph, node).and_then(|old| old.ints(4));
                ensure!(
                    lengths.is_none() || self.is_affected(self.before.graph[node].input(4)),
                    "its `sequence_lens` are constants"
                );
            }
            (Op::ReduceSum, _) => self.check_divisor(graph, node, meaning, &sizes)?,
            _ => {}
        }
        if let Some(axis) =
            crossed_axes(meaning).into_iter().find(|&axis| old_size(axis) == Some(1))
        {
            self.crossed.insert(sizes[axis].clone());
            self.notes.push(format!(
                "{} works across axis {axis}, which had the size 1, so the results along that axis now depend on each other",
                graph.outline(node).label()
            ));
        }
        Ok(())
    }

    /// An axis across which nodes work is no batch. A constant with one entry along it may then be
    /// what is left of a table of positions.
    pub(super) fn lost_table(&self, graph: &WorkGraph) -> Option<(NodeId, Error)> {
        let &(_, node, value) =
            self.stretched.iter().find(|(size, ..)| self.crossed.contains(size))?;
        let name = graph[value].name();
        Some((
            node,
            error!(
                "`{name}` has one entry along an axis that is no batch, and may lack those of the other positions"
            ),
        ))
    }

    /// A mean may be spelled as a sum and a division by the old number of its terms.
    fn check_divisor(
        &self,
        graph: &WorkGraph,
        node: NodeId,
        sum: &Meaning,
        sizes: &[Size],
    ) -> Result<()> {
        let summed: Vec<_> =
            sum.reduced_axes().unwrap_or_default().iter().map(|&it| &sizes[it]).collect();
        let count: Dim = summed.iter().map(|size| &size.old).product();
        let Some(count) =
            count.fixed().filter(|&it| it > 1 && summed.iter().any(|size| size.changes()))
        else {
            return Ok(());
        };
        let (old, count) = (self.before.graph, count as f64);
        for reader in old.readers(old[node].results()[0]) {
            let constants =
                old[reader].inputs().iter().flatten().filter(|&&it| !self.depends_on_sizes(it));
            let mut numbers = constants.filter_map(|&it| old[it].fact.constant()?.only_number());
            let is_divisor = |number: f64| match old[reader].op {
                Some(Op::Div) => number == count,
                Some(Op::Mul) => (number * count - 1.0).abs() < 1e-3,
                _ => false,
            };
            if numbers.any(is_divisor) {
                bail!(
                    "its sum is divided by the old size {count} in {}",
                    graph.outline(reader).label()
                );
            }
        }
        Ok(())
    }

    /// Unlike [`is_affected`](Self::is_affected), this can look ahead of the inference.
    fn depends_on_sizes(&self, value: ValueId) -> bool {
        let old = self.before.graph;
        old[value].producer().is_some_and(|node| !old[node].is(Op::Constant))
    }

    /// A Loop may have been meant to go along the axis.
    pub(super) fn check_trip_count(&self, graph: &WorkGraph, node: NodeId) -> Result<()> {
        let old = self.before.graph;
        let [Some(trips)] = self.baked_entries(graph, node, 0)[..] else { return Ok(()) };
        let has_axis = |value: ValueId| {
            let sizes = pair(old[value].fact.shape(), graph[value].fact.shape());
            sizes.unwrap_or_default().iter().any(|size| size.changes() && size.old == trips.into())
        };
        let counts = || {
            old[node]
                .blocks()
                .iter()
                .flat_map(|&body| old[body].parameters().first())
                .any(|&it| !old[it].uses().is_empty())
        };
        ensure!(
            !(old[node].is(Op::Loop)
                && counts()
                && old.reads(node).into_iter().flatten().any(has_axis)),
            "its number of trips is the old size {trips}"
        );
        Ok(())
    }
}

/// The axes of the first input along which a node combines elements.
fn crossed_axes(meaning: &Meaning) -> Dims {
    use Op::*;
    let rank = meaning.shape(0).rank().unwrap_or_default();
    match meaning.op {
        op if op.is_reduction() => meaning.reduced_axes().unwrap_or_default(),
        ArgMax | ArgMin | Hardmax | LogSoftmax | LpNormalization | Softmax | TopK => {
            meaning.axis().into_iter().collect()
        }
        LayerNormalization | RMSNormalization => (meaning.axis().unwrap_or(rank)..rank).collect(),
        GRU | LSTM | RNN => [usize::from(meaning.operation().flag("layout"))].into_iter().collect(),
        CumProd | CumSum => {
            let axes = meaning.ints(1).unwrap_or_default();
            resolve_axes(&axes, rank).unwrap_or_default()
        }
        AveragePool
        | Conv
        | ConvTranspose
        | GlobalAveragePool
        | GlobalMaxPool
        | InstanceNormalization
        | MaxPool => (2..rank).collect(),
        _ => Dims::new(),
    }
}
