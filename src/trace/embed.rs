//! Copies the nodes of another model into the trace.

use onnxdsl_core::infer::{self, Inferred};
use onnxdsl_core::ir::{
    AttributeValue, Attributes, CheckName, Graph, Model, Node, Opsets, ValueInfo,
};
use onnxdsl_core::{Dim, Name, Op, Type, attributes, ensure, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::{ToSmolStr, format_smolstr};

use super::{DeclaredSizes, Handle, Trace, current_line, unless_first_trip, with};
use crate::Result;

/// `model` is [normalized](infer::normalized), and `arguments` are its required inputs.
pub(crate) fn embed(model: &Model, arguments: &[Handle]) -> Result<Vec<Handle>> {
    let mut graph = model.graph.clone();
    graph.inputs = model.graph.required_inputs().cloned().collect();
    check_arguments(&graph, arguments)?;
    forget_size_names(&mut graph);
    graph.walk_mut(&mut |graph| {
        graph
            .value_info
            .iter_mut()
            .chain(&mut graph.outputs)
            .for_each(|info| info.ty = info.ty.without_shapes());
    });
    graph
        .inputs
        .iter_mut()
        .zip(arguments)
        .for_each(|(input, argument)| input.ty = argument.ty().into_owned());
    let inferred = infer::Scope::new(&graph, None).infer_graph(&graph);
    if let Some(mistake) = inferred.broken_nodes.first() {
        unless_first_trip(error!("these arguments do not suit the model: {}", mistake.message()))?;
    }
    // A declared size may be stale, so only the rank is believed, where inference finds none.
    let types = model.graph.outputs.iter().map(|output| {
        let proven = inferred.ty(&output.name);
        let declared = output.ty.map_shapes(&mut |shape| shape.map(|_| Dim::Unknown));
        proven.unify(&declared).unwrap_or_else(|_| proven.clone())
    });
    with(|trace| trace.adopt(graph, &model.opsets, arguments, &inferred, types.collect()))
}

fn check_arguments(graph: &Graph, arguments: &[Handle]) -> Result<()> {
    let mut sizes = DeclaredSizes::of(format_smolstr!("the model `{}`", graph.name));
    for (input, argument) in graph.inputs.iter().zip(arguments) {
        let (expected, found) = (&input.ty, argument.ty());
        let is_same_kind = expected.without_shapes().unify(&found).is_ok();
        ensure!(is_same_kind, "input `{}`: expected {expected}, found {found}", input.name);
        sizes.check(&input.name, expected.shape(), argument)?;
    }
    Ok(())
}

/// Size names are global to a model, so those of a part from elsewhere would clash.
pub(super) fn forget_size_names(graph: &mut Graph) {
    let unnamed = |size: &Dim| size.fixed().map_or(Dim::Unknown, Dim::Fixed);
    graph.walk_mut(&mut |graph| {
        for info in graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info) {
            info.ty = info.ty.map_shapes(&mut |shape| shape.map(unnamed));
        }
    });
}

impl Trace {
    fn adopt(
        &mut self,
        mut graph: Graph,
        opsets: &Opsets,
        arguments: &[Handle],
        inferred: &Inferred,
        types: Vec<Type>,
    ) -> Result<Vec<Handle>> {
        let mut outermost = FxHashMap::default();
        for (input, argument) in std::mem::take(&mut graph.inputs).into_iter().zip(arguments) {
            outermost.insert(input.name, self.name_of(argument)?);
        }
        let results =
            graph.nodes.iter().flat_map(|node| &node.outputs).filter(|name| !name.is_empty());
        graph.value_info =
            results.map(|name| ValueInfo::new(name.clone(), inferred.ty(name).clone())).collect();
        let prefix = format_smolstr!("{}{}/", self.call_path(), graph.name);
        Adoption { trace: self, opsets, prefix, names: vec![outermost] }.graph(&mut graph)?;
        self.scope().graph.nodes.append(&mut graph.nodes);
        self.scope().graph.value_info.append(&mut graph.value_info);
        Ok(graph
            .outputs
            .into_iter()
            .zip(types)
            .map(|(output, ty)| self.handle(output.name, ty.into()))
            .collect())
    }
}

