//! Takes the nodes in order, and keeps, shortens or replaces each.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::level::Level;
use super::{Source, is_control, outputs, rules};
use crate::graph::{Budget, bytes, must_stay};
use crate::infer::{Fact, Facts, Inferred};
use crate::ir::{AttributeValue, Attributes, Graph, Initializer, Node, Ports};
use crate::{Array, Name, Op, Type};

/// The only opset in which If can give a sequence, but Identity cannot copy one.
const OPSET_WITHOUT_SEQUENCE_COPIES: i64 = 13;

/// The nodes must be sorted and the names unique. Constants end up as initializers of `graph`.
pub(super) fn sweep(graph: &mut Graph, source: &mut dyn Source) {
    let mut sweep = Sweep {
        source,
        pinned: FxHashSet::default(),
        readers: FxHashMap::default(),
        aliases: FxHashMap::default(),
        constants: FxHashMap::default(),
        stored: Vec::new(),
        symbol_count: 0,
    };
    graph.walk(&mut |graph| sweep.survey(graph));
    sweep.graph(graph, None, &Inferred::default());
    graph.initializers.append(&mut sweep.stored);
}

struct Sweep<'a> {
    source: &'a mut dyn Source,
    /// The names that occur in subgraphs that are not rewritten.
    pinned: FxHashSet<Name>,
    /// How often each value is read, at most.
    readers: FxHashMap<Name, usize>,
    /// For a value that is gone, the one to read instead.
    aliases: FxHashMap<Name, Name>,
    constants: FxHashMap<Array, Name>,
    stored: Vec<Initializer>,
    symbol_count: usize,
}

