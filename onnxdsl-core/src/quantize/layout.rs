//! Divides a model into sites, and says what a choice of their rungs means for each weight and node.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::exact::Exact;
use super::half::Halves;
use super::range::Range;
use super::round::{Blocks, ChannelRules};
use super::source::{Source, Tensor};
use super::uses::is_product;
use super::weight::{Forms, HALF_NOISE, Storage, Weight};
use super::{KeptNode, Precision, Ranges, Reason, Settings, calibrated, constant, products};
use crate::graph::{NodeId, ROOT, WorkGraph};
use crate::{DataType, Result};

/// What a node costs that is left wide, in bytes.
const COST_OF_A_NODE: usize = 64;
/// Wide arithmetic on a narrow weight takes no room, but time. A byte stands for this many elements.
const ELEMENTS_PER_BYTE: usize = 16;

/// What the search needs to know of a site.
pub struct Ladder {
    /// From the narrowest form to the original one.
    pub rungs: Vec<Rung>,
    /// How many of them store the weight as narrow as the first does.
    pub narrow_rungs: usize,
    pub has_weight: bool,
    /// Whether a sample runs it.
    pub is_reached: bool,
    /// Whether it helps to decide the size of a tensor.
    pub is_sizing: bool,
}

#[derive(Clone, Copy)]
pub struct Rung {
    /// In bytes. It rises from rung to rung.
    pub cost: usize,
    /// The squared relative error that it adds to its own results.
    pub noise: f64,
}

pub(super) struct Site {
    weight: Option<usize>,
    /// These compute with narrow numbers on the first rung, unless another of their sites has left it.
    nodes: Vec<NodeId>,
    rungs: Vec<Storage>,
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
    exact: Exact,
    /// Those that hold for every choice.
    reasons: Reasons,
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

    /// Gives the storages of each weight, the narrowest first.
    fn find_weights(&mut self, block_size: usize) -> Vec<Vec<Storage>> {
        let (graph, mut ladders) = (&self.source.model.graph, Vec::new());
        for tensor in &self.source.tensors {
            let range = Range::of(&tensor.array);
            if let Some(reason) = self.obstacle(tensor, &range) {
                let readers = graph.readers(tensor.value).filter(|_| tensor.uses.is_empty());
                let users = tensor.uses.iter().map(|it| it.node).chain(readers);
                self.reasons.extend(users.map(|node| (node, reason)));
            } else if !tensor.uses.is_empty() {
                let weight = self.weight(tensor, block_size);
                let storages = self.storages(&weight, &range);
                if storages.len() > 1 {
                    self.weights.push(weight);
                    ladders.push(storages);
                }
            }
        }
        ladders
    }

    /// Why a tensor must be stored as it is. In `f16`, one that is no weight follows its readers.
    fn obstacle(&self, tensor: &Tensor, range: &Range) -> Option<Reason> {
        let (graph, is_half) = (self.graph(), self.precision == Precision::F16);
        let users = || tensor.uses.iter().map(|it| it.node).chain(graph.readers(tensor.value));
        if tensor.uses.is_empty() {
            let long_axes = tensor.array.dims().iter().filter(|&&size| size > 1).count();
            let is_quantized = users().all(|it| graph[it].op.is_some_and(|op| op.is_quantized()));
            return (!is_half && !is_quantized && long_axes > 1).then_some(Reason::Unsupported);
        }
        match () {
            () if is_half && tensor.array.dtype().bits() <= Some(16) => None,
            () if users().any(|it| self.source.requested.contains(&it)) => Some(Reason::Requested),
            () if constant(graph, tensor.value).is_none() => Some(Reason::Overridable),
            () if users().any(|it| self.exact.near.contains(&it)) => Some(Reason::Exact),
            () if is_half => range.obstacle_to_half(1.0),
            () => range.obstacle_to_scaling(),
        }
    }

