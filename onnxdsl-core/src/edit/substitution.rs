//! Puts new nodes in the place of a part of a graph.
//!
//! The new nodes are first written beside the old ones. They can then be tried, and either take
//! over or be withdrawn.

use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use super::{Body, declarable_type};
use crate::convert::{Goal, convert_nodes};
use crate::graph::{BlockId, Builder, Label, NodeId, Operand, Place, ROOT, Reading, Use, ValueId};
use crate::graph::{WorkGraph, WorkModel};
use crate::{Error, Name, Op, Result, Type, ensure, error};

/// Nodes of one block, and the values of theirs that the rest of the graph is to get anew.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub(crate) nodes: Vec<NodeId>,
    pub(crate) outputs: Vec<ValueId>,
}

/// New nodes that have yet to take over.
pub(crate) struct Substitution {
    pub(super) old: Part,
    /// One for each of the old part's outputs.
    pub(super) results: Vec<ValueId>,
    /// The new nodes lie before this, and have this id or a higher one.
    place: Place,
    first: NodeId,
}

impl Part {
    pub(crate) fn of_node(graph: &WorkGraph, node: NodeId) -> Self {
        let wanted = graph[node].results().iter().filter(|&&it| !graph[it].is_omitted());
        Self { nodes: vec![node], outputs: wanted.copied().collect() }
    }

    /// A value inside it that something else reads.
    pub(crate) fn leak(&self, graph: &WorkGraph) -> Option<ValueId> {
        let is_inside =
            |site: &Use| matches!(site, Use::Input(node, _) if self.nodes.contains(node));
        let mut results = self.nodes.iter().flat_map(|&node| graph[node].results()).copied();
        results.find(|it| !self.outputs.contains(it) && !graph[*it].uses().iter().all(is_inside))
    }

    /// The node after which the new ones are called.
    fn namesake(&self, graph: &WorkGraph) -> NodeId {
        self.outputs.first().and_then(|&output| graph[output].producer()).unwrap_or(self.nodes[0])
    }
}

impl Substitution {
    /// In the order in which they run.
    pub(crate) fn nodes(&self, graph: &WorkGraph) -> Vec<NodeId> {
        let mut nodes: Vec<_> = graph.nodes_before(self.place, self.first).collect();
        nodes.reverse();
        nodes
    }
}

