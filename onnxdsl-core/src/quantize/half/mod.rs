//! Half precision: which nodes compute in it, and the casts between those and the others.

mod casts;
mod cut;
mod hazards;
mod ports;

use std::collections::BTreeMap;

use cut::{NARROW, WIDE};
use ports::{Ports, reads_any_type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Choice, Layout, Reasons};
use super::uses::is_product;
use super::weight::Storage;
use super::{Reason, constant};
use crate::graph::{Maker, NodeId, ROOT, Use, ValueId, WorkGraph};
use crate::{Array, DataType, Op, Result};

pub(super) struct Halves {
    /// The type that gives way. A model that takes `f32` has `f64` only where it needs that.
    wide: DataType,
    /// The nodes that may compute in `f16`.
    ports: BTreeMap<NodeId, Ports>,
    /// Those of them that do so however many casts it takes.
    anchors: FxHashSet<NodeId>,
}

/// The side that a value's maker or reader is on.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Wide,
    /// That of this node.
    Of(NodeId),
    Either,
}

impl Halves {
    pub(super) fn of(layout: &Layout, reasons: &mut Reasons) -> Self {
        let graph = layout.graph();
        let takes = |dtype| {
            graph[ROOT].parameters().iter().any(|&it| graph[it].fact.dtype() == Some(dtype))
        };
        let wide = if takes(DataType::F64) && !takes(DataType::F32) {
            DataType::F64
        } else {
            DataType::F32
        };
        let hazards = hazards::find(layout, wide);
        let mut ports = BTreeMap::new();
        for node in graph.nodes_within(ROOT) {
            let head = &graph[node];
            let inputs = head.inputs().iter().flatten().filter(|_| !reads_any_type(graph, node));
            let is_wide =
                inputs.chain(head.results()).any(|&it| graph[it].fact.dtype() == Some(wide));
            // Such a Cast is dropped where its readers are narrow.
            let widens =
                head.is(Op::Cast) && graph.input_fact(node, 0).dtype() == Some(DataType::F16);
            if !is_wide || widens || head.is(Op::Constant) || graph.is_opaque(head.parent()) {
                continue;
            }
            let obstacle = layout.fixed_reason(node).or(hazards.get(&node).copied());
            match obstacle
                .map_or_else(|| Ports::of(graph, node, wide).ok_or(Reason::Unsupported), Err)
            {
                Ok(own) => _ = ports.insert(node, own),
                Err(reason) => reasons.extend((!head.is_control()).then_some((node, reason))),
            }
        }
        let mut halves = Self { wide, ports, anchors: FxHashSet::default() };
        let uses = layout.weights.iter().flat_map(|weight| &weight.uses);
        let with_weights = FxHashSet::from_iter(uses.map(|it| it.node));
        let arithmetic = halves.arithmetic(graph);
        let is_heavy = |node: &NodeId| is_product(graph[*node].op) || with_weights.contains(node);
        // A model that has no heavy nodes would need no casts at all if it stayed as it is.
        let is_light = layout.weights.is_empty() && !arithmetic.iter().any(is_heavy);
        halves.anchors = arithmetic.into_iter().filter(|node| is_light || is_heavy(node)).collect();
        halves
    }

    /// The nodes that may compute in `f16`, without those that only hand numbers on.
    pub(super) fn arithmetic(&self, graph: &WorkGraph) -> Vec<NodeId> {
        self.ports.keys().copied().filter(|&node| !hands_on(graph, node)).collect()
    }

    /// Notes in `choice` the nodes that it leaves wide to save casts, unless it must `keep_all` narrow.
    pub(super) fn write(
        &self,
        graph: &mut WorkGraph,
        layout: &Layout,
        choice: &mut Choice,
        keep_all: bool,
    ) -> Result<()> {
        let mut halved = FxHashMap::default();
        for (weight, &storage) in layout.weights.iter().zip(&choice.storages) {
            if storage == Storage::Half {
                halved.insert(weight.value, weight.rounded(storage)?.steps.clone());
            }
        }
        let narrow = self.narrow_nodes(graph, choice, keep_all, &halved);
        let spared = choice.narrow.difference(&narrow).map(|&node| (node, Reason::FewerCasts));
        choice.reasons.extend(spared);
        casts::write(graph, self, &narrow, &halved, layout.source.target())
    }

