//! Finds what the user names.

use rustc_hash::FxHashMap;

use super::Edit;
use crate::graph::{ROOT, ValueId};
use crate::ir::Model;
use crate::{Error, Name, Result, error, suggest};

impl Edit<'_> {
    /// The values of the main graph that have these names.
    pub(super) fn values(&self, names: &[&str]) -> Result<Vec<ValueId>> {
        let graph = &self.graph;
        let named = graph.values_of(ROOT).into_iter().map(|it| (graph[it].name().as_str(), it));
        let by_name: FxHashMap<_, _> = named.collect();
        names
            .iter()
            .map(|name| by_name.get(name).copied().ok_or_else(|| self.elsewhere(name)))
            .collect()
    }

    pub(super) fn input(&self, name: &str) -> Result<ValueId> {
        self.among("input", name, self.graph[ROOT].parameters())
    }

    pub(super) fn among(&self, kind: &str, name: &str, values: &[ValueId]) -> Result<ValueId> {
        values.iter().copied().find(|&value| self.graph[value].name() == name).ok_or_else(|| {
            let names = values.iter().map(|&value| self.graph[value].name());
            error!("there is no {kind} `{name}`{}", suggest::hint(&format!("{kind}s"), name, names))
        })
    }

    /// Says why the main graph has no value of this name.
    fn elsewhere(&self, name: &str) -> Error {
        let graph = &self.graph;
        let has_it = |&block: &_| graph.values_of(block).iter().any(|&it| graph[it].name() == name);
        let owner =
            graph.blocks_within(ROOT).into_iter().find(has_it).and_then(|it| graph[it].owner());
        let mut bodies = self.original.functions.iter().map(|function| &function.body);
        let place = match (owner, bodies.find(|body| body.defined_names().any(|it| it == name))) {
            (Some(owner), _) => format!("a subgraph of {}", graph.outline(owner).label()),
            (None, Some(body)) => format!("the function `{}`", body.name),
            (None, None) => return unknown_value(self.original, name),
        };
        error!(
            "`{name}` lies in {place}, but only a value of the main graph can be an input or output"
        )
    }
}

/// The names of the values in every graph and function.
pub(super) fn all_names(model: &Model) -> Vec<&Name> {
    let mut names = Vec::new();
    model.roots().for_each(|root| root.walk(&mut |graph| names.extend(graph.defined_names())));
    names
}

pub(super) fn unknown_value(model: &Model, name: &str) -> Error {
    let mut hint = suggest::hint("values", name, all_names(model).into_iter());
    for root in model.roots() {
        root.walk(&mut |graph| {
            let namesake = graph.nodes.iter().find(|node| !name.is_empty() && node.name == name);
            if let Some(result) = namesake.and_then(|node| node.outputs.first()) {
                hint = format!("; that is the name of a node, which makes `{result}`");
            }
        });
    }
    error!("there is no value `{name}`{hint}")
}

/// The name of each node's operator, with and without its domain.
pub(super) fn all_operators(model: &Model) -> Vec<Name> {
    let mut names = Vec::new();
    for root in model.roots() {
        root.walk(&mut |graph| {
            for node in &graph.nodes {
                names.push(node.op_type.clone());
                names.extend(
                    (!node.domain.is_empty())
                        .then(|| format!("{}.{}", node.domain, node.op_type).into()),
                );
            }
        });
    }
    names
}
