//! Finds an order of a graph's nodes in which they can run.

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