    fn narrow_nodes(
        &self,
        graph: &WorkGraph,
        choice: &Choice,
        keep_all: bool,
        halved: &FxHashMap<ValueId, Array>,
    ) -> FxHashSet<NodeId> {
        let item = |(own, &node): (usize, &NodeId)| match choice.narrow.contains(&node) {
            true if keep_all || self.anchors.contains(&node) => (node, NARROW),
            false if !hands_on(graph, node) => (node, WIDE),
            _ => (node, own),
        };
        let items = FxHashMap::from_iter((NARROW + 1..).zip(self.ports.keys()).map(item));
        let item_at = |side| match side {
            Side::Wide => Some(WIDE),
            Side::Of(node) => Some(items[&node]),
            Side::Either => None,
        };
        let group = |value: ValueId| {
            let maker = if halved.contains_key(&value) {
                Some(NARROW)
            } else {
                item_at(self.maker(graph, value))
            };
            let readers =
                graph[value].uses().iter().filter_map(|&it| item_at(self.reader(graph, it)));
            maker.into_iter().chain(readers).collect()
        };
        let is_wide = cut::wide_side(
            NARROW + 1 + items.len(),
            self.values(graph, halved).into_iter().map(group),
        );
        self.ports.keys().copied().filter(|node| !is_wide[items[node]]).collect()
    }

    /// Those that may change their type.
    fn values(&self, graph: &WorkGraph, halved: &FxHashMap<ValueId, Array>) -> Vec<ValueId> {
        let mut values = graph.values_within(ROOT);
        values.retain(|it| graph[*it].fact.dtype() == Some(self.wide) || halved.contains_key(it));
        values
    }

    fn maker(&self, graph: &WorkGraph, value: ValueId) -> Side {
        match graph[value].maker() {
            _ if constant(graph, value).is_some() || half_origin(graph, value).is_some() => {
                Side::Either
            }
            Maker::Node(node, at) => {
                self.side(node, |ports| ports.results.binary_search(&(at as usize)))
            }
            _ => Side::Wide,
        }
    }

    fn reader(&self, graph: &WorkGraph, site: Use) -> Side {
        match site {
            Use::Input(node, _) if reads_any_type(graph, node) => match graph[node].is(Op::Cast) {
                // Nothing may be rounded on its way to a node that is kept wide.
                true if graph[graph[node].results()[0]].fact.dtype() == Some(self.wide) => {
                    self.side(node, |_| Ok(0))
                }
                _ => Side::Either,
            },
            Use::Input(node, at) => {
                self.side(node, |ports| ports.inputs.binary_search(&(at as usize)))
            }
            Use::Output(block, at) => graph[block].owner().map_or(Side::Wide, |owner| {
                self.side(owner, |ports| ports.results.binary_search(&(at as usize)))
            }),
        }
    }

    fn side(&self, node: NodeId, find: impl Fn(&Ports) -> Result<usize, usize>) -> Side {
        let follows = self.ports.get(&node).is_some_and(|ports| find(ports).is_ok());
        if follows { Side::Of(node) } else { Side::Wide }
    }
}

fn hands_on(graph: &WorkGraph, node: NodeId) -> bool {
    let is_neutral = |op| matches!(op, Op::Cast | Op::ConstantOfShape | Op::Dropout | Op::If);
    graph[node].op.is_some_and(|op| op.only_moves() || is_neutral(op))
}

/// The `f16` value that a Cast has made this one from.
fn half_origin(graph: &WorkGraph, value: ValueId) -> Option<ValueId> {
    let cast = graph[value].producer().filter(|&node| graph[node].is(Op::Cast))?;
    graph[cast].input(0).filter(|&input| graph[input].fact.dtype() == Some(DataType::F16))
}
