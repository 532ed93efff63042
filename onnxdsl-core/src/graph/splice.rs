//! Copies blocks between graphs, and dissolves a block into another.
//!
//! Inlining a call, embedding a model and folding an If are all made of these two steps.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::{BlockId, Blocks, Head, NodeId, Output, Place, ROOT, ValueId, Weight};
use super::{WorkGraph, WorkValue};
use crate::ir::Initializer;
use crate::{Result, Type, ensure};

impl WorkGraph {
    /// A copy of all of `source`, as a block that no node owns yet.
    pub fn copy_in(&mut self, source: &Self) -> BlockId {
        Copier::new(source, self).block(ROOT)
    }

    /// A copy of a block of this graph, which captures the same values.
    pub fn duplicate(&mut self, block: BlockId) -> BlockId {
        let mut spare = Self::default();
        let copy = Copier::new(self, &mut spare).block(block);
        let copies = spare.captures(copy).into_iter().zip(self.captures(block)).collect();
        Copier { copies, ..Copier::new(&spare, self) }.block(copy)
    }

    /// A graph whose one node is a copy of `node`. What it reads has no maker there, but keeps its
    /// name and its fact.
    pub fn isolate(&self, node: NodeId) -> (Self, NodeId) {
        let mut alone = Self::default();
        let copy = Copier::new(self, &mut alone).node(node, ROOT);
        (alone, copy)
    }

    /// A graph that takes `inputs` through copies of `nodes`, which are in order, to `outputs`.
    /// All else that the nodes read is a constant.
    pub fn excerpt(&self, inputs: &[ValueId], nodes: &[NodeId], outputs: &[ValueId]) -> Self {
        let mut part = Self::default();
        let mut copier = Copier::new(self, &mut part);
        let parameters = inputs.iter().map(|&input| copier.value(input)).collect();
        copier.to.edit_parameters(ROOT, |none| *none = parameters);
        nodes.iter().for_each(|&node| _ = copier.node(node, ROOT));
        for &output in outputs {
            let value = copier.value(output);
            copier.to.add_output(ROOT, Output::new(value, Type::Unknown));
        }
        for value in part.captures(ROOT) {
            if let Some(array) = part[value].fact.constant().cloned() {
                part.store(ROOT, value, Weight::Dense(Initializer::new("", array)));
            }
        }
        part
    }

    /// Moves the nodes and constants of `block` to `place`, with `arguments` for its parameters,
    /// and gives its outputs. The block is left empty.
    ///
    /// Fails if a parameter that has no argument is the output of a block.
    pub fn dissolve(
        &mut self,
        block: BlockId,
        arguments: &[Option<ValueId>],
        place: Place,
    ) -> Result<Vec<ValueId>> {
        for (position, parameter) in self.parameters_of(block).into_iter().enumerate() {
            let argument = arguments.get(position).copied().flatten();
            self[parameter].uses.clone().into_iter().for_each(|site| self.redirect(site, argument));
            let WorkValue { uses, name, .. } = &self[parameter];
            ensure!(uses.is_empty(), "`{name}` is omitted, but is an output");
            self.unstore(parameter);
        }
        self.values_of(block).into_iter().for_each(|value| self[value].loosen_name());
        self.stored(block).into_iter().for_each(|value| self.move_weight(value, place.block));
        while let Some(node) = self[block].first {
            self.move_node(node, place);
        }
        let declarations = take(&mut self[block].declarations).into_iter();
        self[place.block].declarations.extend(declarations.filter(|(value, _)| value.is_some()));
        let (outputs, owner) = (self[block].output_values().collect(), self[block].owner);
        self.erase_block(block);
        self[block].owner = owner;
        Ok(outputs)
    }
}

struct Copier<'a> {
    from: &'a WorkGraph,
    to: &'a mut WorkGraph,
    copies: FxHashMap<ValueId, ValueId>,
}

impl<'a> Copier<'a> {
    fn new(from: &'a WorkGraph, to: &'a mut WorkGraph) -> Self {
        Self { from, to, copies: FxHashMap::default() }
    }

    /// A value gets its copy where it is first met, and its maker where it is defined.
    fn value(&mut self, value: ValueId) -> ValueId {
        *self.copies.entry(value).or_insert_with(|| {
            let WorkValue { fact, declared, notes, name, naming, .. } = &self.from[value];
            self.to.push_value(WorkValue {
                fact: fact.clone(),
                declared: declared.clone(),
                notes: notes.clone(),
                name: name.clone(),
                naming: *naming,
                ..WorkValue::default()
            })
        })
    }

    fn block(&mut self, block: BlockId) -> BlockId {
        let (from, copy) = (self.from, self.to.new_block());
        let original = &from[block];
        (self.to[copy].name, self.to[copy].notes) = (original.name.clone(), original.notes.clone());
        let parameters = original.parameters.iter().map(|&value| self.value(value)).collect();
        self.to.edit_parameters(copy, |none| *none = parameters);
        for value in from.stored(block) {
            let (stored, weight) = (self.value(value), from[value].weight().expect("it is stored"));
            self.to.store(copy, stored, weight.clone());
        }
        for node in from.nodes(block) {
            self.node(node, copy);
        }
        for output in &original.outputs {
            let value = self.value(output.value);
            self.to.add_output(copy, Output { value, ..output.clone() });
        }
        for (value, info) in &original.declarations {
            let declaration = (value.map(|value| self.value(value)), info.clone());
            self.to[copy].declarations.push(declaration);
        }
        copy
    }

    fn node(&mut self, node: NodeId, into: BlockId) -> NodeId {
        let node = &self.from[node];
        let inputs = node.inputs.iter().map(|input| input.map(|value| self.value(value))).collect();
        let blocks: Blocks = node.blocks.iter().map(|&block| self.block(block)).collect();
        let results = node.results.iter().map(|&value| self.value(value)).collect();
        self.to.insert(Place::end_of(into), Head::clone(node), inputs, results, &blocks)
    }
}
