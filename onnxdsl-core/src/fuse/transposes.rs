//! Cancels Transposes across elementwise nodes.
//!
//! A region of elementwise nodes can work in any order of its axes. It takes the order of a
//! Transpose that reads it, if fewer Transposes are then needed round it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::convert::Target;
use crate::edit::{Body, Meaning};
use crate::graph::{Builder, Head, Label, NodeId, Operand, Place, Use, ValueId, WorkGraph};
use crate::{Dims, Op, Result, Type, attributes, emit};

/// A region grows as its Transposes go. So that it is not walked again at each step, one that has
/// been weighed or turned waits for the next round.
#[derive(Default)]
pub(super) struct Canceller {
    /// The first node that this round has made.
    round: Option<NodeId>,
    /// The nodes that this round has met, each with the order that was tried.
    weighed: FxHashSet<(NodeId, Dims)>,
}

struct Region {
    /// Each after those that it reads from.
    nodes: Vec<NodeId>,
    order: Dims,
}

impl Canceller {
    pub(super) fn cancel_at(
        &mut self,
        body: &mut Body<'_, '_>,
        node: NodeId,
        round: NodeId,
    ) -> Result<bool> {
        let graph = &*body.graph;
        let start = graph[node].input(0).and_then(|it| graph.producer_in(graph[node].parent(), it));
        let (Some(order), Some(start)) = (order_of(graph, node), start) else { return Ok(false) };
        if self.round.replace(round) != Some(round) {
            self.weighed.clear();
        }
        let is_due = |node: NodeId| node < round && self.weighed.insert((node, order.clone()));
        match Region::around(graph, start, &order, is_due).filter(|it| it.saving(graph) > 0) {
            Some(region) => region.turn(body.graph, body.opset).map(|()| true),
            None => Ok(false),
        }
    }
}

fn order_of(graph: &WorkGraph, node: NodeId) -> Option<Dims> {
    graph[node].is(Op::Transpose).then(|| Meaning::of(graph, node)?.order())?
}

/// Operands with fewer axes must be constants, which can be given the others.
fn belongs(graph: &WorkGraph, node: NodeId, rank: usize) -> bool {
    let node = &graph[node];
    let can_turn = |&input: &ValueId| {
        let fact = &graph[input].fact;
        [Some(0), Some(rank)].contains(&fact.rank()) || fact.constant().is_some()
    };
    node.op.is_some_and(Op::is_elementwise)
        && !node.attributes.has_references()
        && matches!(node.results(), &[result] if graph[result].fact.rank() == Some(rank))
        && node.inputs().iter().flatten().all(can_turn)
}

impl Region {
    /// Gives up at the first node that is not due.
    fn around(
        graph: &WorkGraph,
        start: NodeId,
        order: &Dims,
        mut is_due: impl FnMut(NodeId) -> bool,
    ) -> Option<Self> {
        let block = graph[start].parent();
        let makers = |node: NodeId| {
            graph[node]
                .inputs()
                .iter()
                .flatten()
                .filter_map(move |&it| graph.producer_in(block, it))
        };
        let (mut members, mut pending) = (FxHashSet::default(), vec![start]);
        let mut found = Vec::new();
        while let Some(node) = pending.pop() {
            if graph[node].parent() == block
                && belongs(graph, node, order.len())
                && members.insert(node)
            {
                found.push(is_due(node).then_some(node)?);
                pending.extend(makers(node).chain(graph.readers(graph[node].results()[0])));
            }
        }
        let mut nodes = Vec::new();
        let mut pending: Vec<_> = found.into_iter().map(|node| (node, false)).collect();
        while let Some((node, is_ready)) = pending.pop() {
            if is_ready {
                nodes.push(node);
            } else if members.remove(&node) {
                pending.push((node, true));
                pending.extend(makers(node).map(|maker| (maker, false)));
            }
        }
        Some(Self { nodes, order: order.clone() })
    }

    fn is_exit(&self, graph: &WorkGraph, node: NodeId) -> bool {
        order_of(graph, node).is_some_and(|order| order == self.order)
    }

    /// A value from outside the region, and the order of its axes that the region is to read.
    fn entry(&self, graph: &WorkGraph, value: ValueId) -> (ValueId, Dims) {
        let earlier = graph[value]
            .producer()
            .and_then(|node| graph[node].input(0).zip(order_of(graph, node)));
        match earlier {
            Some((source, first)) => (source, self.order.iter().map(|&axis| first[axis]).collect()),
            None => (value, self.order.clone()),
        }
    }