impl Sweep<'_> {
    fn survey(&mut self, graph: &Graph) {
        let inputs = graph.nodes.iter().flat_map(|node| &node.inputs);
        for name in inputs.chain(graph.outputs.iter().map(|output| &output.name)) {
            *self.readers.entry(name.clone()).or_default() += 1;
        }
        let others = graph.nodes.iter().filter(|node| !is_control(node));
        for subgraph in others.flat_map(Node::subgraphs) {
            self.pinned.extend(subgraph.captures().into_iter().cloned());
            subgraph.walk(&mut |graph| self.pinned.extend(graph.defined_names().cloned()));
        }
    }

    /// `on_entry` has the types of a subgraph's inputs.
    fn graph(&mut self, graph: &mut Graph, outer: Option<&Level<'_>>, on_entry: &Inferred) {
        graph.outputs.iter_mut().for_each(|output| self.resolve(&mut output.name));
        let mut level = Level::new(graph, outer);
        for input in &graph.inputs {
            let ty = match outer {
                None => self.source.believed_input(&input.ty),
                // Files often declare a carried value with the sizes of its first trip.
                Some(_) => {
                    on_entry.ty(&input.name).unify(&input.ty.without_shapes()).unwrap_or_default()
                }
            };
            self.learn(&input.name, ty.into(), &mut level);
        }
        self.take_constants(graph, &mut level);

        let mut pending: Vec<Node> = std::mem::take(&mut graph.nodes).into_iter().rev().collect();
        while let Some(mut node) = pending.pop() {
            node.inputs.iter_mut().for_each(|name| self.resolve(name));
            let Some(mut branch) = self.taken_branch(&mut node, &level) else {
                self.node(node, &mut level);
                continue;
            };
            self.take_constants(&mut branch, &mut level);
            level.declare(&branch.value_info);
            graph.value_info.append(&mut branch.value_info);
            graph.initializers.append(&mut branch.initializers);
            graph.sparse_initializers.append(&mut branch.sparse_initializers);
            let results = branch.outputs.into_iter().zip(node.outputs.clone());
            for (result, output) in results.filter(|(_, output)| !output.is_empty()) {
                pending.push(copy(&mut node, result.name, output));
            }
            pending.extend(branch.nodes.into_iter().rev());
        }
        graph.nodes = level.nodes;
        outputs::drop_copies(graph, &self.pinned);
    }

    /// Leaves only the defaults of inputs, and the initializers whose names must stay.
    fn take_constants(&mut self, graph: &mut Graph, level: &mut Level<'_>) {
        let inputs: FxHashSet<&Name> = graph.inputs.iter().map(|input| &input.name).collect();
        for stored in std::mem::take(&mut graph.initializers) {
            if inputs.contains(&stored.name) {
                graph.initializers.push(stored);
            } else if self.must_keep_name(&stored.name, level) {
                level.scope.record(&stored.name, stored.array.clone().into());
                graph.initializers.push(stored);
            } else {
                let own = stored.name.clone();
                let shared = self.store(stored, level);
                self.alias(own, shared, level);
            }
        }
    }

    /// Takes the branch out of an If whose condition is known.
    fn taken_branch(&self, node: &mut Node, level: &Level<'_>) -> Option<Graph> {
        if node.op_type != "If" || !is_control(node) {
            return None;
        }
        let holds: bool = level.input(node, 0).constant()?.item().ok()?;
        let name = if holds { "then_branch" } else { "else_branch" };
        let attribute = node.attributes.iter_mut().find(|attribute| attribute.name == name)?;
        let AttributeValue::Graph(branch) = &mut attribute.value else { return None };
        let can_copy = self.source.opset() != OPSET_WITHOUT_SEQUENCE_COPIES
            || branch.outputs.iter().all(|output| output.ty.dtype().is_some());
        let fits = branch.inputs.is_empty() && branch.outputs.len() == node.outputs.len();
        (can_copy && fits).then(|| std::mem::take(&mut **branch))
    }

    fn node(&mut self, mut node: Node, level: &mut Level<'_>) {
        let (op, mut facts, body) = self.examine(&node, level);
        if is_control(&node) {
            node.subgraphs_mut().for_each(|subgraph| self.graph(subgraph, Some(level), &body));
            forget_empty_scan_outputs(&node, &mut facts);
        }
        let op = op.filter(|&op| !must_stay(op) && node.subgraphs().next().is_none());
        if let Some(values) = op.and_then(|op| self.replacement(&mut node, op, &facts, level)) {
            for (output, value) in node.outputs.clone().into_iter().zip(values) {
                if self.must_keep_name(&output, level) {
                    level.nodes.push(copy(&mut node, value.clone(), output.clone()));
                }
                self.alias(output, value, level);
            }
            return;
        }
        let outputs = node.outputs.clone();
        match op {
            Some(op) => level.offer(node, op, &facts),
            None => level.nodes.push(node),
        }
        outputs.iter().zip(facts).for_each(|(name, fact)| self.learn(name, fact, level));
    }

    /// The operator if the node is understood, a fact for each output, and what holds in its body.
    fn examine(&mut self, node: &Node, level: &Level<'_>) -> (Option<Op>, Facts, Inferred) {
        let believed: SmallVec<[Type; 1]> =
            node.outputs.iter().map(|name| self.source.believed(level.declared(name))).collect();
        // A constant that something else reads stays in the file beside the result.
        let freed = node.inputs.iter().filter_map(|name| {
            let fact = level.scope.fact(name);
            (fact.constant().is_some() && self.readers.get(name) == Some(&1))
                .then(|| bytes(&fact.ty))
        });
        let budget = Budget::replacing(freed);
        let op = node.op().filter(|_| !node.attributes.has_references());
        let concluded =
            op.and_then(|op| self.source.conclude(node, op, &believed, &level.scope, budget));
        let op = op.filter(|_| concluded.is_some());
        let (inferred, body) = concluded.unwrap_or_default();
        let mut inferred = inferred.into_iter();
        let facts = believed.into_iter().map(|ty| match inferred.next() {
            Some(mut fact) => {
                fact.ty = fact.ty.unify(&ty).unwrap_or(fact.ty);
                fact
            }
            None => ty.into(),
        });
        (op, facts.collect(), body)
    }

    /// Values that can stand for the outputs of `node`. Failing that, it may have been simplified.
    fn replacement(
        &mut self,
        node: &mut Node,
        op: Op,
        facts: &[Fact],
        level: &mut Level<'_>,
    ) -> Option<Ports> {
        let can_go = op == Op::Identity
            || node.outputs.iter().zip(facts).all(|(output, fact)| {
                !self.must_keep_name(output, level) || self.can_copy(&fact.ty)
            });
        if let [result] = facts {
            rules::skip_previous(node, op, result, level);
            if can_go && rules::does_nothing(node, op, result, level) {
                return Some(node.inputs.iter().take(1).cloned().collect());
            }
        }
        let constant =
            |fact: &Fact| fact.constant().cloned().or_else(|| rules::empty_expansion(op, fact));
        let wanted = || node.outputs.iter().zip(facts);
        if can_go && wanted().all(|(name, fact)| name.is_empty() || constant(fact).is_some()) {
            let stored = wanted().map(|(name, fact)| match constant(fact) {
                Some(array) if !name.is_empty() => {
                    let is_taken = self.must_keep_name(name, level);
                    let name = if is_taken { self.source.fresh_name(name) } else { name.clone() };
                    self.store(Initializer::new(name, array), level)
                }
                _ => Name::default(),
            });
            return Some(stored.collect());
        }
        if op == Op::Reshape
            && let Some(sizes) = rules::constant_shape(node, level)
        {
            let name = self.source.fresh_name("shape");
            node.inputs[1] = self.store(Initializer::new(name, sizes), level);
            node.attributes.remove("allowzero");
        }
        level.equal_values(node, facts).filter(|_| can_go)
    }

    fn must_keep_name(&self, name: &Name, level: &Level<'_>) -> bool {
        level.outputs.contains(name) || self.pinned.contains(name)
    }

    fn can_copy(&self, ty: &Type) -> bool {
        let identity = Op::Identity.at(self.source.opset());
        ty.dtype().is_some() && identity.is_some_and(|schema| schema.constraints[0].allows(ty))
    }

    /// The name of the one initializer that has these contents.
    fn store(&mut self, new: Initializer, level: &mut Level<'_>) -> Name {
        let array = new.array.clone();
        let name = self.constants.entry(array.clone()).or_insert_with(|| {
            let name = new.name.clone();
            self.stored.push(new);
            name
        });
        level.scope.record(name, array.into());
        name.clone()
    }

    fn alias(&mut self, name: Name, value: Name, level: &mut Level<'_>) {
        if name.is_empty() || name == value {
            return;
        }
        // Subgraphs are inferred before the names in them are resolved.
        let fact = level.scope.fact(&value).clone();
        level.scope.record(&name, fact);
        let readers = self.readers.get(&name).copied().unwrap_or(0);
        *self.readers.entry(value.clone()).or_default() += readers;
        self.aliases.insert(name, value);
    }

    fn resolve(&self, name: &mut Name) {
        if let Some(value) = self.aliases.get(name) {
            name.clone_from(value);
        }
    }

    fn learn(&mut self, name: &Name, mut fact: Fact, level: &mut Level<'_>) {
        fact.name_unknown_sizes(&mut self.symbol_count);
        if !name.is_empty() {
            level.scope.record(name, fact);
        }
    }
}

/// An Identity in the place of `original`. The first takes over its name.
fn copy(original: &mut Node, value: Name, output: Name) -> Node {
    Node {
        name: std::mem::take(&mut original.name),
        notes: original.notes.clone(),
        origin: original.origin,
        ..Node::new(Op::Identity, [value], [output], Attributes::NONE)
    }
}

/// After no trips, runtimes disagree about the shape of what a Loop collects, so a Reshape that
/// settles it must stay.
fn forget_empty_scan_outputs(node: &Node, facts: &mut [Fact]) {
    if node.op_type == "Loop" {
        let collected = facts.iter_mut().skip(node.inputs.len().saturating_sub(2));
        for fact in collected.filter(|fact| !fact.shape().dim(0).is_at_least(1)) {
            *fact = fact.ty.without_shapes().into();
        }
    }
}
