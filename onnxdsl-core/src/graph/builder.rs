//! Adds nodes to a graph. Scripts, expansions, conversion steps and passes all write through this.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BlockId, Evaluate, Head, Inputs, NodeId, Output, Place, ROOT, Results, Use, ValueId};
use super::{WorkGraph, WorkValue};
use crate::infer::Fact;
use crate::ir::{Attributes, Operation};
use crate::{Array, Context, DataType, Name, Op, Result, SourceLocation, Type, Value};
use crate::{attributes, ensure, error};

/// Takes operators in their newest version.
///
/// It can also compute instead of writing, so that an operator which is written once in terms of
/// others is both a conversion and a kernel.
pub struct Builder<'a> {
    pub graph: &'a mut WorkGraph,
    pub label: Label,
    place: Place,
    mode: Mode<'a>,
    /// The nodes from this one on are its own.
    first: NodeId,
}

/// What a builder's nodes and values are called, and where they come from.
#[derive(Clone, Default)]
pub struct Label {
    pub node: Name,
    /// If set, each value gets a fresh name from this, and each node one from its own.
    pub values: Option<Name>,
    pub origin: Option<SourceLocation>,
}

#[derive(Clone, Copy)]
enum Mode<'a> {
    Write,
    Convert(&'a dyn Conversion),
    Compute(Evaluate),
}

/// The steps between opsets, which are themselves written with a builder.
pub trait Conversion {
    /// Rewrites a node of the newest opset to mean the same at another. Its results keep their ids.
    fn lower(&self, graph: &mut WorkGraph, node: NodeId) -> Result<()>;
}

/// A value with what is known of it.
#[derive(Clone, Debug)]
pub struct Operand {
    /// `None` for a builder that computes. The fact then holds the data.
    pub value: Option<ValueId>,
    pub name: Name,
    pub fact: Fact,
}

pub type Operands = SmallVec<[Operand; 1]>;

impl<'a> Builder<'a> {
    pub fn new(graph: &'a mut WorkGraph, place: Place) -> Self {
        let first = graph.mark();
        Self::since(graph, place, first)
    }

    /// Takes the nodes that have been added at `place` since a [mark](WorkGraph::mark) for its own.
    pub fn since(graph: &'a mut WorkGraph, place: Place, first: NodeId) -> Self {
        Self { graph, label: Label::default(), place, mode: Mode::Write, first }
    }

    /// Folds every operation. It leaves `unused` empty.
    pub fn computing(unused: &'a mut WorkGraph, evaluate: Evaluate) -> Self {
        Self { mode: Mode::Compute(evaluate), ..Self::new(unused, Place::end_of(ROOT)) }
    }

    #[must_use]
    pub fn labelled(self, label: Label) -> Self {
        Self { label, ..self }
    }

    /// Makes [`emit`](Self::emit) convert each node.
    #[must_use]
    pub fn converting(self, conversion: &'a dyn Conversion) -> Self {
        Self { mode: Mode::Convert(conversion), ..self }
    }

