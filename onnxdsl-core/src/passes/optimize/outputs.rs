//! Removes the Identity before an output where another node of the graph can make it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Name;
use crate::ir::Graph;

/// Runtimes mishandle an output that has no node of its own in its graph, so the other Identities
/// stay. So do the names in `pinned`. Also drops the declarations of what no node makes any more.
pub(super) fn drop_copies(graph: &mut Graph, pinned: &FxHashSet<Name>) {
    let outputs: FxHashSet<&Name> = graph.outputs.iter().map(|output| &output.name).collect();
    let mut made = FxHashSet::default();
    let mut renames = FxHashMap::default();
    graph.nodes.retain(|node| {
        if let ([source], [copy]) = (&node.inputs[..], &node.outputs[..])
            && (node.op_type == "Identity" && node.domain.is_empty())
            && (outputs.contains(copy) && !outputs.contains(source) && !pinned.contains(source))
            && made.remove(source)
        {
            made.insert(copy.clone());
            renames.insert(source.clone(), copy.clone());
            return false;
        }
        made.extend(node.outputs.iter().filter(|name| !name.is_empty()).cloned());
        true
    });
    graph.value_info.retain(|info| made.contains(&info.name));
    if !renames.is_empty() {
        graph.rename_values(&mut |name| {
            if let Some(new) = renames.get(name) {
                name.clone_from(new);
            }
        });
    }
}