/// Gives the values of a graph the trace's numbers, and its weights to the trace's constants.
struct Adoption<'a> {
    trace: &'a mut Trace,
    opsets: &'a Opsets,
    prefix: Name,
    /// For each graph that is open, outermost first, the new name of each value.
    names: Vec<FxHashMap<Name, Name>>,
}

impl Adoption<'_> {
    fn graph(&mut self, graph: &mut Graph) -> Result<()> {
        // The first two sets of names are those of the arguments and of the model's main graph.
        self.trace.check_depth(self.trace.scopes.len() + self.names.len() - 2)?;
        self.names.push(FxHashMap::default());
        for stored in std::mem::take(&mut graph.initializers) {
            let constant = self.trace.constant(&stored.array.named(stored.name.clone()));
            self.define(stored.name, constant);
        }
        graph.inputs.iter_mut().for_each(|input| self.renumber(&mut input.name));
        let sparse = std::mem::take(&mut graph.sparse_initializers).into_iter().map(|sparse| {
            let name = sparse.values.name.clone();
            Node::new(
                Op::Constant,
                [""; 0],
                [name],
                attributes![sparse_value = AttributeValue::SparseTensor(sparse.into())],
            )
        });
        for mut node in sparse.chain(std::mem::take(&mut graph.nodes)) {
            match (node.op(), node.attributes.get("value"), &node.outputs[..]) {
                (Some(Op::Constant), Some(AttributeValue::Tensor(stored)), [name]) => {
                    let constant = self.trace.constant(&stored.array);
                    self.define(name.clone(), constant);
                }
                _ => {
                    self.node(&mut node)?;
                    graph.nodes.push(node);
                }
            }
        }
        let mut own: FxHashSet<Name> =
            graph.nodes.iter().flat_map(|node| node.outputs.clone()).collect();
        graph
            .value_info
            .retain_mut(|info| self.translate(&mut info.name).is_ok() && own.contains(&info.name));
        for output in &mut graph.outputs {
            self.translate(&mut output.name)?;
            if !own.remove(&output.name) {
                let original = std::mem::replace(&mut output.name, self.trace.fresh_name());
                let copy =
                    Node::new(Op::Identity, [original], [output.name.clone()], Attributes::NONE);
                graph.nodes.push(Node {
                    name: self.prefix.clone(),
                    origin: current_line(),
                    ..copy
                });
            }
        }
        self.names.pop();
        Ok(())
    }

    fn node(&mut self, node: &mut Node) -> Result<()> {
        let version = self
            .opsets
            .get(&node.domain)
            .ok_or_else(|| error!("the model does not import `{}`", node.domain))?;
        match node.op() {
            Some(op) => self.trace.imports.require_operator(op, version)?,
            None if node.domain.is_empty() => {}
            None => self.trace.imports.require(&node.domain, version..=version)?,
        }
        node.inputs
            .iter_mut()
            .filter(|name| !name.is_empty())
            .try_for_each(|name| self.translate(name))?;
        node.subgraphs_mut().try_for_each(|subgraph| self.graph(subgraph))?;
        node.outputs
            .iter_mut()
            .filter(|name| !name.is_empty())
            .for_each(|name| self.renumber(name));
        let check = node.as_check().map(|check| CheckName { path: &self.prefix, ..check });
        node.name = check.map_or_else(|| self.prefix.clone(), |check| check.to_smolstr());
        node.origin = current_line();
        Ok(())
    }

    fn define(&mut self, old: Name, new: Name) {
        self.names.last_mut().expect("a graph is open").insert(old, new);
    }

    fn renumber(&mut self, name: &mut Name) {
        let old = std::mem::replace(name, self.trace.fresh_name());
        self.define(old, name.clone());
    }

    fn translate(&self, name: &mut Name) -> Result<()> {
        let new = self.names.iter().rev().find_map(|names| names.get(name));
        *name = new
            .ok_or_else(|| error!("the model reads `{name}`, which nothing in it makes"))?
            .clone();
        Ok(())
    }
}