impl Body<'_, '_> {
    /// Lets `write` add nodes of the newest opset at `place`. They are then taken to the body's.
    pub(crate) fn draft(
        &mut self,
        old: Part,
        place: Place,
        write: impl FnOnce(&mut Builder<'_>) -> Result<Vec<Operand>>,
    ) -> Result<Substitution> {
        let (namesake, first) = (old.namesake(self.graph), self.graph.mark());
        let label = Label {
            node: self.graph[namesake].name.clone(),
            values: Some(self.stem(&old)),
            origin: None,
        };
        let results = write(&mut Builder::new(self.graph, place).labelled(label));
        let mut new = Substitution { old, results: Vec::new(), place, first };
        let fitted = results.and_then(|results| {
            new.results = results.iter().filter_map(|result| result.value).collect();
            self.fit(&new)
        });
        match fitted {
            Ok(()) => Ok(new),
            Err(error) => {
                self.withdraw(new);
                Err(error)
            }
        }
    }

    /// Like [`draft`](Self::draft), with a copy of a [normalized](crate::passes::normalize) model.
    pub(crate) fn draft_copy(
        &mut self,
        old: Part,
        place: Place,
        source: &WorkModel,
        arguments: &[Option<ValueId>],
    ) -> Result<Substitution> {
        self.import_domains(source)?;
        let (prefix, mut stored) = (format_smolstr!("{}/", self.stem(&old)), Vec::new());
        let new = self.draft(old, place, |builder| {
            let graph = &mut *builder.graph;
            let (first, copy) = (graph.mark(), graph.copy_in(&source.graph));
            graph.prefix_names(copy, &prefix);
            graph.drop_declarations(copy);
            graph.values_of(copy).into_iter().for_each(|it| graph[it].declared = Type::Unknown);
            for block in graph.blocks_within(copy) {
                stored.extend(graph.stored(block));
                forget_size_names(graph, block);
            }
            let results = graph.dissolve(copy, arguments, place)?;
            // An Identity only gave an output a node of its own.
            let original = |result: ValueId| {
                let copy = graph[result]
                    .producer()
                    .filter(|&it| it >= first && graph[it].is(Op::Identity));
                copy.and_then(|copy| graph[copy].input(0)).unwrap_or(result)
            };
            Ok(results.into_iter().map(|result| graph.operand(original(result))).collect())
        })?;
        stored.retain(|value| !new.results.contains(value));
        stored.into_iter().for_each(|value| self.constants.adopt(self.graph, value));
        Ok(new)
    }

    pub(crate) fn withdraw(&mut self, new: Substitution) {
        let nodes = new.nodes(self.graph);
        let read: Vec<_> =
            nodes.iter().flat_map(|&node| self.graph.reads(node)).flatten().collect();
        nodes.into_iter().rev().for_each(|node| self.graph.erase(node));
        let is_stored = |&value: &ValueId| self.graph[value].stored_constant().is_some();
        self.graph.release(read.into_iter().filter(is_stored).collect());
    }

    /// Lets the new nodes make the old values, and removes what nothing needs any more.
    pub(crate) fn commit(&mut self, new: Substitution) -> Result<()> {
        let graph = &mut *self.graph;
        let (written, namesake) = (new.nodes(graph), new.old.namesake(graph));
        let (name, notes) = (graph[namesake].name.clone(), graph[namesake].notes.clone());
        let (mut wanted, mut results) = (Vec::new(), Vec::new());
        for (&old, &result) in new.old.outputs.iter().zip(&new.results) {
            let is_new = graph[result].producer() >= Some(new.first);
            if is_new || graph[old].is_output_of(new.place.block) || is_read_by_name(graph, old) {
                wanted.push(old);
                results.push(graph.operand(result));
            } else {
                graph.replace_uses(old, result);
            }
        }
        Builder::since(graph, new.place, new.first).take_over(&wanted, &results)?;
        let heir = wanted.first().and_then(|&output| graph[output].producer());
        let replaced = new.old.nodes.iter().chain(&written);
        let unused =
            replaced.flat_map(|&node| graph.results_of(node)).filter(|it| !wanted.contains(it));
        graph.release(unused.collect());
        if let Some(heir) = heir.filter(|_| graph[namesake].is_erased()) {
            (graph[heir].name, graph[heir].notes) = (name, notes);
        }
        Ok(())
    }

    fn stem(&self, old: &Part) -> Name {
        old.outputs.first().map(|&output| self.graph[output].name().clone()).unwrap_or_default()
    }

    /// Infers the new nodes, checks their results against the old ones, and converts them.
    fn fit(&mut self, new: &Substitution) -> Result<()> {
        let (nodes, graph) = (new.nodes(self.graph), &mut *self.graph);
        for &node in &nodes {
            graph.results_of(node).into_iter().for_each(|it| graph[it].fact = Default::default());
            let concluded = self.reading.conclude(graph, node);
            let facts = concluded.unwrap_or_else(|| graph.conclude_as(node, &mut self.reading));
            let facts = facts.map_err(|error| error.at(graph[node].origin))?;
            graph.learn_results(node, facts);
        }
        let (wanted, given) = (new.old.outputs.len(), new.results.len());
        ensure!(given == wanted, "the replacement gives {given} values, but {wanted} are needed");
        for (&old, &result) in new.old.outputs.iter().zip(&new.results) {
            let [was, is] = [old, result].map(|it| declarable_type(&graph[it].fact.ty));
            let name = graph[old].name();
            ensure!(was.unify(&is).is_ok(), "`{name}` is {was}, but the replacement gives {is}");
        }
        let released =
            convert_nodes(graph, nodes, Goal::at(self.opset)).map_err(needs_newer_opset)?;
        let is_spare = |value: &ValueId| {
            let is_own = graph[*value].producer().is_none_or(|node| node >= new.first);
            is_own && !new.results.contains(value)
        };
        graph.release(released.into_iter().filter(is_spare).collect());
        Ok(())
    }

    /// Only the main domain has conversions.
    fn import_domains(&mut self, source: &WorkModel) -> Result<()> {
        let nodes = source.graph.nodes_within(ROOT).into_iter().map(|node| &source.graph[node]);
        for node in nodes.filter(|node| !node.domain.is_empty()) {
            let domain = &node.domain;
            let own =
                node.opset.ok_or_else(|| error!("the replacement does not import `{domain}`"))?;
            let Some(version) = self.domains.get(domain) else {
                self.domains.set(domain, own);
                continue;
            };
            let since = |opset| Some(node.op?.at(opset)?.since);
            ensure!(
                own == version || since(own).is_some() && since(own) == since(version),
                "the replacement has version {own} of `{domain}`, but the model version {version}"
            );
        }
        Ok(())
    }
}

/// The names of sizes are global to a model, so those of a part from elsewhere would clash.
fn forget_size_names(graph: &mut WorkGraph, block: BlockId) {
    for value in graph.values_of(block) {
        graph[value].declared = graph[value].declared.without_names();
    }
    graph[block].output_infos().for_each(|info| info.ty = info.ty.without_names());
}

/// Whether an unknown operator may look for the value's name in its subgraph.
fn is_read_by_name(graph: &WorkGraph, value: ValueId) -> bool {
    let blocks: FxHashSet<_> =
        graph[value].uses().iter().map(|&site| graph.block_at(site)).collect();
    blocks.into_iter().any(|block| graph.is_opaque(block))
}

pub(crate) fn needs_newer_opset(cause: Error) -> Error {
    let remedy = "an edit keeps the opset, so first raise it with `convert` or `to_opset`";
    cause.reworded(format!("{}; {remedy}", cause.message())).at(cause.location())
}
