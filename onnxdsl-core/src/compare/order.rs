//! An order of nodes that depends only on how they are wired.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use crate::ir::{AttributeValue, DepthFirst, Graph};
use crate::{Arrange, Name, text};

/// Sorts depth first from the outputs, then from the nodes that nothing reads.
pub(super) fn sort_nodes(graph: &mut Graph) {
    let makers = graph.makers();
    let sources = graph.sources();
    let outputs = graph.outputs.iter().filter_map(|output| makers.get(&output.name));
    let mut walk = DepthFirst::new(&sources).through(outputs.copied());

    if walk.order.len() < graph.nodes.len() {
        let prints = fingerprints(graph, &walk);
        let mut is_read = vec![false; graph.nodes.len()];
        sources.iter().flatten().for_each(|&source| is_read[source] = true);
        let mut rest: Vec<_> = (0..graph.nodes.len()).collect();
        rest.arrange_by_key(|&node| (is_read[node], prints[node]));
        walk = walk.through(rest);
    }
    let nodes = walk.order.into_iter().map(|node| std::mem::take(&mut graph.nodes[node]));
    graph.nodes = nodes.collect();
}

/// A hash of what each node computes, to rank those that no output leads to.
fn fingerprints(graph: &Graph, live: &DepthFirst<'_>) -> Vec<u64> {
    let all = live.clone().finish();
    let inputs = graph.inputs.iter().enumerate();
    let mut values: FxHashMap<&Name, _> =
        inputs.map(|(at, input)| (&input.name, (0, at))).collect();
    let mut prints = vec![0; graph.nodes.len()];
    for (rank, &position) in all.order.iter().enumerate() {
        let node = &graph.nodes[position];
        let mut hasher = FxHasher::default();
        ((rank < live.order.len()).then_some(rank), &node.domain, &node.op_type).hash(&mut hasher);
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
