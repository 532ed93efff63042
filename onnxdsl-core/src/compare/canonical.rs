//! Rewrites a model so that equivalent ones print the same.
//!
//! The result is only for printing: a constant's name is its value, and nothing defines it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::order::sort_nodes;
use crate::ir::{
    Attribute, AttributeValue, Function, Graph, Initializer, Model, Node, Notes, Opsets,
};
use crate::schema::{Arity, Parameter};
use crate::{Arrange, Array, Name, Op, Type, text};

pub(super) struct Canonical {
    pub(super) model: Model,
    constants: FxHashMap<Name, Array>,
}

impl Canonical {
    pub(super) fn of(model: &Model) -> Self {
        let mut graph = Graph { name: "main".into(), ..model.graph.clone() };
        if (1..4).contains(&model.ir_version) {
            // These versions list every initializer as an input.
            graph.inputs = graph.required_inputs().cloned().collect();
        }
        let interface = graph.inputs.iter().chain(&graph.outputs).map(|info| info.name.clone());
        let mut rewriter = Rewriter { interface: interface.collect(), ..Rewriter::default() };
        let opsets = rewriter.rewrite(&mut graph, &model.opsets);

        rewriter.interface.clear();
        let mut functions = model.functions.clone();
        functions.iter_mut().for_each(|function| rewriter.rewrite_function(function));
        functions.arrange_by_key(|f| (f.domain.clone(), f.body.name.clone(), f.overload.clone()));
        let model = Model { opsets, graph, functions, ..Model::default() };
        Self { model, constants: rewriter.constants }
    }

    /// The large constants that `other` lacks, in the order of their first use.
    pub(super) fn weights_missing_from(&self, other: &Self) -> Vec<(&Name, &Array)> {
        let bodies = self.model.functions.iter().map(|function| &function.body);
        let mut seen = FxHashSet::default();
        (std::iter::once(&self.model.graph).chain(bodies).flat_map(Graph::captures))
            .filter(|&name| !other.constants.contains_key(name) && seen.insert(name))
            .filter_map(|name| self.constants.get_key_value(name))
            .filter(|(_, array)| !text::fits_in_summary(array))
            .collect()
    }
}

#[derive(Default)]
struct Rewriter {
    /// The names that count, and so stay.
    interface: FxHashSet<Name>,
    opsets: Opsets,
    /// The new name of each value in each enclosing graph.
    scopes: Vec<FxHashMap<Name, Name>>,
    constants: FxHashMap<Name, Array>,
    counters: FxHashMap<String, usize>,
}

impl Rewriter {
    fn rewrite_function(&mut self, function: &mut Function) {
        function.attribute_names.arrange();
        tidy_attributes(&mut function.attribute_defaults);
        forget_interface_types(&mut function.body);
        function.opsets = self.rewrite(&mut function.body, &function.opsets);
    }

    fn rewrite(&mut self, graph: &mut Graph, opsets: &Opsets) -> Opsets {
        let imports = opsets.0.iter().map(|(domain, version)| (plain_domain(domain), *version));
        self.opsets = Opsets(imports.collect());
        self.opsets.0.arrange();
        self.opsets.0.dedup();
        self.simplify(graph);
        self.name_by_position(graph);
        std::mem::take(&mut self.opsets)
    }

    /// Gives each value a name of its own, puts constants in place, and sorts the nodes.
    fn simplify(&mut self, graph: &mut Graph) {
        graph.notes = Notes::default();
        graph.value_info.clear();
        self.open_scope(graph);
        self.absorb_constants(graph);
        let stored = graph.initializers.iter_mut();
        let stored = stored.chain(graph.sparse_initializers.iter_mut().map(|s| &mut s.values));
        let declared = graph.inputs.iter_mut().chain(&mut graph.outputs).map(|info| &mut info.name);
        stored.map(|tensor| &mut tensor.name).chain(declared).for_each(|name| self.resolve(name));
        for node in &mut graph.nodes {
            self.tidy_node(node);
            node.inputs.iter_mut().chain(&mut node.outputs).for_each(|name| self.resolve(name));
            for subgraph in node.subgraphs_mut() {
                subgraph.name = "graph".into();
                forget_interface_types(subgraph);
                self.simplify(subgraph);
            }
        }
        self.scopes.pop();
        sort_nodes(graph);
    }

    fn open_scope(&mut self, graph: &Graph) {
        let mut scope = FxHashMap::default();
        for name in graph.defined_names() {
            let stays = self.scopes.is_empty() && self.interface.contains(name);
            scope.insert(name.clone(), if stays { name.clone() } else { self.numbered("%") });
        }
        self.scopes.push(scope);
    }

