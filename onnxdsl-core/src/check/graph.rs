//! Checks that each value is made once, before it is read, and has the type declared for it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::problem::Report;
use super::repeated;
use crate::ir::{DepthFirst, Function, FunctionIndex, Graph, MAX_GRAPH_DEPTH, Model, Node};
use crate::{Name, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Main,
    Function,
    Subgraph,
}

/// Walks the main graph or one function, with the graphs inside it.
pub(super) struct GraphChecker<'a> {
    pub(super) model: &'a Model,
    pub(super) functions: &'a FunctionIndex<'a>,
    /// The function whose body this is.
    pub(super) function: Option<&'a Function>,
    pub(super) report: &'a mut Report,
    /// Outermost first.
    scopes: Vec<Scope<'a>>,
}

struct Scope<'a> {
    /// The values that exist so far.
    values: FxHashMap<&'a Name, Type>,
    makers: FxHashMap<&'a Name, usize>,
    declared: FxHashMap<&'a Name, Vec<&'a Type>>,
}

impl<'a> GraphChecker<'a> {
    pub(super) fn new(
        model: &'a Model,
        functions: &'a FunctionIndex<'a>,
        function: Option<&'a Function>,
        report: &'a mut Report,
    ) -> Self {
        Self { model, functions, function, report, scopes: Vec::new() }
    }

    /// Gives the types of the outputs.
    pub(super) fn graph(&mut self, graph: &'a Graph, role: Role) -> Vec<Type> {
        if self.scopes.len() > MAX_GRAPH_DEPTH {
            self.report.error(format!("subgraphs nest more than {MAX_GRAPH_DEPTH} deep"));
            return vec![Type::Unknown; graph.outputs.len()];
        }
        if graph.name.is_empty() {
            self.report.error("the graph has no name");
        }
        if role == Role::Main {
            self.interface(graph);
        }
        for name in repeated(graph.nodes.iter().map(|node| node.name.as_str())) {
            self.report.error(format!("two nodes are named `{name}`"));
        }
        if let Some((_, position)) = DepthFirst::new(&graph.sources()).finish().cycle {
            self.report.enter_node(&graph.nodes[position]);
            self.report.error("it depends on its own output, through a cycle");
            self.report.leave();
        }
        self.open_scope(graph);
        graph.nodes.iter().for_each(|node| self.step(node));
        let types = self.outputs(graph, role);
        self.scopes.pop();
        types
    }

    fn interface(&mut self, graph: &Graph) {
        for (what, values) in [("input", &graph.inputs), ("output", &graph.outputs)] {
            for value in values {
                let name = &value.name;
                match &value.ty {
                    Type::Unknown => self.report.error(format!("{what} `{name}` has no type")),
                    Type::Tensor(_, shape) | Type::SparseTensor(_, shape)
                        if shape.rank().is_none() =>
                    {
                        let message = "has an unknown rank, which ONNX's checker refuses";
                        self.report.warn(format!("{what} `{name}` {message}"));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Defines the inputs and initializers, which may hide values of enclosing graphs.
    fn open_scope(&mut self, graph: &'a Graph) {
        let inputs = || graph.inputs.iter().map(|input| &input.name);
        if inputs().chain(graph.initializer_names()).any(|name| name.is_empty()) {
            self.report.error("an input or initializer has no name");
        }
        for name in repeated(inputs().map(Name::as_str)) {
            self.report.error(format!("two inputs are named `{name}`"));
        }
        for name in repeated(graph.initializer_names().map(Name::as_str)) {
            self.report.error(format!("two initializers are named `{name}`"));
        }
        if self.model.lists_weights_as_inputs() {
            let inputs: FxHashSet<_> = inputs().collect();
            for name in graph.initializer_names().filter(|name| !inputs.contains(name)) {
                self.report.error(format!("before IR version 4, `{name}` must be an input too"));
            }
        }

        let mut declared = FxHashMap::<_, Vec<_>>::default();
        for info in graph.inputs.iter().chain(&graph.value_info).chain(&graph.outputs) {
            declared.entry(&info.name).or_default().push(&info.ty);
        }
        self.scopes.push(Scope { values: FxHashMap::default(), makers: graph.makers(), declared });
        inputs().for_each(|name| self.define(name, Type::Unknown));
        for tensor in &graph.initializers {
            self.define(&tensor.name, tensor.array.ty());
        }
        for sparse in &graph.sparse_initializers {
            // Runtimes read it as a dense tensor, unless it is declared to be sparse.
            self.define(&sparse.values.name, Type::Unknown);
        }
    }

    fn step(&mut self, node: &'a Node) {
        self.report.enter_node(node);
        let inputs: Vec<_> =
            node.inputs.iter().map(|name| (!name.is_empty()).then(|| self.read(name))).collect();
        let types = self.node(node, &inputs).into_iter().chain(std::iter::repeat(Type::Unknown));
        for (name, ty) in node.outputs.iter().zip(types).filter(|(name, _)| !name.is_empty()) {
            let enclosing = &self.scopes[..self.scopes.len() - 1];
            if self.find(name).is_some() {
                self.report.error(format!("`{name}` already has a value"));
            } else if enclosing.iter().any(|scope| scope.makers.contains_key(name)) {
                let message = "is made again by an enclosing graph, which onnxruntime may refuse";
                self.report.warn(format!("`{name}` {message}"));
            }
            self.define(name, ty);
        }
        self.report.leave();
    }

    fn find(&self, name: &Name) -> Option<&Type> {
        self.scopes.iter().rev().find_map(|scope| scope.values.get(name))
    }

    fn read(&mut self, name: &Name) -> Type {
        if let Some(ty) = self.find(name) {
            return ty.clone();
        }
        if self.scopes.iter().any(|scope| scope.makers.contains_key(name)) {
            self.report.error(format!("`{name}` is read before it is made"));
        } else {
            self.report.error(format!("`{name}` is not defined"));
        }
        Type::Unknown
    }

    fn define(&mut self, name: &'a Name, mut ty: Type) {
        let scope = self.scopes.last_mut().expect("a graph is open");
        for declared in scope.declared.get(name).into_iter().flatten() {
            match ty.unify(declared) {
                Ok(both) => ty = both,
                Err(_) => {
                    self.report.error(format!("`{name}` is {ty}, but is declared {declared}"))
                }
            }
        }
        scope.values.insert(name, ty);
    }

    fn outputs(&mut self, graph: &Graph, role: Role) -> Vec<Type> {
        for name in repeated(graph.outputs.iter().map(|output| output.name.as_str())) {
            let message = format!("`{name}` is an output twice");
            match role {
                Role::Main => {}
                Role::Function => self.report.error(message),
                Role::Subgraph => self.report.warn(message + ", which onnxruntime gets wrong"),
            }
        }
        let inputs: FxHashSet<_> = graph.inputs.iter().map(|input| &input.name).collect();
        let mut types = Vec::new();
        for name in graph.outputs.iter().map(|output| &output.name) {
            let own = self.scopes.last().and_then(|scope| scope.values.get(name));
            let fault = match own {
                None if self.find(name).is_some() => Some("belongs to an enclosing graph"),
                None => Some("is not defined"),
                Some(_) => None,
            };
            types.push(own.cloned().unwrap_or_default());
            if let Some(fault) = fault {
                self.report.error(format!("output `{name}` {fault}"));
            } else if role == Role::Function && inputs.contains(name) {
                self.report.warn(format!("output `{name}` is an input, which onnxruntime refuses"));
            }
        }
        types
    }
}
