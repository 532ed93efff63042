//! A function's body as one call sees it: with the caller's values and attributes, and new names.

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use crate::ir::{AttributeValue, Function, Graph, Node};
use crate::{Name, Op, Result, attributes, ensure, error};

/// Makes names that nothing else in the model has.
pub(super) struct UniqueNames {
    taken: FxHashSet<Name>,
    /// Counts the calls, and the clashes.
    number: usize,
}

impl UniqueNames {
    pub(super) fn avoiding(graph: &Graph) -> Self {
        let mut taken = FxHashSet::default();
        graph.walk(&mut |graph| {
            let declared = graph.value_info.iter().map(|info| &info.name);
            let nodes = graph.nodes.iter().map(|node| &node.name);
            taken.extend(graph.defined_names().chain(declared).chain(nodes).cloned());
        });
        Self { taken, number: 0 }
    }

    fn derive(&mut self, function: &str, name: &str) -> Name {
        loop {
            let candidate = format_smolstr!("{function}_{}/{name}", self.number);
            if self.taken.insert(candidate.clone()) {
                return candidate;
            }
            self.number += 1;
        }
    }
}

/// `admit` sees each finished node, and may stop the work.
pub(super) fn instantiate(
    function: &Function,
    call: &Node,
    names: &mut UniqueNames,
    admit: &mut dyn FnMut(&Node) -> Result<()>,
) -> Result<Graph> {
    let mut body = function.body.clone();
    for (what, given, most) in [
        ("inputs", call.inputs.len(), body.inputs.len()),
        ("outputs", call.outputs.len(), body.outputs.len()),
    ] {
        ensure!(given <= most, "{given} {what} are too many; it has {most}");
    }
    ensure!(body.initializer_names().next().is_none(), "a function cannot have initializers");
    admit(call)?;
    names.number += 1;

    let actuals = call.inputs.iter().cloned().chain(std::iter::repeat(Name::default()));
    let mut bound: Renames = body.inputs.drain(..).map(|input| input.name).zip(actuals).collect();
    let made: FxHashSet<Name> = body.defined_names().cloned().collect();
    let mut copies = Vec::new();
    body.outputs.truncate(call.outputs.len());
    for (output, actual) in body.outputs.iter().zip(&call.outputs).filter(|(_, to)| !to.is_empty())
    {
        if made.contains(&output.name) && !bound.contains_key(&output.name) {
            bound.insert(output.name.clone(), actual.clone());
        } else {
            copies.push((output.name.clone(), actual.clone()));
        }
    }
    body.value_info.clear();

    let mut instance = Instance { function, call, names, scopes: Vec::new() };
    instance.rename(&mut body, bound)?;
    for (output, actual) in copies {
        let source = instance.lookup(&output)?;
        body.nodes.push(Node::new(Op::Identity, [source], [actual], attributes!()));
    }
    for node in &mut body.nodes {
        instance.bind_attributes(node);
        admit(node)?;
    }
    Ok(body)
}

type Renames = FxHashMap<Name, Name>;

struct Instance<'a> {
    function: &'a Function,
    call: &'a Node,
    names: &'a mut UniqueNames,
    /// Outermost first.
    scopes: Vec<Renames>,
}

impl Instance<'_> {
    /// Opens a scope for `graph`, in which `bound` is settled already, and leaves it open.
    fn rename(&mut self, graph: &mut Graph, mut bound: Renames) -> Result<()> {
        let function = &self.function.body.name;
        for name in graph.defined_names() {
            bound.entry(name.clone()).or_insert_with(|| self.names.derive(function, name));
        }
        graph.value_info.retain(|info| bound.contains_key(&info.name));
        self.scopes.push(bound);
        for info in graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info) {
            info.name = self.lookup(&info.name)?;
            // A size's name means one thing throughout a model, but another in each call.
            info.ty = info.ty.without_names();
        }
        let sparse = graph.sparse_initializers.iter_mut().map(|sparse| &mut sparse.values);
        for stored in graph.initializers.iter_mut().chain(sparse) {
            stored.name = self.lookup(&stored.name)?;
        }
        for node in &mut graph.nodes {
            for port in node.inputs.iter_mut().chain(&mut node.outputs).filter(|it| !it.is_empty())
            {
                *port = self.lookup(port)?;
            }
            if !node.name.is_empty() {
                node.name = self.names.derive(function, &node.name);
            }
            node.origin = node.origin.or(self.call.origin);
            for subgraph in node.subgraphs_mut() {
                self.rename(subgraph, Renames::default())?;
                self.scopes.pop();
            }
        }
        Ok(())
    }

    fn lookup(&self, name: &Name) -> Result<Name> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        found.cloned().ok_or_else(|| error!("`{name}` is not defined"))
    }

    /// A reference to an attribute with neither a value nor a default leaves it unset.
    fn bind_attributes(&self, node: &mut Node) {
        for inner in node.subgraphs_mut().flat_map(|graph| &mut graph.nodes) {
            self.bind_attributes(inner);
        }
        node.attributes.0.retain_mut(|attribute| {
            let AttributeValue::Reference(target, _) = &attribute.value else { return true };
            let given = self.call.attributes.get(target);
            let value = given.or_else(|| self.function.attribute_defaults.get(target));
            value.map(|value| attribute.value = value.clone()).is_some()
        });
    }
}
