//! Makes the names of a graph valid in a file, and changes as few as it can.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Naming;
use crate::graph::{BlockId, Maker, ROOT, ValueId, WorkGraph};
use crate::{Arrange, Name};

impl WorkGraph {
    /// After this, each name leads to the value that has it, wherever that is used.
    pub fn settle_names(&mut self) {
        for position in 0..self[ROOT].outputs.len() {
            let output = &self[ROOT].outputs[position];
            if !output.is_as_read && !output.info.name.is_empty() {
                let (value, name) = (output.value, output.info.name.clone());
                self[value].set_hint(Some(name));
            }
        }
        self.fresh_names = None;
        let (visible, earlier, later) = Default::default();
        Settler { graph: self, visible, earlier, later }.block(ROOT);
    }
}

struct Settler<'a> {
    graph: &'a mut WorkGraph,
    /// What each name stands for in the block that is being settled.
    visible: FxHashMap<Name, ValueId>,
    /// The names in the blocks that are finished. Only a file's own are used again.
    earlier: FxHashSet<Name>,
    /// The results of the nodes that own this block or one round it, and of those after them.
    later: FxHashSet<ValueId>,
}

impl Settler<'_> {
    fn block(&mut self, block: BlockId) {
        let mut values = self.graph.values_of(block);
        values.arrange_by_key(|&value| {
            let value = &self.graph[value];
            let is_interface = value.maker == Maker::Parameter(ROOT) || value.is_output_of(ROOT);
            (!is_interface, value.naming != Naming::AsRead)
        });
        let (captures, mut hidden) = (OnceCell::new(), Vec::new());
        self.visible.reserve(values.len());
        for &value in &values {
            let name = self.graph[value].name.clone();
            let is_as_read = self.graph[value].naming == Naming::AsRead;
            let is_free = is_as_read || !name.is_empty() && !self.earlier.contains(&name);
            let captured = || FxHashSet::from_iter(self.graph.captures(block));
            let may_stay = self.visible.get(&name).map_or(is_free, |&holder| {
                (self.graph.is_opaque(block) || self.hid_it_in_the_file(value, holder))
                    && self.graph.block_of(holder) != Some(block)
                    && !captures.get_or_init(captured).contains(&holder)
            });
            if !may_stay {
                let fresh = self.graph.fresh_name(if name.is_empty() { "value" } else { &name });
                self.graph[value].set_hint(Some(fresh));
            }
            hidden.extend(self.visible.insert(self.graph[value].name.clone(), value));
        }
        self.nodes(block);
        if block != ROOT {
            let own =
                values.iter().filter_map(|&it| self.visible.remove_entry(&self.graph[it].name));
            self.earlier.extend(own.map(|(name, _)| name));
            self.visible.extend(hidden.into_iter().map(|it| (self.graph[it].name.clone(), it)));
        }
    }

    /// A subgraph's inputs and weights may hide any outer value, but its results only a later one.
    fn hid_it_in_the_file(&self, inner: ValueId, outer: ValueId) -> bool {
        [inner, outer].iter().all(|&value| self.graph[value].naming == Naming::AsRead)
            && (self.graph[inner].producer().is_none() || self.later.contains(&outer))
    }

    /// Runtimes refuse two nodes of one name in a graph.
    fn nodes(&mut self, block: BlockId) {
        let nodes = self.graph.node_list(block);
        let graph = &*self.graph;
        let from_first_owner = nodes.iter().skip_while(|&&node| graph[node].blocks.is_empty());
        self.later.extend(from_first_owner.flat_map(|&node| graph[node].results()));
        let mut taken = FxHashSet::with_capacity_and_hasher(nodes.len(), Default::default());
        for node in nodes {
            let name = self.graph[node].name.clone();
            if !name.is_empty() && !taken.insert(name.clone()) {
                self.graph[node].name = self.graph.fresh_name(&name);
            }
            self.graph.blocks_of(node).into_iter().for_each(|inner| self.block(inner));
            self.graph[node].results.iter().for_each(|result| _ = self.later.remove(result));
        }
    }
}
