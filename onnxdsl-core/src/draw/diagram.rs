//! What a picture shows, whatever its format.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use super::card::{self, Row, Weight};
use super::family::Family;
use super::label::Label;
use crate::infer::{Inferred, infer_model};
use crate::ir::{AttributeValue, Function, Graph, Model, Node, Opsets};
use crate::{Name, Op, Type};

/// One graph. A value of an enclosing graph appears again as an item, so no wire leaves it.
#[derive(Default)]
pub(super) struct Diagram {
    pub(super) title: Label,
    pub(super) items: Vec<DiagramItem>,
    pub(super) wires: Vec<Wire>,
}

pub(super) struct DiagramItem {
    pub(super) kind: Kind,
    pub(super) title: Label,
    pub(super) tooltip: Label,
    pub(super) rows: Vec<Row>,
    pub(super) bodies: Vec<Diagram>,
    /// Whether the order of its inputs says nothing, so that they may enter in any.
    pub(super) commutes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Input,
    Output,
    /// A value of an enclosing graph, or one that nothing defines.
    Outer,
    Node(Family),
}

/// A value, on its way from the item that makes it to all that read it.
pub(super) struct Wire {
    pub(super) from: usize,
    pub(super) label: Label,
    pub(super) tooltip: Label,
    pub(super) ends: Vec<End>,
}

pub(super) struct End {
    pub(super) to: usize,
    /// Orders the wires that enter one item.
    pub(super) position: usize,
    /// Whether it is a subgraph of the node that reads the value.
    pub(super) is_captured: bool,
}

/// The main graph, then each function.
pub(super) fn of_model(model: &Model) -> Vec<Diagram> {
    // A broken model is the one most worth looking at, so it is drawn with the types it declares.
    let inferred = infer_model(model).ok();
    let functions = &model.functions.iter().map(|f| (&f.domain, &f.body.name)).collect();
    let context = Context { functions, opsets: &model.opsets };
    let title = match model.opsets.get("") {
        Some(opset) => format!("{} (opset {opset})", model.graph.name),
        None => model.graph.name.to_string(),
    };
    let main = Builder::new(context, None, inferred.as_ref()).diagram(&title, &model.graph);
    let function = |function: &Function| {
        let title = qualified(&function.domain, &function.body.name, &function.overload);
        Builder::new(Context { opsets: &function.opsets, ..context }, None, None)
            .diagram(&format!("function {title}"), &function.body)
    };
    [main].into_iter().chain(model.functions.iter().map(function)).collect()
}

#[derive(Clone, Copy)]
struct Context<'a> {
    /// By domain and name.
    functions: &'a FxHashSet<(&'a Name, &'a Name)>,
    opsets: &'a Opsets,
}

enum Source {
    /// Its position among the wires.
    Wire(usize),
    Weight(Weight),
}

struct Builder<'a> {
    context: Context<'a>,
    outer: Option<&'a Builder<'a>>,
    inferred: Option<&'a Inferred>,
    declared: FxHashMap<Name, Type>,
    sources: FxHashMap<Name, Source>,
    diagram: Diagram,
}

impl<'a> Builder<'a> {
    fn new(context: Context<'a>, outer: Option<&'a Self>, inferred: Option<&'a Inferred>) -> Self {
        let (declared, sources, diagram) = Default::default();
        Self { context, outer, inferred, declared, sources, diagram }
    }

