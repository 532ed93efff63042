//! Takes the nodes in order, and keeps, shortens or replaces each.

use std::mem::take;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::provenance::{Conclusion, Provenance};
use super::rules::{self, Candidate};
use super::twins::Twins;
use crate::graph::{BlockId, Builder, ConstantPool, Head, Label, Maker, NodeId, ROOT, Results};
use crate::graph::{Use, ValueId, WorkGraph, must_stay};
use crate::infer::{Fact, Facts};
use crate::ir::Attributes;
use crate::passes::FIRST_CARRIED_INPUT;
use crate::{Name, Op, Type};

/// The only opset in which If can give a sequence, but Identity cannot copy one.
const OPSET_WITHOUT_SEQUENCE_COPIES: i64 = 13;

/// Constants end up in the root block. Says whether a node changed.
pub(super) fn sweep(graph: &mut WorkGraph, provenance: Provenance, opset: i64) -> bool {
    let (constants, twins, transparent, symbol_count, has_changed) = Default::default();
    let mut sweep = Sweep {
        graph,
        provenance,
        opset,
        constants,
        twins,
        transparent,
        symbol_count,
        has_changed,
    };
    sweep.block(ROOT, &[]);
    sweep.has_changed
}

struct Sweep<'a> {
    graph: &'a mut WorkGraph,
    provenance: Provenance,
    /// The version of the main domain that the graph will be saved with.
    opset: i64,
    constants: ConstantPool,
    twins: Twins,
    /// The nodes that a later one may look through.
    transparent: FxHashSet<NodeId>,
    symbol_count: usize,
    has_changed: bool,
}