    fn weight(&self, tensor: &Tensor, block_size: usize) -> Weight {
        let (graph, Tensor { value, array, uses }) = (self.graph(), tensor);
        // A table that is also multiplied with gets the channels of the product.
        let products = uses.iter().filter(|it| is_product(graph[it.node].op));
        let channels = products.chain(uses).find_map(|it| it.channels).unwrap_or(0);
        let is_static = self.precision == Precision::Int8Static;
        let is_paired = uses.iter().any(|&at| match self.precision {
            Precision::Int8 => products::gains(graph, array, at),
            _ => is_static && products::is_matrix_product(graph, array, at),
        });
        // A bias gets the scale of its channel, and must fit in 32 bits.
        let least_share = if is_static && !is_paired { 1.0 / 1024.0 } else { 0.0 };
        let blocks = Blocks::of(array.dims(), channels, block_size);
        Weight {
            value: *value,
            array: array.clone(),
            uses: uses.clone(),
            channels,
            blocks,
            importance: self.importance(tensor, channels).unwrap_or_else(|| vec![1.0; blocks.matrix[blocks.axis]]),
            rules: ChannelRules { is_paired, least_share },
            forms: Forms::default(),
        }
    }

    /// The error of an element counts by the square of what it is multiplied with.
    fn importance(&self, tensor: &Tensor, channels: usize) -> Option<Vec<f32>> {
        /// What a feature counts for that the samples leave at zero, as a share of the mean.
        const LEAST: f64 = 0.02;
        let (graph, ranges) = (self.graph(), self.ranges.as_ref()?);
        let mut sums = vec![0.0; tensor.array.len() / tensor.array.dims()[channels]];
        for &at in &tensor.uses {
            let is_product = products::is_matrix_product(graph, &tensor.array, at)
                && at.channels == Some(channels)
                && !graph.operation(at.node)?.flag("transA");
            let squares = ranges.feature_squares(graph[at.node].input(0).filter(|_| is_product)?)?;
            sums.iter_mut().zip(squares).for_each(|(sum, square)| *sum += square);
        }
        let mean = sums.iter().sum::<f64>() / sums.len() as f64;
        mean.is_normal().then(|| sums.iter().map(|sum| (sum / mean + LEAST) as f32).collect())
    }

    fn storages(&self, weight: &Weight, range: &Range) -> Vec<Storage> {
        let narrowest = match self.precision {
            Precision::F16 => Storage::Half,
            Precision::Int8 | Precision::Int8Static => Storage::Int8,
            Precision::Int4 => Storage::Int4,
        };
        let mut storages = vec![Storage::Original];
        for storage in [Storage::Half, Storage::Int8, Storage::Int4] {
            let fits = storage != Storage::Half || range.obstacle_to_half(1.0).is_none();
            let is_worth_it = weight.bytes(storage) < weight.bytes(storages[0])
                || self.precision == Precision::Int8Static && storage == narrowest;
            if storage >= narrowest && fits && is_worth_it {
                storages.insert(0, storage);
            }
        }
        storages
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
                    && products::has_kernel_for(weight.blocks)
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
            if !nodes.is_empty() && !is_in_blocks {
                rungs.insert(0, rungs[0]);
            }
            sites.push(Site { weight: Some(position), nodes, rungs });
        }
        let users = self.weights.iter().flat_map(|weight| &weight.uses);
        let users = FxHashSet::from_iter(users.map(|it| it.node));
        let alone =
            |node| Site { weight: None, nodes: vec![node], rungs: vec![Storage::Original; 2] };
        sites.extend(narrowable.into_iter().filter(|node| !users.contains(node)).map(alone));

