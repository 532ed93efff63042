//! The primitives that change a graph. Each keeps the makers and the use lists true.

use std::mem::{replace, take};

use super::{Block, BlockId, Blocks, Head, Inputs, Maker, NodeId, Output, ROOT, Results, Use};
use super::{ValueId, WorkGraph, WorkNode, WorkValue};
use crate::Type;

/// A gap between the nodes of a block.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub block: BlockId,
    /// `None` at the end.
    pub before: Option<NodeId>,
}

impl Place {
    pub fn end_of(block: BlockId) -> Self {
        Self { block, before: None }
    }
}

impl WorkGraph {
    pub fn start_of(&self, block: BlockId) -> Place {
        Place { block, before: self[block].first }
    }

    pub fn before(&self, node: NodeId) -> Place {
        Place { block: self[node].parent(), before: Some(node) }
    }

    /// The nodes that are added from now on have this id or a higher one.
    pub fn mark(&self) -> NodeId {
        NodeId::next_in(self)
    }

    /// The nodes that have been added since a [`mark`](Self::mark) and are still there, oldest first.
    pub fn nodes_since(&self, mark: NodeId) -> Vec<NodeId> {
        (mark.0..self.mark().0).map(NodeId).filter(|&node| !self[node].is_erased()).collect()
    }

    /// A value that nothing makes yet.
    pub fn new_value(&mut self, declared: Type) -> ValueId {
        self.push_value(WorkValue { fact: declared.clone().into(), declared, ..Default::default() })
    }

    pub(super) fn push_value(&mut self, value: WorkValue) -> ValueId {
        let id = ValueId::next_in(self);
        self.values.push(value);
        id
    }

    /// An empty block that no node owns yet.
    pub fn new_block(&mut self) -> BlockId {
        let id = BlockId::next_in(self);
        self.blocks.push(Block::default());
        id
    }

    /// Adds a node that makes `results` and owns `blocks`.
    pub(super) fn insert(
        &mut self,
        place: Place,
        head: Head,
        inputs: Inputs,
        results: Results,
        blocks: &[BlockId],
    ) -> NodeId {
        let node = NodeId::next_in(self);
        let (use_slots, parent, previous, next) = Default::default();
        let blocks = blocks.into();
        self.nodes.push(WorkNode {
            head: head.into(),
            inputs,
            use_slots,
            results,
            blocks,
            parent,
            previous,
            next,
        });
        self.link_inputs(node);
        self.link_results(node);
        self.link_blocks(node);
        self.attach(node, place);
        node
    }

    /// Removes a node whose results nothing uses, with its blocks.
    pub fn erase(&mut self, node: NodeId) {
        debug_assert!(self[node].results.iter().all(|&result| self[result].uses.is_empty()));
        self.erase_even_if_used(node);
    }

    fn erase_even_if_used(&mut self, node: NodeId) {
        self.edit_blocks(node, Blocks::clear);
        self.edit_inputs(node, Inputs::clear);
        self.edit_results(node, Results::clear);
        self.detach(node);
        *self[node].head = Head::default();
    }

    pub(super) fn erase_block(&mut self, block: BlockId) {
        self.edit_outputs(block, Vec::clear);
        while let Some(node) = self[block].last {
            self.erase_even_if_used(node);
        }
        self.stored(block).into_iter().for_each(|value| drop(self.unstore(value)));
        self.edit_parameters(block, Vec::clear);
        self[block] = Block::default();
    }

    /// Removes the blocks that were begun but given to no node, so that they use nothing.
    pub fn erase_unowned_blocks(&mut self) {
        for block in (ROOT.0 + 1..BlockId::next_in(self).0).map(BlockId) {
            if self[block].owner.is_none() {
                self.erase_block(block);
            }
        }
    }

    /// Removes those of `values` that nothing uses, and then whatever only they needed.
    pub fn release(&mut self, mut values: Vec<ValueId>) {
        while let Some(value) = values.pop() {
            let is_unused = |&value: &ValueId| self[value].uses.is_empty();
            match self[value].maker {
                Maker::Stored(_) if is_unused(&value) => _ = self.unstore(value),
                Maker::Node(node, _) if self[node].results.iter().all(is_unused) => {
                    values.extend(self.reads(node).into_iter().flatten());
                    self.erase(node);
                }
                _ => {}
            }
        }
    }

    /// `place` lies after all that the node reads, and before all that reads it.
    pub fn move_node(&mut self, node: NodeId, place: Place) {
        self.detach(node);
        self.attach(node, place);
    }

    pub fn set_input(&mut self, node: NodeId, position: usize, value: ValueId) {
        self.redirect(Use::Input(node, position as u32), Some(value));
    }