    fn diagram(mut self, title: &str, graph: &Graph) -> Diagram {
        self.diagram.title = Label::short(title);
        let declared = graph.value_info.iter().chain(&graph.inputs).chain(&graph.outputs);
        let declared = declared.filter(|info| info.ty != Type::Unknown);
        self.declared.extend(declared.map(|info| (info.name.clone(), info.ty.clone())));
        for stored in &graph.initializers {
            self.store(&stored.name, Weight::dense(&stored.name, &stored.array));
        }
        for sparse in &graph.sparse_initializers {
            self.store(&sparse.values.name, Weight::sparse(sparse));
        }
        for input in graph.required_inputs() {
            let item = self.add_terminal(Kind::Input, &input.name);
            self.add_wire(item, &input.name);
        }
        // Nodes need not be in order, so every value has its source before any is read.
        let nodes: Vec<_> =
            graph.nodes.iter().filter_map(|node| Some((self.add_node(node)?, node))).collect();
        for (item, node) in nodes {
            self.connect_node(item, node);
        }
        graph.outputs.iter().for_each(|output| self.add_output(&output.name));
        self.diagram.wires.retain(|wire| !wire.ends.is_empty());
        self.diagram
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |builder| builder.outer)
    }

    fn ty(&self, name: &str) -> Option<&Type> {
        self.outwards().find_map(|builder| {
            let inferred = builder.inferred.map(|inferred| inferred.ty(name));
            inferred.filter(|ty| **ty != Type::Unknown).or(builder.declared.get(name))
        })
    }

    fn weight(&self, name: &str) -> Option<&Weight> {
        match self.outwards().find_map(|builder| builder.sources.get(name))? {
            Source::Weight(weight) => Some(weight),
            Source::Wire(_) => None,
        }
    }

    fn store(&mut self, name: &Name, weight: Weight) {
        self.sources.insert(name.clone(), Source::Weight(weight));
    }

    fn add_item(&mut self, kind: Kind, title: &str, tooltip: &str) -> usize {
        let (title, tooltip) = (Label::short(title), Label::long(tooltip));
        let item =
            DiagramItem { kind, title, tooltip, rows: vec![], bodies: vec![], commutes: false };
        self.diagram.items.push(item);
        self.diagram.items.len() - 1
    }

    fn add_terminal(&mut self, kind: Kind, name: &str) -> usize {
        self.add_item(kind, name, &self.described(name))
    }

    fn described(&self, name: &str) -> String {
        self.ty(name).map_or_else(|| name.into(), |ty| format!("{name}: {ty}"))
    }

    fn add_wire(&mut self, from: usize, name: &Name) -> usize {
        let label = self.ty(name).map(Label::short).unwrap_or_default();
        let (tooltip, wire) = (Label::long(self.described(name)), self.diagram.wires.len());
        self.diagram.wires.push(Wire { from, label, tooltip, ends: Vec::new() });
        self.sources.insert(name.clone(), Source::Wire(wire));
        wire
    }

    /// `None` for a constant, which becomes a weight.
    fn add_node(&mut self, node: &Node) -> Option<usize> {
        if let (Some(array), [name]) = (node.constant_value(), &*node.outputs) {
            self.store(name, Weight::dense(&Name::default(), &array));
            return None;
        }
        let is_call = self.context.functions.contains(&(&node.domain, &node.op_type));
        let family = node.op().map_or(Family::Other, Family::of);
        let kind = Kind::Node(if is_call { Family::Call } else { family });
        let title = qualified(&node.domain, &node.op_type, &node.overload);
        let item =
            self.add_item(kind, &title, if node.name.is_empty() { &title } else { &node.name });
        for name in node.outputs.iter().filter(|name| !name.is_empty()) {
            self.add_wire(item, name);
        }
        Some(item)
    }

    fn connect_node(&mut self, to: usize, node: &Node) {
        let (mut weights, opset) = (Vec::new(), self.context.opsets.get(&node.domain));
        for (position, name) in node.inputs.iter().enumerate().filter(|(_, name)| !name.is_empty())
        {
            match self.weight(name) {
                Some(weight) => weights.push(weight.row(node, position, opset)),
                None => drop(self.connect(name, End { to, position, is_captured: false })),
            }
        }
        let mut seen: FxHashSet<_> = node.inputs.iter().collect();
        let captured = node.subgraphs().flat_map(Graph::captures).filter(|name| seen.insert(name));
        for (position, name) in (node.inputs.len()..).zip(captured) {
            if !name.is_empty() && self.weight(name).is_none() {
                let wire = self.connect(name, End { to, position, is_captured: true });
                // The name is what leads the eye to the value inside.
                if matches!(self.diagram.items[self.diagram.wires[wire].from].kind, Kind::Node(_)) {
                    self.diagram.wires[wire].label = Label::short(self.described(name));
                }
            }
        }
        let bodies = self.bodies(node);
        let item = &mut self.diagram.items[to];
        (item.rows, item.bodies) = (card::rows(node, weights), bodies);
        item.commutes = node.op().is_some_and(commutes);
    }

    fn connect(&mut self, name: &Name, end: End) -> usize {
        let wire = match self.sources.get(name) {
            Some(&Source::Wire(wire)) => wire,
            _ => {
                let item = self.add_terminal(Kind::Outer, name);
                self.add_wire(item, name)
            }
        };
        self.diagram.wires[wire].ends.push(end);
        wire
    }

    fn add_output(&mut self, name: &Name) {
        if let Some(weight) = self.weight(name) {
            let row = Row { key: Label::short(&weight.name), value: weight.content.clone() };
            let item = self.add_item(Kind::Node(Family::Other), "Constant", name);
            self.diagram.items[item].rows.push(row);
            self.add_wire(item, name);
        }
        let to = self.add_terminal(Kind::Output, name);
        self.connect(name, End { to, position: 0, is_captured: false });
    }

    fn bodies(&self, node: &Node) -> Vec<Diagram> {
        let mut bodies = Vec::new();
        for attribute in node.attributes.iter() {
            let graphs = match &attribute.value {
                AttributeValue::Graph(graph) => std::slice::from_ref(&**graph),
                AttributeValue::Graphs(graphs) => graphs,
                _ => continue,
            };
            let inferred = self.inferred.and_then(|all| all.subgraph(node, &attribute.name));
            let body = |graph| {
                Builder::new(self.context, Some(self), inferred).diagram(&attribute.name, graph)
            };
            // Python sorts attributes by name, which puts `else` before `then`.
            let at = if attribute.name == "then_branch" { 0 } else { bodies.len() };
            bodies.splice(at..at, graphs.iter().map(body));
        }
        bodies
    }
}

fn commutes(op: Op) -> bool {
    use Op::{Add, And, Equal, Max, Mean, Min, Mul, Or, Sum, Xor};
    matches!(op, Add | And | Equal | Max | Mean | Min | Mul | Or | Sum | Xor)
}

fn qualified(domain: &str, name: &str, overload: &str) -> String {
    let mark = |part: &str, mark| if part.is_empty() { "" } else { mark };
    format!("{domain}{}{name}{}{overload}", mark(domain, "."), mark(overload, ":"))
}
