//! An order of nodes that depends only on how they are wired.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use crate::ir::{AttributeValue, Graph};
use crate::{Name, text};

/// Sorts depth first from the outputs, then from the nodes that nothing reads.
pub(super) fn sort_nodes(graph: &mut Graph) {
    let makers = graph.makers();
    let sources = graph.sources();
    let mut walk = Walk::new(&sources);
    let outputs = graph.outputs.iter().filter_map(|output| makers.get(&output.name));
    outputs.for_each(|&node| walk.visit(node));

    if walk.order.len() < graph.nodes.len() {
        let prints = fingerprints(graph, &walk);
        let mut is_read = vec![false; graph.nodes.len()];
        sources.iter().flatten().for_each(|&source| is_read[source] = true);
        let mut rest: Vec<_> = (0..graph.nodes.len()).collect();
        rest.sort_by_key(|&node| (is_read[node], prints[node]));
        rest.into_iter().for_each(|node| walk.visit(node));
    }
    let nodes = walk.order.into_iter().map(|node| std::mem::take(&mut graph.nodes[node]));
    graph.nodes = nodes.collect();
}

/// Lists each node after its sources.
#[derive(Clone)]
struct Walk<'a> {
    sources: &'a [Vec<usize>],
    seen: Vec<bool>,
    order: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn new(sources: &'a [Vec<usize>]) -> Self {
        Self { sources, seen: vec![false; sources.len()], order: Vec::new() }
    }

    fn visit(&mut self, root: usize) {
        if std::mem::replace(&mut self.seen[root], true) {
            return;
        }
        let mut path = vec![(root, self.sources[root].iter())];
        while let Some((node, sources)) = path.last_mut() {
            match sources.find(|&&source| !self.seen[source]) {
                Some(&source) => {
                    self.seen[source] = true;
                    path.push((source, self.sources[source].iter()));
                }
                None => {
                    self.order.push(*node);
                    path.pop();
                }
            }
        }
    }
}

/// A hash of what each node computes, to rank those that no output leads to.
fn fingerprints(graph: &Graph, live: &Walk<'_>) -> Vec<u64> {
    let mut all = live.clone();
    (0..graph.nodes.len()).for_each(|node| all.visit(node));
    let inputs = graph.inputs.iter().enumerate();
    let mut values: FxHashMap<&Name, _> =
        inputs.map(|(at, input)| (&input.name, (0, at))).collect();
    let mut prints = vec![0; graph.nodes.len()];
    for (rank, &position) in all.order.iter().enumerate() {
        let node = &graph.nodes[position];
        let mut hasher = FxHasher::default();
        (live.seen[position].then_some(rank), &node.domain, &node.op_type).hash(&mut hasher);
        for name in node.reads() {
            // Names with this mark are provisional, and follow the order of the file.
            let lasting_name = (!name.starts_with('%')).then_some(name);
            (values.get(name), lasting_name).hash(&mut hasher);
        }
        for attribute in node.attributes.iter() {
            let value = match &attribute.value {
                AttributeValue::Graph(_) | AttributeValue::Graphs(_) => String::new(),
                AttributeValue::Tensor(tensor) => text::summary(&tensor.array),
                other => format!("{other:?}"),
            };
            (&attribute.name, value).hash(&mut hasher);
        }
        prints[position] = hasher.finish();
        let outputs = node.outputs.iter().enumerate().filter(|(_, name)| !name.is_empty());
        values.extend(outputs.map(|(at, name)| (name, (prints[position], at))));
    }
    prints
}