    pub fn set_output(&mut self, block: BlockId, position: usize, value: ValueId) {
        self.redirect(Use::Output(block, position as u32), Some(value));
    }

    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        self.replace_uses_if(old, new, |_, _| true);
    }

    pub fn replace_uses_if(
        &mut self,
        old: ValueId,
        new: ValueId,
        is_meant: impl Fn(&Self, Use) -> bool,
    ) {
        for site in self[old].uses.clone() {
            if is_meant(self, site) {
                self.redirect(site, Some(new));
            }
        }
    }

    /// Lets the node that makes `new` make `old` instead, so that `old` keeps its id, name and
    /// declared type. It gets the uses of both. A node that made `old` is left with `new`, unused.
    pub fn hand_over(&mut self, old: ValueId, new: ValueId) {
        self.replace_uses(new, old);
        self.unstore(old);
        for (value, maker) in [(old, self[new].maker), (new, self[old].maker)] {
            self[value].maker = maker;
            if let Maker::Node(node, position) = maker {
                self[node].results[position as usize] = value;
            }
        }
    }

    pub fn edit_inputs(&mut self, node: NodeId, edit: impl FnOnce(&mut Inputs)) {
        let mut inputs = self[node].inputs.clone();
        (0..inputs.len() as u32)
            .for_each(|position| self.redirect(Use::Input(node, position), None));
        edit(&mut inputs);
        self[node].inputs = inputs;
        self.link_inputs(node);
    }

    /// Results that are taken out must be unused, or go to another node.
    pub fn edit_results(&mut self, node: NodeId, edit: impl FnOnce(&mut Results)) {
        let mut results = take(&mut self[node].results);
        results.iter().for_each(|&result| self[result].maker = Maker::Nothing);
        edit(&mut results);
        self[node].results = results;
        self.link_results(node);
    }

    /// Blocks that are taken out are erased. The node's attributes must be changed to match.
    pub fn edit_blocks(&mut self, node: NodeId, edit: impl FnOnce(&mut Blocks)) {
        let before = self.blocks_of(node);
        before.iter().for_each(|&block| self[block].owner = None);
        edit(&mut self[node].blocks);
        self.link_blocks(node);
        for block in before {
            if self[block].owner.is_none() {
                self.erase_block(block);
            }
        }
    }

    pub fn add_parameter(&mut self, block: BlockId, declared: Type) -> ValueId {
        let value = self.new_value(declared);
        self[value].maker = Maker::Parameter(block);
        self[block].parameters.push(value);
        value
    }

    /// A parameter that is taken out must be unused, or have a default, which it then stays at.
    pub fn edit_parameters(&mut self, block: BlockId, edit: impl FnOnce(&mut Vec<ValueId>)) {
        let mut parameters = take(&mut self[block].parameters);
        for &value in &parameters {
            let has_default = self[value].weight.is_some();
            self[value].maker = if has_default { Maker::Stored(block) } else { Maker::Nothing };
        }
        edit(&mut parameters);
        parameters.iter().for_each(|&value| self[value].maker = Maker::Parameter(block));
        self[block].parameters = parameters;
    }

    pub fn add_output(&mut self, block: BlockId, output: Output) {
        let (value, position) = (output.value, self[block].outputs.len());
        self[block].outputs.push(output);
        self.link(Use::Output(block, position as u32), value);
    }

    pub fn edit_outputs(&mut self, block: BlockId, edit: impl FnOnce(&mut Vec<Output>)) {
        for position in 0..self[block].outputs.len() {
            self.unlink(Use::Output(block, position as u32), self[block].outputs[position].value);
        }
        let mut outputs = take(&mut self[block].outputs);
        edit(&mut outputs);
        outputs.into_iter().for_each(|output| self.add_output(block, output));
    }

    /// Only an input can be omitted; an output then stays as it is.
    pub(super) fn redirect(&mut self, site: Use, new: Option<ValueId>) {
        let old = match (site, new) {
            (Use::Input(node, at), _) => replace(&mut self[node].inputs[at as usize], new),
            (Use::Output(block, at), Some(new)) => {
                let output = &mut self[block].outputs[at as usize];
                output.is_as_read &= output.value == new;
                Some(replace(&mut output.value, new))
            }
            (Use::Output(..), None) => return,
        };
        old.into_iter().for_each(|old| self.unlink(site, old));
        new.into_iter().for_each(|new| self.link(site, new));
    }

    fn link_inputs(&mut self, node: NodeId) {
        let count = self[node].inputs.len();
        self[node].use_slots.resize(count, 0);
        for position in 0..count {
            if let Some(value) = self[node].inputs[position] {
                self.link(Use::Input(node, position as u32), value);
            }
        }
    }

    fn link_results(&mut self, node: NodeId) {
        for position in 0..self[node].results.len() {
            let result = self[node].results[position];
            self[result].maker = Maker::Node(node, position as u32);
        }
    }

    fn link_blocks(&mut self, node: NodeId) {
        self.blocks_of(node).into_iter().for_each(|block| self[block].owner = Some(node));
    }

    fn link(&mut self, site: Use, value: ValueId) {
        *self.use_slot(site) = self[value].uses.len() as u32;
        self[value].uses.push(site);
    }

    fn unlink(&mut self, site: Use, value: ValueId) {
        let slot = *self.use_slot(site);
        self[value].uses.swap_remove(slot as usize);
        if let Some(&moved) = self[value].uses.get(slot as usize) {
            *self.use_slot(moved) = slot;
        }
    }

    fn use_slot(&mut self, site: Use) -> &mut u32 {
        match site {
            Use::Input(node, position) => &mut self[node].use_slots[position as usize],
            Use::Output(block, position) => &mut self[block].outputs[position as usize].use_slot,
        }
    }

    pub(super) fn attach(&mut self, node: NodeId, place: Place) {
        let previous = self.node_before(place);
        self[node].parent = Some(place.block);
        self.join(place.block, previous, Some(node));
        self.join(place.block, Some(node), place.before);
    }

    pub(super) fn detach(&mut self, node: NodeId) {
        self.join(self[node].parent(), self[node].previous, self[node].next);
        self[node].parent = None;
    }

    pub(super) fn node_before(&self, place: Place) -> Option<NodeId> {
        place.before.map_or(self[place.block].last, |next| self[next].previous)
    }

    /// Makes two nodes neighbours. `None` is an end of the block.
    fn join(&mut self, block: BlockId, previous: Option<NodeId>, next: Option<NodeId>) {
        match previous {
            Some(previous) => self[previous].next = next,
            None => self[block].first = next,
        }
        match next {
            Some(next) => self[next].previous = previous,
            None => self[block].last = previous,
        }
    }
}
