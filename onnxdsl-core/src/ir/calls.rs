//! Which function a node calls.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{DepthFirst, Function, Graph, Model, Node};
use crate::{Context, Result, bail};

/// A model's functions, by domain, name and overload.
pub struct FunctionIndex<'a> {
    pub all: &'a [Function],
    positions: FxHashMap<[&'a str; 3], usize>,
    /// Those whose key an earlier one has too. The last counts.
    pub repeated: Vec<&'a Function>,
}

impl<'a> FunctionIndex<'a> {
    pub fn new(all: &'a [Function]) -> Self {
        let mut index = Self { all, positions: FxHashMap::default(), repeated: Vec::new() };
        for (position, function) in all.iter().enumerate() {
            let key = [&*function.domain, &function.body.name, &function.overload];
            index.repeated.extend(index.positions.insert(key, position).map(|_| function));
        }
        index
    }

    /// Takes the domain, operator and overload of a node.
    pub fn position(&self, callee: [&str; 3]) -> Option<usize> {
        self.positions.get(&callee).copied()
    }

    pub fn called_by(&self, node: &Node) -> Option<&'a Function> {
        self.position(node.callee()).map(|position| &self.all[position])
    }

    /// The position of the function of each call in `graph`, at any depth.
    pub fn callees(&self, graph: &Graph) -> Vec<usize> {
        let mut callees = Vec::new();
        graph.walk(&mut |graph| {
            callees.extend(graph.nodes.iter().filter_map(|node| self.position(node.callee())));
        });
        callees
    }

    /// The functions at these positions, and all that they come to call.
    pub fn reached_from(&self, mut pending: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(position) = pending.pop() {
            if reached.insert(position) {
                pending.extend(self.callees(&self.all[position].body));
            }
        }
        reached
    }

    /// A function that calls itself, directly or not.
    pub fn recursive(&self) -> Option<&'a Function> {
        DepthFirst::new(&self.calls()).finish().cycle.map(|(_, position)| &self.all[position])
    }

    /// How many nodes each function stands for at least, with those of the functions that it calls.
    pub fn node_counts(&self) -> Vec<usize> {
        let (calls, mut counts) = (self.calls(), vec![0; self.all.len()]);
        for caller in DepthFirst::new(&calls).finish().order {
            let called = calls[caller].iter().map(|&callee| counts[callee]);
            counts[caller] = called.fold(self.all[caller].body.nodes.len(), usize::saturating_add);
        }
        counts
    }

    fn calls(&self) -> Vec<Vec<usize>> {
        self.all.iter().map(|function| self.callees(&function.body)).collect()
    }
}

impl Node {
    fn callee(&self) -> [&str; 3] {
        [&self.domain, &self.op_type, &self.overload]
    }
}

impl Model {
    /// Fails if a value depends on itself or a function calls itself.
    pub fn ensure_acyclic(&self) -> Result<()> {
        self.graph.ensure_acyclic()?;
        for body in self.functions.iter().map(|function| &function.body) {
            body.ensure_acyclic().context(|| format!("function `{}`", body.name))?;
        }
        if let Some(function) = FunctionIndex::new(&self.functions).recursive() {
            bail!(InvalidModel, "function `{}` calls itself through a cycle", function.body.name);
        }
        Ok(())
    }

    /// Drops the functions that the main graph never comes to call.
    pub fn remove_uncalled_functions(&mut self) {
        let index = FunctionIndex::new(&self.functions);
        let (called, mut positions) = (index.reached_from(index.callees(&self.graph)), 0..);
        self.functions.retain(|_| positions.next().is_some_and(|it| called.contains(&it)));
    }
}
