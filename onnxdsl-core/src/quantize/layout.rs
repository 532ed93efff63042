//! Divides a model into sites, and says what a choice of their rungs means for each weight and node.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::exact::Exact;
use super::half::Halves;
use super::source::Source;
use super::weight::{Storage, Weight};
use super::{Precision, Ranges, Reason, Settings, calibrated, products};
use crate::graph::{NodeId, ROOT, WorkGraph};
use crate::{Arrange, Result};

pub(super) struct Site {
    pub(super) weight: Option<usize>,
    /// These compute with narrow numbers on the first rung, unless another of their sites has left it.
    pub(super) nodes: Vec<NodeId>,
    pub(super) rungs: Vec<Storage>,
    /// How many of them count as the precision that was asked for.
    pub(super) narrow_rungs: usize,
}

/// Why nodes are wide.
pub(super) type Reasons = BTreeMap<NodeId, Reason>;

pub(super) struct Layout {
    pub(super) source: Source,
    pub(super) precision: Precision,
    pub(super) ranges: Option<Ranges>,
    pub(super) weights: Vec<Weight>,
    pub(super) sites: Vec<Site>,
    /// Only for `f16`.
    pub(super) halves: Option<Halves>,
    pub(super) exact: Exact,
    /// Those that hold for every choice.
    pub(super) reasons: Reasons,
}

pub(super) struct Choice {
    /// One for each weight.
    pub(super) storages: Vec<Storage>,
    /// The nodes that compute with narrow numbers.
    pub(super) narrow: FxHashSet<NodeId>,
    pub(super) reasons: Reasons,
}

impl Layout {
    pub(super) fn of(source: Source, settings: &Settings, ranges: Option<Ranges>) -> Result<Self> {
        let (precision, exact) = (settings.precision, Exact::of(&source.model.graph));
        let (weights, sites, halves, reasons) = Default::default();
        let mut layout = Self { source, precision, ranges, weights, sites, halves, exact, reasons };
        let ladders = layout.find_weights(settings.block_size);
        let narrowable = layout.find_nodes()?;
        layout.make_sites(ladders, narrowable);
        Ok(layout)
    }

    pub(super) fn graph(&self) -> &WorkGraph {
        &self.source.model.graph
    }

    /// The nodes that can compute with narrow numbers, in the order of the file.
    fn find_nodes(&mut self) -> Result<Vec<NodeId>> {
        let graph = &self.source.model.graph;
        let with_weights = |is_meant: &dyn Fn(&Weight, _) -> bool| {
            let own = |weight: &'_ Weight| -> Vec<_> {
                let uses = weight.uses.iter().filter(|it| it.channels == Some(weight.channels));
                uses.filter(|&&at| is_meant(weight, at)).map(|at| at.node).collect()
            };
            self.weights.iter().flat_map(own).collect::<Vec<_>>()
        };
        let mut reasons = Reasons::new();
        let mut nodes = match self.precision {
            Precision::F16 => {
                let halves = Halves::of(self, &mut reasons);
                self.halves.insert(halves).arithmetic(graph)
            }
            Precision::Int8 => {
                with_weights(&|weight, at| products::gains(graph, &weight.array, at))
            }
            Precision::Int4 => with_weights(&|weight, at| {
                products::is_matrix_product(graph, &weight.array, at)
                    && products::is_fused(graph, weight, at)
            }),
            Precision::Int8Static => calibrated::candidates(self, &mut reasons)?,
        };
        reasons.extend(nodes.iter().filter_map(|&node| Some((node, self.fixed_reason(node)?))));
        nodes.retain(|&node| self.fixed_reason(node).is_none());
        reasons.append(&mut self.reasons);
        self.reasons = reasons;
        Ok(nodes)
    }

    /// Why a node's arithmetic is wide at any precision.
    pub(super) fn fixed_reason(&self, node: NodeId) -> Option<Reason> {
        // A product in blocks is computed in floats.
        let is_exact = self.precision != Precision::Int4 && self.exact.contains(node);
        let requested = self.source.requested.contains(&node).then_some(Reason::Requested);
        requested.or(is_exact.then_some(Reason::Exact))
    }

    fn make_sites(&mut self, ladders: Vec<Vec<Storage>>, narrowable: Vec<NodeId>) {
        let is_narrowable = FxHashSet::from_iter(narrowable.iter().copied());
        let mut sites = Vec::new();
        for (position, (weight, mut rungs)) in self.weights.iter().zip(ladders).enumerate() {
            let is_in_blocks = rungs[0] == Storage::Int4;
            let can_compute = match self.precision {
                Precision::F16 => true,
                Precision::Int4 => is_in_blocks,
                Precision::Int8 | Precision::Int8Static => rungs[0] == Storage::Int8,
            };
            let users = weight.uses.iter().map(|it| it.node);
            let nodes =
                Vec::from_iter(users.filter(|it| can_compute && is_narrowable.contains(it)));
            let mut narrow_rungs = 1;
            // The arithmetic widens before the weight does.
            if !nodes.is_empty() && !is_in_blocks {
                let is_integer = rungs[0] == Storage::Int8;
                rungs.insert(1, if is_integer { Storage::FineInt8 } else { rungs[0] });
                narrow_rungs = 2;
            }
            sites.push(Site { weight: Some(position), nodes, rungs, narrow_rungs });
        }
        let users = self.weights.iter().flat_map(|weight| &weight.uses);
        let users = FxHashSet::from_iter(users.map(|it| it.node));
        let alone = |node| Site {
            weight: None,
            nodes: vec![node],
            rungs: vec![Storage::Original; 2],
            narrow_rungs: 1,
        };
        sites.extend(narrowable.into_iter().filter(|node| !users.contains(node)).map(alone));

        let order =
            FxHashMap::<_, _>::from_iter(self.graph().nodes_within(ROOT).into_iter().zip(0..));
        sites.arrange_by_key(|site| self.users(site).map(|node| order[&node]).min());
        self.sites = sites;
    }

    /// All nodes that a site's rung bears on.
    pub(super) fn users<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = NodeId> + 'a {
        let uses = site.weight.into_iter().flat_map(|weight| &self.weights[weight].uses);
        uses.map(|it| it.node).chain(site.nodes.iter().copied())
    }

    pub(super) fn round(&self, site: usize) -> Result<()> {
        let Site { weight, rungs, .. } = &self.sites[site];
        weight.iter().try_for_each(|&weight| self.weights[weight].rounded(rungs[0]).map(drop))
    }

    pub(super) fn is_reached(&self, site: &Site) -> bool {
        let reach = |ranges: &Ranges| self.users(site).any(|node| ranges.reach(self.graph(), node));
        self.ranges.as_ref().is_none_or(reach)
    }

    pub(super) fn choice(&self, rungs: &[usize]) -> Choice {
        let mut storages = vec![Storage::Original; self.weights.len()];
        let mut narrow = FxHashSet::from_iter(self.sites.iter().flat_map(|it| &it.nodes).copied());
        let mut reasons = self.reasons.clone();
        for (site, &rung) in self.sites.iter().zip(rungs) {
            site.weight.into_iter().for_each(|weight| storages[weight] = site.rungs[rung]);
            for &node in site.nodes.iter().filter(|_| rung > 0) {
                narrow.remove(&node);
                reasons.insert(node, Reason::Error);
            }
            if rung >= site.narrow_rungs {
                reasons.extend(self.users(site).map(|node| (node, Reason::Error)));
            }
        }
        Choice { storages, narrow, reasons }
    }
}
