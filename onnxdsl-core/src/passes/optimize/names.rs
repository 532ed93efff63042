//! Makes names unique across a graph and its subgraphs, so that parts can move between them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::is_control;
use crate::convert::FreshNames;
use crate::ir::Graph;
use crate::{Name, Result, ensure, error};

/// The outermost graph keeps its values' names. Fails unless each value is defined exactly once.
pub(super) fn make_unique(graph: &mut Graph, fresh: &mut FreshNames) -> Result<()> {
    let (values, nodes) = Default::default();
    Renamer { fresh, values, nodes, scopes: Vec::new() }.graph(graph, true)
}

struct Renamer<'a> {
    fresh: &'a mut FreshNames,
    values: FxHashSet<Name>,
    nodes: FxHashSet<Name>,
    /// For each graph that is open, outermost first, the new name of each value.
    scopes: Vec<FxHashMap<Name, Name>>,
}

impl Renamer<'_> {
    fn graph(&mut self, graph: &mut Graph, may_rename: bool) -> Result<()> {
        let mut own = FxHashMap::default();
        let inputs = graph.required_inputs().map(|input| &input.name);
        let results = graph.nodes.iter().flat_map(|node| &node.outputs);
        let defined = inputs.chain(graph.initializer_names()).chain(results);
        for name in defined.filter(|name| !name.is_empty()) {
            let clashes = !self.values.insert(name.clone()) && may_rename;
            let new = if clashes { self.fresh.derive(name) } else { name.clone() };
            ensure!(own.insert(name.clone(), new).is_none(), "`{name}` is defined twice");
        }
        graph.value_info.retain(|info| own.contains_key(&info.name));
        self.scopes.push(own);

        let infos = graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info);
        let sparse = graph.sparse_initializers.iter_mut().map(|sparse| &mut sparse.values);
        let stored = graph.initializers.iter_mut().chain(sparse).map(|stored| &mut stored.name);
        infos.map(|info| &mut info.name).chain(stored).try_for_each(|name| self.translate(name))?;
        for node in &mut graph.nodes {
            let mut ports = node.inputs.iter_mut().chain(&mut node.outputs);
            ports.try_for_each(|name| self.translate(name)).map_err(|error| node.blame(error))?;
            ensure!(
                node.op_type != "Gradient",
                "{} is a Gradient, which depends on the exact form of the graph",
                node.label()
            );
            if may_rename && !node.name.is_empty() && !self.nodes.insert(node.name.clone()) {
                node.name = self.fresh.derive(&node.name);
            }
            let may_rename = may_rename && is_control(node);
            node.subgraphs_mut().try_for_each(|subgraph| self.graph(subgraph, may_rename))?;
        }
        self.scopes.pop();
        Ok(())
    }

    fn translate(&self, name: &mut Name) -> Result<()> {
        if !name.is_empty() {
            let new = self.scopes.iter().rev().find_map(|scope| scope.get(name));
            *name = new.ok_or_else(|| error!("`{name}` is not defined"))?.clone();
        }
        Ok(())
    }
}