impl Sweep<'_> {
    /// `on_entry` has the types of a subgraph's parameters, as far as they are known.
    fn block(&mut self, block: BlockId, on_entry: &[Type]) {
        self.twins.enter();
        for (position, parameter) in self.graph.parameters_of(block).into_iter().enumerate() {
            let (declared, entered) = (&self.graph[parameter].declared, on_entry.get(position));
            let ty = match block {
                ROOT => self.provenance.believed_input(declared),
                // Files often declare a carried value with the sizes of its first trip.
                _ => entered
                    .unwrap_or(&Type::Unknown)
                    .unify(&declared.without_shapes())
                    .unwrap_or_default(),
            };
            self.learn(parameter, ty.into());
        }
        self.share_constants(self.graph.stored(block));
        let mut next = self.graph[block].first();
        while let Some(node) = next {
            let previous = self.graph[node].previous();
            next = self.graph[node].next();
            if self.take_known_branch(node).is_some() {
                next = self.graph.after(block, previous);
            } else {
                self.node(node);
            }
        }
        self.drop_copies(block);
        self.twins.leave();
    }

    fn share_constants(&mut self, stored: Vec<ValueId>) {
        for value in stored {
            if matches!(self.graph[value].maker(), Maker::Stored(_)) {
                let array = self.graph[value].stored_constant();
                self.graph[value].fact = array.cloned().map(Fact::from).unwrap_or_default();
                if !self.must_keep_name(value) {
                    self.constants.adopt(self.graph, value);
                }
            }
        }
    }

    /// Puts the branch that an If is known to take in its place.
    fn take_known_branch(&mut self, node: NodeId) -> Option<()> {
        let graph = &mut *self.graph;
        (graph[node].is(Op::If) && graph[node].is_control()).then_some(())?;
        let holds: bool = graph.input_fact(node, 0).constant()?.item().ok()?;
        let branch = graph.subgraph(node, if holds { "then_branch" } else { "else_branch" })?;
        let (outputs, results) = (graph[branch].outputs(), graph.results_of(node));
        let can_copy = self.opset != OPSET_WITHOUT_SEQUENCE_COPIES
            || outputs.iter().all(|it| it.info.ty.dtype().is_some());
        let fits = graph[branch].parameters().is_empty() && outputs.len() == results.len();
        (can_copy && fits).then_some(())?;

        let stored = graph.stored(branch);
        let values = graph.dissolve(branch, &[], graph.before(node)).ok()?;
        let mut before = node;
        for (result, value) in results.into_iter().zip(values) {
            if !self.graph[result].is_omitted() {
                before = self.copy(node, before, value, result);
            }
        }
        self.erase(node);
        self.share_constants(stored);
        Some(())
    }

    fn node(&mut self, node: NodeId) {
        let (is_understood, Conclusion { results: mut facts, parameters }) = self.examine(node);
        if self.graph[node].is_control() {
            self.graph.blocks_of(node).into_iter().for_each(|it| self.block(it, &parameters));
            forget_empty_scan_outputs(self.graph, node, &mut facts);
        }
        let is_plain = is_understood && self.graph[node].blocks().is_empty();
        if let Some(op) = self.graph[node].op.filter(|&op| is_plain && !must_stay(op)) {
            if let Some(values) = self.replacement(node, op, &facts) {
                return self.replace(node, values);
            }
            self.twins.offer(self.graph, node, &facts);
            self.transparent.extend(rules::is_transparent(op).then_some(node));
        }
        let results = self.graph.results_of(node);
        results.into_iter().zip(facts).for_each(|(result, fact)| self.learn(result, fact));
    }

    /// Whether the node is understood, and a fact for each of its results.
    fn examine(&mut self, node: NodeId) -> (bool, Conclusion) {
        let graph = &*self.graph;
        let believed = graph[node].results().iter().map(|&result| match &graph[result].declared {
            // The shape of an output may be no more than its author's claim.
            Type::Unknown => graph.output_type(result).map_or(Type::Unknown, Type::without_shapes),
            declared => self.provenance.believed(declared),
        });
        let believed: SmallVec<[Type; 1]> = believed.collect();
        let concluded = self.provenance.conclude(self.graph, node, &believed);
        let (is_understood, Conclusion { results, parameters }) =
            (concluded.is_some(), concluded.unwrap_or_default());
        let mut inferred = results.into_iter();
        let results = believed.into_iter().map(|ty| match inferred.next() {
            Some(mut fact) => {
                fact.ty = fact.ty.unify(&ty).unwrap_or(fact.ty);
                fact
            }
            None => ty.into(),
        });
        (is_understood, Conclusion { results: results.collect(), parameters })
    }

    /// Values that can stand for the results of `node`. Failing that, it may have been simplified.
    fn replacement(&mut self, node: NodeId, op: Op, facts: &Facts) -> Option<Results> {
        let results = self.graph.results_of(node);
        let wanted = || results.iter().copied().zip(facts);
        let can_go = op == Op::Identity
            || wanted().all(|(it, fact)| !self.must_keep_name(it) || self.can_copy(&fact.ty));
        if let [result] = &facts[..] {
            if let Some((source, order)) = self.candidate(node).shortcut(result) {
                self.graph.set_input(node, 0, source);
                order.into_iter().for_each(|order| self.graph[node].attributes.set("perm", order));
                self.has_changed = true;
            }
            if can_go && self.candidate(node).does_nothing(result) {
                return Some(Results::from_elem(self.graph[node].input(0)?, 1));
            }
        }
        let constant =
            |fact: &Fact| fact.constant().cloned().or_else(|| rules::empty_expansion(op, fact));
        if can_go
            && wanted().all(|(it, fact)| self.graph[it].is_omitted() || constant(fact).is_some())
        {
            let stored = wanted().map(|(result, fact)| match constant(fact) {
                Some(array) if !self.graph[result].is_omitted() => {
                    let own = self.graph[result].hint().cloned();
                    let name =
                        if self.must_keep_name(result) { self.derived_name(own) } else { own };
                    self.constants.get(self.graph, &array, name)
                }
                _ => result,
            });
            return Some(stored.collect());
        }
        if op == Op::Reshape
            && let Some(sizes) = self.candidate(node).constant_shape()
        {
            let name = self.derived_name(Some("shape".into()));
            let sizes = self.constants.get(self.graph, &sizes, name);
            self.graph.set_input(node, 1, sizes);
            self.graph[node].attributes.remove("allowzero");
            self.has_changed = true;
        }
        self.twins.find(self.graph, node, facts).filter(|_| can_go)
    }

    /// A result whose name must stay is left to an Identity, for the uses that need the name.
    fn replace(&mut self, node: NodeId, values: Results) {
        let is_copy = self.graph[node].is(Op::Identity);
        for (result, value) in self.graph.results_of(node).into_iter().zip(values) {
            if self.graph[result].is_omitted() {
                continue;
            }
            let use_count = self.graph[result].uses().len();
            self.graph.replace_uses_if(result, value, |graph, site| !pins(graph, result, site));
            self.has_changed |= self.graph[result].uses().len() < use_count;
            if !self.graph[result].uses().is_empty() {
                self.graph[result].fact = self.graph[value].fact.clone();
                if is_copy && self.graph[node].input(0) == Some(value) {
                    return;
                }
                self.copy(node, node, value, result);
            }
        }
        self.erase(node);
    }

    /// Lets an Identity make a `result` of `original`. The first takes over that node's name.
    fn copy(
        &mut self,
        original: NodeId,
        before: NodeId,
        value: ValueId,
        result: ValueId,
    ) -> NodeId {
        let (place, original) = (self.graph.before(before), &mut self.graph[original]);
        let label = Label { node: take(&mut original.name), values: None, origin: original.origin };
        let head =
            Head { notes: original.notes.clone(), ..Head::new(Op::Identity, Attributes::NONE) };
        Builder::new(self.graph, place).labelled(label).remake(result, head, [value])
    }

    /// Removes the Identity before an output where another node of the block can make it. Runtimes
    /// mishandle an output that has no node of its own in its graph, so the others stay.
    fn drop_copies(&mut self, block: BlockId) {
        let makers = self.graph[block].output_values().filter_map(|it| self.graph[it].producer());
        let makers: FxHashSet<_> =
            makers.filter(|&node| self.graph[node].is(Op::Identity)).collect();
        let copies: Vec<_> = self.graph.nodes(block).filter(|node| makers.contains(node)).collect();
        for node in copies {
            if let (&[Some(source)], &[copy]) =
                (self.graph[node].inputs(), self.graph[node].results())
                && self.graph.producer_in(block, source).is_some()
                && !self.must_keep_name(source)
            {
                self.graph[copy].fact = self.graph[source].fact.clone();
                self.graph.hand_over(copy, source);
                self.erase(node);
            }
        }
    }

    fn erase(&mut self, node: NodeId) {
        self.graph.erase(node);
        self.has_changed = true;
    }

    fn candidate(&self, node: NodeId) -> Candidate<'_> {
        Candidate { graph: self.graph, node, transparent: &self.transparent }
    }

    fn must_keep_name(&self, value: ValueId) -> bool {
        self.graph[value].uses().iter().any(|&site| pins(self.graph, value, site))
    }

    fn can_copy(&self, ty: &Type) -> bool {
        let identity = Op::Identity.at(self.opset);
        ty.dtype().is_some() && identity.is_some_and(|schema| schema.constraints[0].allows(ty))
    }

    /// A trace's values get their names later.
    fn derived_name(&mut self, base: Option<Name>) -> Option<Name> {
        let base = base.filter(|_| !matches!(self.provenance, Provenance::Trace))?;
        Some(self.graph.fresh_name(&base))
    }

    fn learn(&mut self, value: ValueId, mut fact: Fact) {
        fact.name_unknown_sizes(&mut self.symbol_count);
        self.graph[value].fact = fact;
    }
}

/// Whether a use needs `value` itself: as an output of its own block, or by its name.
fn pins(graph: &WorkGraph, value: ValueId, site: Use) -> bool {
    matches!(site, Use::Output(block, _) if graph.block_of(value) == Some(block))
        || graph.is_opaque(graph.block_at(site))
}

/// After no trips, runtimes disagree about the shape of what a Loop collects, so a Reshape that
/// settles it must stay.
fn forget_empty_scan_outputs(graph: &WorkGraph, node: NodeId, facts: &mut [Fact]) {
    if graph[node].is(Op::Loop) {
        let collected =
            facts.iter_mut().skip(graph[node].inputs().len().saturating_sub(FIRST_CARRIED_INPUT));
        for fact in collected.filter(|fact| !fact.shape().dim(0).is_at_least(1)) {
            *fact = fact.ty.without_shapes().into();
        }
    }
}