    /// How many Transposes fewer there would be.
    fn saving(&self, graph: &WorkGraph) -> isize {
        let members: FxHashSet<_> = self.nodes.iter().copied().collect();
        let is_inside = |site: &Use| matches!(site, Use::Input(node, _) if members.contains(node));
        let is_member =
            |value: ValueId| graph[value].producer().is_some_and(|it| members.contains(&it));
        let (mut saving, mut seen) = (0, FxHashSet::default());
        for &node in &self.nodes {
            let uses = graph[graph[node].results()[0]].uses();
            let is_exit =
                |site: &&Use| matches!(**site, Use::Input(node, _) if self.is_exit(graph, node));
            saving += uses.iter().filter(is_exit).count() as isize;
            saving -= isize::from(uses.iter().any(|site| !is_inside(site) && !is_exit(&site)));
            for &input in graph[node].inputs().iter().flatten().filter(|&&it| seen.insert(it)) {
                if !is_member(input) && needs_node(graph, input) {
                    let (source, order) = self.entry(graph, input);
                    let frees_node = source != input && graph[input].uses().iter().all(is_inside);
                    // A Transpose within the region stays.
                    saving += isize::from(frees_node && !is_member(source));
                    saving -= isize::from(!order.is_sorted() || is_member(source));
                }
            }
        }
        saving
    }

    /// The values inside get new names, since their elements move.
    fn turn(self, graph: &mut WorkGraph, opset: i64) -> Result<()> {
        let (target, mut turned) = (Target::at(opset), FxHashMap::<ValueId, Operand>::default());
        let mut unused = Vec::new();
        for &node in &self.nodes {
            let (old, head) = (graph[node].results()[0], Head::clone(&graph[node]));
            let mut inputs = Vec::new();
            for input in graph[node].inputs().to_vec() {
                if let Some(input) = input.filter(|it| !turned.contains_key(it)) {
                    turned.insert(input, self.turned_entry(graph, input, node)?);
                }
                inputs.push(input.and_then(|it| turned[&it].value));
            }
            let ty = graph[old].fact.ty.map_shapes(&mut |shape| {
                self.order.iter().map(|&it| shape.dim(it as i64)).collect()
            });
            let (place, label) = (graph.before(node), label_for(graph, old));
            let mut builder = Builder::new(graph, place).labelled(label).converting(&target);
            let copy = builder.add(head, inputs, &[], [ty.into()]);
            let new = builder.graph[copy].results()[0];
            builder.graph[copy].name = std::mem::take(&mut builder.graph[node].name);
            builder.graph[new].declared = Type::Unknown;
            turned.insert(old, builder.graph.operand(new));

            let exits: Vec<_> =
                builder.graph.readers(old).filter(|&it| self.is_exit(builder.graph, it)).collect();
            for exit in exits {
                let graph = &mut *builder.graph;
                let result = graph[exit].results()[0];
                graph.replace_uses_if(result, new, |_, site| matches!(site, Use::Input(..)));
                let place = graph.before(exit);
                Builder::new(graph, place).replace(exit, &[turned[&old].clone()])?;
                unused.push(result);
            }
            let back =
                emit!(builder, Transpose(turned[&old], perm = inverse(&as_ints(&self.order))))?;
            let back = back.value.expect("the builder writes");
            // The old nodes of the region still read the old value, until they go.
            graph.hand_over(old, back);
            unused.extend([old, back]);
        }
        graph.release(unused);
        Ok(())
    }

    /// Made where every node of the region can read it.
    fn turned_entry(
        &self,
        graph: &mut WorkGraph,
        value: ValueId,
        reader: NodeId,
    ) -> Result<Operand> {
        if let Some(array) = graph[value].fact.constant().filter(|it| it.len() > 1) {
            let dims = [&vec![1; self.order.len() - array.rank()], array.dims()].concat();
            let (array, name) = (
                array.reshaped(&dims)?.permuted(&self.order)?.to_dense(),
                graph[value].name().clone(),
            );
            let name = graph.fresh_name(&name);
            let constant = graph.add_constant(array, Some(name));
            return Ok(graph.operand(constant));
        }
        if !needs_node(graph, value) {
            return Ok(graph.operand(value));
        }
        let ((source, order), block) = (self.entry(graph, value), graph[reader].parent());
        let source = graph.operand(source);
        if order.is_sorted() {
            return Ok(source);
        }
        let place = graph
            .producer_in(block, value)
            .map_or(graph.start_of(block), |it| Place { block, before: graph[it].next() });
        let label = label_for(graph, value);
        Builder::new(graph, place).labelled(label).apply_with(
            Op::Transpose,
            &[&source],
            &attributes!(perm = as_ints(&order)),
        )
    }
}

/// Whether it takes a Transpose to turn a value from outside.
fn needs_node(graph: &WorkGraph, value: ValueId) -> bool {
    graph[value].fact.constant().is_none() && graph[value].fact.rank() != Some(0)
}

fn label_for(graph: &WorkGraph, value: ValueId) -> Label {
    Label { values: Some(graph[value].name().clone()), ..Label::default() }
}

fn as_ints(order: &[usize]) -> Vec<i64> {
    order.iter().map(|&axis| axis as i64).collect()
}

pub(super) fn inverse(order: &[i64]) -> Vec<i64> {
    let mut inverse = vec![0; order.len()];
    (0..).zip(order).for_each(|(position, &axis)| inverse[axis as usize] = position);
    inverse
}