        let order =
            FxHashMap::<_, _>::from_iter(self.graph().nodes_within(ROOT).into_iter().zip(0..));
        sites.sort_by_cached_key(|site| self.users(site).map(|node| order[&node]).min());
        self.sites = sites;
    }

    /// All nodes that a site's rung bears on.
    fn users<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = NodeId> + 'a {
        let uses = site.weight.into_iter().flat_map(|weight| &self.weights[weight].uses);
        uses.map(|it| it.node).chain(site.nodes.iter().copied())
    }

    pub(super) fn round(&self, site: usize) -> Result<()> {
        let Site { weight, rungs, .. } = &self.sites[site];
        weight.iter().try_for_each(|&weight| self.weights[weight].rounded(rungs[0]).map(drop))
    }

    pub(super) fn ladders(&self) -> Result<Vec<Ladder>> {
        self.sites.iter().map(|site| self.ladder(site)).collect()
    }

    fn ladder(&self, site: &Site) -> Result<Ladder> {
        let weight = site.weight.map(|weight| &self.weights[weight]);
        let mut rungs = Vec::<Rung>::new();
        for &storage in &site.rungs {
            let elements = weight.map_or(0, |weight| weight.array.len());
            let least = rungs
                .last()
                .map_or(0, |it| it.cost + COST_OF_A_NODE + elements / ELEMENTS_PER_BYTE);
            let (cost, noise) = match weight {
                Some(weight) => (weight.bytes(storage), weight.noise(storage)?),
                None => (0, 0.0),
            };
            rungs.push(Rung { cost: cost.max(least), noise });
        }
        let noises = site.nodes.iter().map(|&node| self.arithmetic_noise(node));
        rungs[0].noise += noises.sum::<f64>() / site.nodes.len().max(1) as f64;
        let as_first = site.rungs.iter().filter(|&&storage| storage == site.rungs[0]).count();
        Ok(Ladder {
            rungs,
            narrow_rungs: if weight.is_some() { as_first } else { 1 },
            has_weight: weight.is_some(),
            is_reached: self.is_reached(site),
            is_sizing: self.users(site).any(|node| self.exact.sizing.contains(&node)),
        })
    }

    fn arithmetic_noise(&self, node: NodeId) -> f64 {
        let head = &self.graph()[node];
        let noise = |value| Some(self.ranges.as_ref()?.of(value)?.noise_of_bytes());
        let inputs = head.inputs().iter().flatten().copied();
        match self.precision {
            Precision::F16 => 2.0 * HALF_NOISE,
            Precision::Int4 => 0.0,
            Precision::Int8 => head.input(0).and_then(noise).unwrap_or(0.0),
            Precision::Int8Static => {
                inputs.chain(head.results().iter().copied()).filter_map(noise).sum()
            }
        }
    }

    fn is_reached(&self, site: &Site) -> bool {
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
            if site.rungs[rung] != site.rungs[0] {
                reasons.extend(self.users(site).map(|node| (node, Reason::Error)));
            }
        }
        Choice { storages, narrow, reasons }
    }

    pub(super) fn kept(&self, choice: &Choice) -> Vec<KeptNode> {
        let graph = self.graph();
        let stored = self.weights.iter().zip(&choice.storages);
        let stored: FxHashMap<_, _> =
            stored.map(|(it, &storage)| (it.value, it.dtype(storage))).collect();
        let mut widest = FxHashMap::<NodeId, DataType>::default();
        for tensor in &self.source.tensors {
            let dtype = stored.get(&tensor.value).copied().unwrap_or(tensor.array.dtype());
            for known in &tensor.uses {
                let known = widest.entry(known.node).or_insert(dtype);
                *known = if dtype.bits() > known.bits() { dtype } else { *known };
            }
        }
        let kept = |node: NodeId| {
            let head = &graph[node];
            let results = head.results().iter().map(|&result| graph[result].name());
            let name = [&head.name].into_iter().chain(results).find(|name| !name.is_empty());
            Some(KeptNode {
                reason: *choice.reasons.get(&node)?,
                name: name.map_or_else(String::new, ToString::to_string),
                op_type: head.op_type.to_string(),
                weight_type: widest.get(&node).copied(),
            })
        };
        graph.nodes_within(ROOT).into_iter().filter_map(kept).collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.source.warnings.clone();
        if self.sites.is_empty() {
            warnings.push(format!("the model has nothing that {} makes narrower", self.precision));
        }
        if self.reasons.values().any(|&reason| reason == Reason::Overridable) {
            warnings.push(
                "weights that are also inputs stay as they are; freeze the defaults to quantise them".into(),
            );
        }
        let unreached = self.sites.iter().filter(|site| !self.is_reached(site));
        let count = FxHashSet::from_iter(unreached.flat_map(|site| self.users(site))).len();
        if count > 0 {
            warnings.push(format!(
                "no sample reaches {count} of the changed nodes, so their error was not measured"
            ));
        }
        warnings
    }
}
