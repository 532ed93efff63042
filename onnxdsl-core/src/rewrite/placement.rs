//! Where the nodes that replace a match can stand: after their inputs, and before their readers.

use rustc_hash::FxHashSet;

use crate::edit::Part;
use crate::graph::{NodeId, Place, ValueId, WorkGraph};

pub(super) struct Placement {
    /// The first node that makes an output of the match.
    first: NodeId,
    /// The later nodes that its inputs depend on, in order.
    hoisted: Vec<NodeId>,
}

impl Placement {
    /// `None` if an input depends on an output.
    pub(super) fn find(graph: &WorkGraph, part: &Part, inputs: &[ValueId]) -> Option<Self> {
        let mut makers: FxHashSet<_> =
            part.outputs.iter().filter_map(|&it| graph[it].producer()).collect();
        let start = graph[*part.outputs.first()?].producer()?;
        makers.remove(&start);
        // Looks both ways at once, so that the search is no longer than the match is spread out.
        let (mut first, mut last, mut up, mut down) = (start, start, Some(start), Some(start));
        while !makers.is_empty() {
            (up, down) =
                (up.and_then(|it| graph[it].previous()), down.and_then(|it| graph[it].next()));
            up.or(down)?;
            first = up.filter(|it| makers.remove(it)).unwrap_or(first);
            last = down.filter(|it| makers.remove(it)).unwrap_or(last);
        }
        let (mut needed, mut hoisted): (FxHashSet<_>, _) =
            (inputs.iter().copied().collect(), Vec::new());
        let mut node = last;
        loop {
            if graph[node].results().iter().any(|result| needed.contains(result)) {
                (!part.nodes.contains(&node)).then_some(())?;
                needed.extend(graph.reads(node).into_iter().flatten());
                hoisted.push(node);
            }
            if node == first {
                hoisted.reverse();
                return Some(Self { first, hoisted });
            }
            node = graph[node].previous()?;
        }
    }

    pub(super) fn make_room(self, graph: &mut WorkGraph) -> Place {
        let place = graph.before(self.first);
        self.hoisted.into_iter().for_each(|node| graph.move_node(node, place));
        place
    }
}
