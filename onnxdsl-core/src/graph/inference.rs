//! Takes the shape rules along a graph.

use std::iter::repeat_with;
use std::ops::Range;

use smallvec::SmallVec;

use super::{BlockId, Maker, NodeId, Output, ROOT, ValueId, WorkGraph, WorkNode};
use crate::infer::{Fact, Facts, Subgraphs, infer_in_graph};
use crate::ir::Operation;
use crate::{Error, Op, Result, Type, error};

/// What inference found wrong with a node.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub node: NodeId,
    /// It does not name the node.
    pub error: Error,
    /// Whether the node fails whenever it runs. Otherwise it cannot give a type that is declared.
    pub is_broken: bool,
}

/// What inference takes the declarations and the nodes of a graph to mean.
pub trait Reading {
    /// What holds of a value that is declared like this.
    fn believed(&mut self, graph: &WorkGraph, value: ValueId, declared: &Type) -> Fact;

    /// What holds of the results of a node. `None` leaves that to the rule of its newest form.
    fn conclude(&mut self, graph: &mut WorkGraph, node: NodeId) -> Option<Result<Facts>>;
}

/// For a graph whose nodes have their newest form, and whose declarations are true.
struct AsWritten;

impl Reading for AsWritten {
    fn believed(&mut self, graph: &WorkGraph, value: ValueId, declared: &Type) -> Fact {
        match graph[value].maker {
            Maker::Parameter(_) => declared.clone().into(),
            _ => declared.without_item_shapes().into(),
        }
    }

    fn conclude(&mut self, _: &mut WorkGraph, _: NodeId) -> Option<Result<Facts>> {
        None
    }
}

impl WorkGraph {
    /// Works out the fact of every value anew. Of a broken node's results only what is declared is
    /// known, and its blocks are passed over.
    ///
    /// It believes the declarations, and reads every node as if it had its newest form.
    pub fn infer(&mut self) -> Vec<Mistake> {
        self.infer_as(ROOT, &mut AsWritten)
    }

    /// Like [`infer`](Self::infer), for any block and any reading.
    pub fn infer_as(&mut self, block: BlockId, reading: &mut dyn Reading) -> Vec<Mistake> {
        let mut mistakes = Vec::new();
        self.assume(block, reading);
        self.infer_nodes(block, reading, &mut mistakes);
        mistakes
    }

    /// Like [`infer`](Self::infer), but fails on the first broken node of the root. One in a
    /// subgraph may lie in a branch that is never taken, and one outside the standard may have a
    /// form that only its runtime knows.
    pub fn infer_or_fail(&mut self) -> Result<Vec<Mistake>> {
        let mistakes = self.infer();
        let is_certain =
            |node: &WorkNode| node.parent() == ROOT && node.op.is_some_and(Op::is_standard);
        match mistakes.iter().find(|it| it.is_broken && is_certain(&self[it.node])) {
            Some(fatal) => Err(self.blame(fatal.node, fatal.error.clone())),
            None => Ok(mistakes),
        }
    }

    /// Goes back to what `block` stores and declares.
    pub fn assume_declared(&mut self, block: BlockId) {
        self.assume(block, &mut AsWritten);
    }

    /// Goes back to what `block` stores, and to what `reading` believes of its declarations.
    pub fn assume(&mut self, block: BlockId, reading: &mut dyn Reading) {
        for value in self.values_of(block) {
            self[value].fact = match (self[value].maker, self[value].weight()) {
                (Maker::Stored(_), Some(weight)) => weight.fact(),
                _ => reading.believed(self, value, &self[value].declared),
            };
        }
        for position in 0..self[block].outputs.len() {
            let Output { value, ref info, .. } = self[block].outputs[position];
            if info.ty != Type::Unknown && self.producer_in(block, value).is_some() {
                self[value].fact = reading.believed(self, value, &info.ty);
            }
        }
    }

    /// Lets `change` edit each type that is declared. For a parameter, it is also told the block.
    pub fn edit_declarations(&mut self, change: impl Fn(&Type, Option<BlockId>) -> Type) {
        for block in self.blocks_within(ROOT) {
            for value in self.values_of(block) {
                let is_parameter = self[value].maker == Maker::Parameter(block);
                self[value].declared = change(&self[value].declared, is_parameter.then_some(block));
            }
            self[block].output_infos().for_each(|info| info.ty = change(&info.ty, None));
        }
    }

    /// Checks a node against the facts of what it reads, and says what holds of its results. What
    /// holds inside its blocks is left in their values.
    pub fn conclude(&mut self, node: NodeId) -> Result<Facts> {
        self.conclude_as(node, &mut AsWritten)
    }

    pub fn conclude_as(&mut self, node: NodeId, reading: &mut dyn Reading) -> Result<Facts> {
        self.conclude_with(node, reading, &mut Vec::new())
    }

    /// Learns what it can of a node's results.
    ///
    /// A node that breaks its rule teaches nothing: it may lie in a branch that is never taken.
    pub fn infer_node(&mut self, node: NodeId) {
        let facts = self.conclude(node).unwrap_or_default();
        self.learn_results(node, facts);
    }

