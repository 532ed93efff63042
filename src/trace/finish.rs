//! From a trace to a graph: outputs, dead code and readable names.

use onnxdsl_core::ir::{Attributes, CheckName, Graph, MAX_GRAPH_DEPTH, Node, ValueInfo};
use onnxdsl_core::{Name, Op, Type, ensure, passes};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{ToSmolStr, format_smolstr};

use super::checks::Owner;
use super::{Handle, Imports, Trace};
use crate::Result;

/// What the user calls the main graph's inputs, in order, and its outputs.
#[derive(Default)]
pub(crate) struct Interface {
    pub(crate) inputs: Vec<Name>,
    pub(crate) outputs: Vec<(Name, Handle, Type)>,
}

impl Trace {
    pub(super) fn finish(mut self, interface: Interface, owner: Owner) -> Result<(Graph, Imports)> {
        ensure!(!interface.outputs.is_empty(), "a model needs at least one output");
        self.set_outputs(interface.outputs.iter().map(|(_, handle, ty)| (handle, ty.clone())))?;
        let mut graph = self.scopes.swap_remove(0).graph;
        self.tie_checks(&mut graph, owner);
        passes::remove_dead_code(&mut graph);
        self.finish_constant_work(&mut graph);
        super::scan_outputs::introduce(&mut graph);
        super::tied::share_transposes(&mut graph);
        if self.settings.optimizes {
            passes::optimize_traced(&mut graph, self.settings.opset, &mut || self.fresh_name());
        }
        flatten_deepest_types(&mut graph, 0)?;

        let mut names =
            Names { by_number: vec![Name::default(); self.value_count], ..Names::default() };
        let chosen = interface
            .inputs
            .into_iter()
            .chain(interface.outputs.into_iter().map(|(name, ..)| name));
        for (info, name) in graph.inputs.iter().chain(&graph.outputs).zip(chosen) {
            names.taken.insert(name.clone());
            names.by_number[number(&info.name)] = name;
        }
        names.keep_for_weights(&graph, &self.weight_names);
        graph.walk_mut(&mut |graph| names.invent_for(graph));
        graph.rename_values(&mut |name| *name = names.by_number[number(name)].clone());
        Ok((graph, self.imports))
    }

    /// Every output gets a node of its own in its own graph. Runtimes mishandle the other forms.
    pub(super) fn set_outputs<'a>(
        &mut self,
        outputs: impl Iterator<Item = (&'a Handle, Type)>,
    ) -> Result<()> {
        for (handle, ty) in outputs {
            let mut name = self.name_of(handle)?;
            let scope = self.scope();
            let mut interface = scope.graph.inputs.iter().chain(&scope.graph.outputs);
            let is_own = match handle {
                Handle::Graph(value) => value.scope == scope.id,
                Handle::Data(data) => data.as_tensor().is_err(),
            };
            if !is_own || interface.any(|info| info.name == name) {
                let identity = super::node(Op::Identity, Attributes::NONE);
                let copy = self.add_node(
                    identity,
                    &[Some(handle.clone())],
                    [handle.ty().into_owned().into()],
                )?;
                name = self.name_of(&copy[0])?;
            }
            self.scope().graph.outputs.push(ValueInfo::new(name, ty));
        }
        Ok(())
    }
}

/// Protobuf's limit on nesting leaves the deepest graph room for one container, with no shape.
fn flatten_deepest_types(graph: &mut Graph, depth: usize) -> Result<()> {
    if depth < MAX_GRAPH_DEPTH {
        let mut inner = graph.nodes.iter_mut().flat_map(Node::subgraphs_mut);
        return inner.try_for_each(|subgraph| flatten_deepest_types(subgraph, depth + 1));
    }
    for info in graph.inputs.iter_mut().chain(&mut graph.outputs) {
        if let Type::Sequence(item) | Type::Optional(item) = &info.ty {
            ensure!(
                matches!(**item, Type::Tensor(..)),
                "runtimes cannot load {} in a branch or loop that is nested {depth} deep",
                info.ty
            );
            info.ty = info.ty.without_shapes();
        }
    }
    Ok(())
}

fn number(name: &str) -> usize {
    name.parse().expect("a trace names its values by number")
}

/// Counts per operator, so that an edit to a script renames little in its golden file.
#[derive(Default)]
struct Names {
    by_number: Vec<Name>,
    taken: FxHashSet<Name>,
    values: FxHashMap<Name, usize>,
    nodes: FxHashMap<Name, usize>,
}

impl Names {
    /// Suffixes come last, so that none takes the name that another weight asked for.
    fn keep_for_weights(&mut self, graph: &Graph, wanted: &FxHashMap<Name, Name>) {
        let weights = || {
            let numbers = graph.initializers.iter().map(|constant| &constant.name);
            numbers.filter_map(|value| wanted.get_key_value(value))
        };
        for (value, name) in weights() {
            if self.taken.insert(name.clone()) {
                self.by_number[number(value)] = name.clone();
            }
        }
        for (value, name) in weights() {
            self.invent(value, name);
            self.taken.insert(self.by_number[number(value)].clone());
        }
    }

    fn invent_for(&mut self, graph: &mut Graph) {
        graph.inputs.iter().for_each(|input| self.invent(&input.name, "input"));
        graph.initializers.iter().for_each(|constant| self.invent(&constant.name, "const"));
        for node in &mut graph.nodes {
            let stem = smol_str::StrExt::to_ascii_lowercase_smolstr(node.op_type.as_str());
            node.outputs
                .iter()
                .filter(|name| !name.is_empty())
                .for_each(|name| self.invent(name, &stem));
            node.name = match node.as_check() {
                Some(it) => CheckName { number: next(&mut self.nodes, "Check"), ..it }.to_smolstr(),
                None => {
                    let number = next(&mut self.nodes, &node.op_type);
                    format_smolstr!("{}{}_{number}", node.name, node.op_type)
                }
            };
        }
    }

    fn invent(&mut self, value: &str, stem: &str) {
        let slot = &mut self.by_number[number(value)];
        while slot.is_empty() {
            let name = format_smolstr!("{stem}_{}", next(&mut self.values, stem));
            if !self.taken.contains(&name) {
                *slot = name;
            }
        }
    }
}

fn next(counters: &mut FxHashMap<Name, usize>, key: &str) -> usize {
    let counter = counters.entry(key.into()).or_default();
    *counter += 1;
    *counter - 1
}