    /// A builder like this one that writes at the end of another block.
    pub fn inside(&mut self, block: BlockId) -> Builder<'_> {
        let (label, mode) = (self.label.clone(), self.mode);
        Builder { label, mode, ..Builder::new(self.graph, Place::end_of(block)) }
    }

    pub fn block(&self) -> BlockId {
        self.place.block
    }

    /// Adds a node of any domain, of whose results the caller declares the facts.
    pub fn add(
        &mut self,
        head: Head,
        inputs: impl IntoIterator<Item = Option<ValueId>>,
        blocks: &[BlockId],
        facts: impl IntoIterator<Item = Fact>,
    ) -> NodeId {
        let declare = |fact: Fact| self.new_value(fact.ty.clone(), fact);
        let results = facts.into_iter().map(declare).collect();
        self.insert(head, inputs.into_iter().collect(), results, blocks)
    }

    /// Like [`add`](Self::add), for a standard operator with one result and no attributes.
    pub fn add_one(
        &mut self,
        op: Op,
        inputs: impl IntoIterator<Item = ValueId>,
        ty: Type,
    ) -> ValueId {
        let head = Head::new(op, Attributes::NONE);
        let node = self.add(head, inputs.into_iter().map(Some), &[], [ty.into()]);
        self.graph[node].results[0]
    }

    /// Adds a node that from now on makes `value`, which was a constant or another node's result.
    pub fn remake(
        &mut self,
        value: ValueId,
        head: Head,
        inputs: impl IntoIterator<Item = ValueId>,
    ) -> NodeId {
        let node = self.add(head, inputs.into_iter().map(Some), &[], [Fact::default()]);
        self.graph.hand_over(value, self.graph[node].results[0]);
        node
    }

    /// Applies a standard operator, and infers its results.
    pub fn emit(
        &mut self,
        operation: Operation<'_>,
        inputs: &[Option<&Operand>],
    ) -> Result<Operands> {
        self.emit_with(operation, inputs, &[])
    }

    /// `blocks` has one for each [`Nested`](super::Nested) among the attributes.
    pub fn emit_with(
        &mut self,
        operation: Operation<'_>,
        inputs: &[Option<&Operand>],
        blocks: &[BlockId],
    ) -> Result<Operands> {
        if let Mode::Compute(evaluate) = self.mode {
            ensure!(blocks.is_empty(), "a subgraph cannot be run here");
            let data = inputs.iter().map(|input| input.map(Operand::data).transpose());
            let results = evaluate(operation, &mut data.collect::<Result<Vec<_>>>()?)?;
            return Ok(results.iter().map(Operand::from).collect());
        }
        let Operation { op, attributes, output_count } = operation;
        let results =
            (0..output_count).map(|_| self.new_value(Type::Unknown, Fact::default())).collect();
        let inputs = inputs.iter().map(|input| input.and_then(|input| input.value)).collect();
        let node = self.insert(Head::new(op, attributes.clone()), inputs, results, blocks);
        self.graph.infer_node(node);
        let results = self.graph[node].results.iter().map(|&it| self.graph.operand(it)).collect();
        if let Mode::Convert(conversion) = self.mode {
            conversion.lower(self.graph, node).context(|| format!("it needs {op}"))?;
        }
        Ok(results)
    }

    /// Applies an operator with one output.
    pub fn apply(&mut self, op: Op, inputs: &[&Operand]) -> Result<Operand> {
        self.apply_with(op, inputs, &Attributes::NONE)
    }

    pub fn apply_with(
        &mut self,
        op: Op,
        inputs: &[&Operand],
        attributes: &Attributes,
    ) -> Result<Operand> {
        let inputs: SmallVec<[_; 4]> = inputs.iter().copied().map(Some).collect();
        let mut outputs = self.emit(Operation { op, attributes, output_count: 1 }, &inputs)?;
        outputs.pop().ok_or_else(|| error!("{op} gave no output"))
    }

    pub fn constant(&mut self, array: Array) -> Result<Operand> {
        match self.mode {
            Mode::Compute(_) => Ok(Operand::from(&array.into())),
            _ => self.apply_with(Op::Constant, &[], &attributes!(value = array)),
        }
    }

    pub fn parameter(&mut self, ty: Type) -> Operand {
        let value = self.graph.add_parameter(self.place.block, ty);
        let name = self.fresh_name();
        self.graph[value].set_hint(name);
        self.graph.operand(value)
    }

    pub fn output(&mut self, operand: &Operand, ty: Type) {
        if let Some(value) = operand.value {
            self.graph.add_output(self.place.block, Output::new(value, ty));
        }
    }

    /// Runtimes mishandle an output that has no node of its own in its own graph. If the one at
    /// `position` has none, this adds an Identity.
    pub fn own_output(&mut self, position: usize) {
        let (graph, block) = (&*self.graph, self.place.block);
        let (outputs, value) = (&graph[block].outputs, graph[block].outputs[position].value);
        // Of the outputs that share a value, one that a file gave it keeps it, or else the first.
        let rank = |position: usize| (!outputs[position].is_as_read, position);
        let is_rival = |&site: &Use| matches!(site, Use::Output(it, at) if it == block && rank(at as usize) < rank(position));
        if graph.producer_in(block, value).is_none() || graph[value].uses.iter().any(is_rival) {
            let copy = self.add_one(Op::Identity, [value], Type::Unknown);
            self.graph.set_output(block, position, copy);
        }
    }

    pub fn own_outputs(&mut self) {
        (0..self.graph[self.place.block].outputs.len()).for_each(|it| self.own_output(it));
    }

    /// Lets its own nodes make the results of `original`, which are to equal `results`, and erases
    /// that. A result that none of them can make gets an Identity. Gives the last of its nodes.
    pub fn replace(&mut self, original: NodeId, results: &[Operand]) -> Result<Option<NodeId>> {
        let wanted = self.graph.results_of(original);
        let is_spare = |&old: &ValueId| self.graph[old].is_omitted();
        ensure!(wanted.iter().skip(results.len()).all(is_spare), "it has too many outputs");
        self.take_over(&wanted, results)?;
        let last = self.own_nodes().next();
        self.graph.erase(original);
        Ok(last)
    }

    /// Like [`replace`](Self::replace), for any values. The nodes that made them stay, unused.
    pub fn take_over(&mut self, wanted: &[ValueId], results: &[Operand]) -> Result<()> {
        let mut heirs = FxHashMap::default();
        for (&old, result) in wanted.iter().zip(results) {
            let is_free = |new: &ValueId| {
                self.graph[*new].producer() >= Some(self.first) && !heirs.contains_key(new)
            };
            if !self.graph[old].is_omitted() {
                let new = match result.value.filter(is_free) {
                    None => self.apply(Op::Identity, &[result])?.value,
                    free => free,
                };
                heirs.extend(new.map(|new| (new, old)));
            }
        }
        heirs.into_iter().for_each(|(new, old)| self.graph.hand_over(old, new));
        Ok(())
    }

    /// The nodes that have been added at its place since it was made, the last first.
    pub fn own_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.graph.nodes_before(self.place, self.first)
    }

    /// Erases its own nodes.
    pub fn undo(self) {
        Vec::from_iter(self.own_nodes()).into_iter().for_each(|node| self.graph.erase(node));
    }

    /// `None` if its label leaves values unnamed.
    pub fn fresh_name(&mut self) -> Option<Name> {
        self.label.values.as_ref().map(|stem| self.graph.fresh_name(stem))
    }

    fn new_value(&mut self, declared: Type, fact: Fact) -> ValueId {
        let mut value = WorkValue { declared, fact, ..WorkValue::default() };
        value.set_hint(self.fresh_name());
        self.graph.push_value(value)
    }

    fn insert(
        &mut self,
        mut head: Head,
        inputs: Inputs,
        results: Results,
        blocks: &[BlockId],
    ) -> NodeId {
        let Label { node, values, origin } = &self.label;
        let is_derived = values.is_some() && !node.is_empty();
        head.name = if is_derived { self.graph.fresh_name(node) } else { node.clone() };
        head.origin = *origin;
        self.graph.insert(self.place, head, inputs, results, blocks)
    }
}

impl WorkGraph {
    pub fn operand(&self, value: ValueId) -> Operand {
        Operand {
            value: Some(value),
            name: self[value].name.clone(),
            fact: self[value].fact.clone(),
        }
    }
}

impl Operand {
    pub fn dtype(&self) -> Result<DataType> {
        self.fact
            .dtype()
            .ok_or_else(|| error!("the element type of an input is unknown; declare it"))
    }

    pub fn rank(&self) -> Result<usize> {
        self.fact.rank().ok_or_else(|| error!("the rank of an input is unknown; declare its shape"))
    }

    /// What a builder that computes has made.
    pub fn data(&self) -> Result<Value> {
        let array = self.fact.constant().cloned();
        array.map(Value::from).ok_or_else(|| error!("expected a tensor, found {}", self.fact.ty))
    }
}

impl From<&Value> for Operand {
    fn from(data: &Value) -> Self {
        Self { value: None, name: Name::default(), fact: data.into() }
    }
}
