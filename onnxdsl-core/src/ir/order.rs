//! Puts nodes or functions after those that they depend on, and finds cycles.

use super::Graph;
use crate::{Result, error};

/// Lists each vertex after those that its edges lead to. The stack is explicit, as chains can be long.
#[derive(Clone)]
pub(crate) struct DepthFirst<'a> {
    edges: &'a [Vec<usize>],
    visits: Vec<Visit>,
    pub(crate) order: Vec<usize>,
    /// The first edge that closed a cycle.
    pub(crate) cycle: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Listed,
}

impl<'a> DepthFirst<'a> {
    pub(crate) fn new(edges: &'a [Vec<usize>]) -> Self {
        Self { edges, visits: vec![Visit::NotYet; edges.len()], order: Vec::new(), cycle: None }
    }

    /// Goes on with all vertices that are left. Those that are in order already stay so.
    pub(crate) fn finish(self) -> Self {
        let all = 0..self.edges.len();
        self.through(all)
    }

    pub(crate) fn through(mut self, roots: impl IntoIterator<Item = usize>) -> Self {
        let mut path = Vec::new();
        for root in roots {
            path.extend(
                (self.visits[root] == Visit::NotYet).then(|| (root, self.edges[root].iter())),
            );
            while let Some((vertex, targets)) = path.last_mut() {
                self.visits[*vertex] = Visit::Open;
                match targets.next().map(|&target| (target, self.visits[target])) {
                    Some((target, Visit::NotYet)) => path.push((target, self.edges[target].iter())),
                    Some((target, Visit::Open)) => _ = self.cycle.get_or_insert((*vertex, target)),
                    Some((_, Visit::Listed)) => {}
                    None => {
                        self.visits[*vertex] = Visit::Listed;
                        self.order.push(*vertex);
                        path.pop();
                    }
                }
            }
        }
        self
    }
}

impl Graph {
    /// Fails if a value of this graph, or of one inside it, depends on itself.
    pub(super) fn ensure_acyclic(&self) -> Result<()> {
        self.run_order()?;
        self.nodes.iter().flat_map(|node| node.subgraphs()).try_for_each(Self::ensure_acyclic)
    }

    /// The positions of the nodes, each after those that it reads from.
    pub(crate) fn run_order(&self) -> Result<Vec<usize>> {
        let sources = self.sources();
        let DepthFirst { order, cycle, .. } = DepthFirst::new(&sources).finish();
        let Some((reader, maker)) = cycle.map(|(a, b)| (&self.nodes[a], &self.nodes[b])) else {
            return Ok(order);
        };
        let name =
            reader.reads().find(|name| maker.outputs.contains(name)).expect("it has an edge");
        Err(reader.blame(error!(InvalidModel, "`{name}` depends on itself through a cycle")))
    }
}
