//! Puts a graph's nodes in an order in which they can run.

use super::Graph;
use crate::{Result, error};

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    /// Waiting for the nodes that it reads from.
    Open,
    Placed,
}

impl Graph {
    /// Moves each node after those that it reads from, here and in every subgraph. A sorted graph
    /// stays as it is. Fails on a cycle.
    pub fn sort_nodes(&mut self) -> Result<()> {
        let mut places = vec![0; self.nodes.len()];
        self.run_order()?.into_iter().enumerate().for_each(|(place, node)| places[node] = place);
        let mut places = places.into_iter();
        self.nodes.sort_by_cached_key(|_| places.next());
        self.nodes.iter_mut().flat_map(|node| node.subgraphs_mut()).try_for_each(Self::sort_nodes)
    }

    /// Fails if a value of this graph, or of one inside it, depends on itself.
    pub fn ensure_acyclic(&self) -> Result<()> {
        self.run_order()?;
        self.nodes.iter().flat_map(|node| node.subgraphs()).try_for_each(Self::ensure_acyclic)
    }

    /// The positions of the nodes, each after those that it reads from. A sorted graph stays as it
    /// is. The stack is explicit, as chains can be long.
    pub(crate) fn run_order(&self) -> Result<Vec<usize>> {
        let makers = self.makers();
        let mut visits = vec![Visit::NotYet; self.nodes.len()];
        let mut pending: Vec<usize> = (0..self.nodes.len()).rev().collect();
        let mut order = Vec::with_capacity(self.nodes.len());
        while let Some(index) = pending.pop() {
            match visits[index] {
                Visit::Placed => {}
                Visit::Open => {
                    visits[index] = Visit::Placed;
                    order.push(index);
                }
                Visit::NotYet => {
                    visits[index] = Visit::Open;
                    pending.push(index);
                    let node = &self.nodes[index];
                    for name in node.reads() {
                        match makers.get(name).map(|&maker| (maker, visits[maker])) {
                            Some((maker, Visit::NotYet)) => pending.push(maker),
                            Some((_, Visit::Open)) => {
                                let cycle = error!("`{name}` depends on itself through a cycle");
                                return Err(node.blame(cycle));
                            }
                            Some((_, Visit::Placed)) | None => {}
                        }
                    }
                }
            }
        }
        Ok(order)
    }
}