    fn resolve(&self, name: &mut Name) {
        if let Some(new) = self.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            *name = new.clone();
        }
    }

    /// Replaces constants by their summaries. Those in the interface become initializers.
    fn absorb_constants(&mut self, graph: &mut Graph) {
        let inputs: FxHashSet<_> = graph.inputs.iter().map(|input| &input.name).collect();
        let mut kept = Vec::new();
        for tensor in graph.initializers.drain(..) {
            let is_default = inputs.contains(&tensor.name);
            kept.extend(if is_default { Some(tensor) } else { self.absorb(tensor) });
        }
        graph.nodes.retain(|node| {
            let (Some(array), [name]) = (self.constant_made_by(node), &*node.outputs) else {
                return true;
            };
            kept.extend(self.absorb(Initializer::new(name.clone(), array)));
            false
        });
        graph.initializers = kept;
    }

    /// Gives the tensor back if its name counts.
    fn absorb(&mut self, tensor: Initializer) -> Option<Initializer> {
        if self.scopes.len() == 1 && self.interface.contains(&tensor.name) {
            return Some(tensor);
        }
        let summary = self.outside_interface(text::summary(&tensor.array));
        if !tensor.name.is_empty() {
            self.scopes.last_mut()?.insert(tensor.name, summary.clone());
            self.constants.insert(summary, tensor.array);
        }
        None
    }

    fn constant_made_by(&self, node: &Node) -> Option<Array> {
        match (Op::find(&plain_domain(&node.domain), &node.op_type)?, &*node.inputs) {
            (Op::Constant, []) => node.constant_value(),
            // An initializer needs this to be the output of a subgraph.
            (Op::Identity, [input]) => {
                let mut input = input.clone();
                self.resolve(&mut input);
                self.constants.get(&input).cloned()
            }
            _ => None,
        }
    }

    fn tidy_node(&self, node: &mut Node) {
        node.name = Name::default();
        node.domain = plain_domain(&node.domain);
        tidy_attributes(&mut node.attributes);
        let Some(schema) = node.op().and_then(|op| op.at(self.opsets.get(&node.domain)?)) else {
            return;
        };
        node.attributes.0.retain(|attribute| !attribute.is_default_of(schema));
        for (ports, parameters) in
            [(&mut node.inputs, schema.inputs), (&mut node.outputs, schema.outputs)]
        {
            let is_optional = |parameter: &Parameter| parameter.arity == Arity::Optional;
            while ports.last().is_some_and(|name| name.is_empty())
                && parameters.get(ports.len() - 1).is_some_and(is_optional)
            {
                ports.pop();
            }
        }
    }

    /// Numbers values per operator, so that one new node changes few other lines.
    fn name_by_position(&mut self, graph: &mut Graph) {
        self.counters.clear();
        let mut names = FxHashMap::default();
        graph.walk(&mut |graph| {
            let mut name = |old: &Name, stem: &str| {
                if !(old.is_empty() || self.interface.contains(old) || names.contains_key(old)) {
                    names.insert(old.clone(), self.numbered(stem));
                }
            };
            graph.inputs.iter().for_each(|input| name(&input.name, "input"));
            let sparse: FxHashSet<_> = graph.initializer_names().collect();
            for node in &graph.nodes {
                node.reads().filter(|read| sparse.contains(read)).for_each(|r| name(r, "sparse"));
                let stem = node.op_type.to_lowercase();
                node.outputs.iter().for_each(|output| name(output, &stem));
            }
            graph.initializer_names().for_each(|unread| name(unread, "sparse"));
        });
        graph.rename_values(&mut |name| {
            if let Some(new) = names.get(name) {
                *name = new.clone();
            }
        });
        graph.walk_mut(&mut |graph| {
            graph.initializers.arrange_by(|a, b| a.name.cmp(&b.name));
            graph.sparse_initializers.arrange_by(|a, b| a.values.name.cmp(&b.values.name));
        });
    }

    fn numbered(&mut self, stem: &str) -> Name {
        let counter = self.counters.entry(stem.into()).or_default();
        *counter += 1;
        let name = format!("{stem}_{counter}");
        self.outside_interface(name)
    }

    fn outside_interface(&self, mut name: String) -> Name {
        while self.interface.contains(name.as_str()) {
            name.push('_');
        }
        name.into()
    }
}

/// The main domain has two spellings.
fn plain_domain(domain: &Name) -> Name {
    if domain == "ai.onnx" { Name::default() } else { domain.clone() }
}

fn forget_interface_types(graph: &mut Graph) {
    graph.inputs.iter_mut().chain(&mut graph.outputs).for_each(|info| info.ty = Type::Unknown);
}

fn tidy_attributes(attributes: &mut [Attribute]) {
    attributes.arrange_by(|a, b| a.name.cmp(&b.name));
    for attribute in attributes {
        let forget_name = |tensor: &mut Initializer| tensor.name = Name::default();
        match &mut attribute.value {
            AttributeValue::Tensor(tensor) => forget_name(tensor),
            AttributeValue::Tensors(all) => all.iter_mut().for_each(forget_name),
            AttributeValue::SparseTensor(sparse) => forget_name(&mut sparse.values),
            AttributeValue::SparseTensors(all) => {
                all.iter_mut().for_each(|sparse| forget_name(&mut sparse.values));
            }
            _ => {}
        }
    }
}
