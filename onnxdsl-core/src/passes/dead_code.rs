//! Removes what no output depends on.

use rustc_hash::FxHashSet;

use crate::Name;
use crate::ir::Graph;

/// Drops unused nodes and initializers, in subgraphs too. The nodes must be in order.
pub fn remove_dead_code(graph: &mut Graph) {
    let mut live: FxHashSet<Name> =
        graph.inputs.iter().chain(&graph.outputs).map(|info| info.name.clone()).collect();
    let mut keep = vec![false; graph.nodes.len()];
    for (node, keep) in graph.nodes.iter_mut().zip(&mut keep).rev() {
        *keep = node.outputs.iter().any(|output| live.contains(output));
        if *keep {
            node.subgraphs_mut().for_each(remove_dead_code);
            live.extend(node.reads().cloned());
        }
    }
    let mut keep = keep.into_iter();
    graph.nodes.retain(|_| keep.next() == Some(true));
    graph.initializers.retain(|initializer| live.contains(&initializer.name));
    graph.sparse_initializers.retain(|sparse| live.contains(&sparse.values.name));
    graph.value_info.retain(|info| live.contains(&info.name));
}