    pub fn learn_results(&mut self, node: NodeId, facts: Facts) {
        let facts = facts.into_iter().chain(repeat_with(Fact::default));
        self.results_of(node).into_iter().zip(facts).for_each(|(it, fact)| self.learn(it, fact));
    }

    /// Adds `fact` to what is known of `value`. It replaces a declaration that contradicts it.
    pub fn learn(&mut self, value: ValueId, mut fact: Fact) {
        let value = &mut self[value];
        if !value.is_omitted() {
            fact.ty = fact.ty.unify(&value.fact.ty).unwrap_or(fact.ty);
            value.fact = fact;
        }
    }

    fn infer_nodes(
        &mut self,
        block: BlockId,
        reading: &mut dyn Reading,
        mistakes: &mut Vec<Mistake>,
    ) {
        for node in self.node_list(block) {
            let earlier = mistakes.len();
            let facts = self.conclude_with(node, reading, mistakes).unwrap_or_else(|error| {
                mistakes.truncate(earlier);
                mistakes.push(Mistake { node, error, is_broken: true });
                Facts::new()
            });
            for (&result, Fact { ty, .. }) in self[node].results.iter().zip(&facts) {
                let (name, declared) = (&self[result].name, &self[result].fact.ty);
                if declared.unify(ty).is_err() {
                    let error = error!("`{name}` is declared as {declared}, but is {ty}");
                    mistakes.push(Mistake { node, error, is_broken: false });
                }
            }
            self.learn_results(node, facts);
        }
    }

    fn conclude_with(
        &mut self,
        node: NodeId,
        reading: &mut dyn Reading,
        mistakes: &mut Vec<Mistake>,
    ) -> Result<Facts> {
        if let Some(facts) = reading.conclude(self, node) {
            return facts;
        }
        let output_count = self[node].results.len();
        let Some(operation @ Operation { op, attributes, .. }) = self.operation(node) else {
            return Ok(Facts::from_elem(Fact::default(), output_count));
        };
        let inputs = self[node].inputs.iter().map(|input| input.map(|value| &self[value].fact));
        if attributes.has_references() {
            let types = inputs.map(|input| input.map(|fact| &fact.ty));
            return Ok(op.newest().check_types(types, output_count)?.map(Fact::from).collect());
        }
        if self[node].blocks.is_empty() {
            return infer_in_graph(operation, &inputs.collect::<SmallVec<[_; 4]>>(), None);
        }
        // The rule changes the facts inside the blocks, so it cannot borrow from the graph.
        let inputs: Vec<_> = inputs.map(Option::<&Fact>::cloned).collect();
        let operation = Operation { op, attributes: &attributes.clone(), output_count };
        let mut inside = Inside { graph: self, node, reading, mistakes, latest: None };
        let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
        infer_in_graph(operation, &inputs, Some(&mut inside))
    }
}

/// The blocks of one node, as its shape rule sees them.
struct Inside<'a> {
    graph: &'a mut WorkGraph,
    node: NodeId,
    reading: &'a mut dyn Reading,
    mistakes: &'a mut Vec<Mistake>,
    /// The block that was inferred last, and how many mistakes there were before.
    latest: Option<(BlockId, usize)>,
}

impl Subgraphs for Inside<'_> {
    fn arity(&self, attribute: &str) -> Option<(usize, usize)> {
        let block = self.graph.subgraph(self.node, attribute)?;
        Some((self.graph.required_parameters(block).count(), self.graph[block].outputs.len()))
    }

    fn infer(&mut self, attribute: &str, inputs: &[Type], carried: Range<usize>) -> Vec<Fact> {
        let graph = &mut *self.graph;
        let block = graph.subgraph(self.node, attribute).expect("its arity was checked");
        match self.latest {
            Some((again, earlier)) if again == block => self.mistakes.truncate(earlier),
            _ => self.latest = Some((block, self.mistakes.len())),
        }
        graph.assume(block, self.reading);
        let parameters: Vec<_> = graph.required_parameters(block).collect();
        for (position, (parameter, ty)) in parameters.into_iter().zip(inputs).enumerate() {
            if carried.contains(&position) {
                graph[parameter].fact = graph[parameter].declared.without_shapes().into();
            }
            graph.learn(parameter, ty.clone().into());
        }
        graph.infer_nodes(block, self.reading, self.mistakes);
        graph[block].output_values().map(|value| graph[value].fact.clone()).collect()
    }

    fn keeps_condition(&self) -> bool {
        let (graph, body) = (&*self.graph, self.graph[self.node].blocks[0]);
        let before = graph.required_parameters(body).nth(1);
        let after = graph[body].outputs[0].value;
        let is_true = graph[after].fact.constant().is_some_and(|flag| flag.item() == Ok(true));
        let keeps = |maker: &WorkNode| {
            maker.is(Op::Constant) && is_true || maker.is(Op::Identity) && maker.input(0) == before
        };
        before == Some(after) || graph.producer_in(body, after).is_some_and(|it| keeps(&graph[it]))
    }

    fn has_vector_counter(&self) -> bool {
        self.graph.vector_counter(self.node).is_some()
    }

    fn depth(&self) -> usize {
        self.graph.outwards(self.graph[self.node].parent()).count() - 1
    }
}
