//! What a picture shows, whatever its format.

use rustc_hash::{FxHashMap, FxHashSet};

use super::card::{self, Row, WeightCard};
use super::family::Family;
use super::label::Label;
use crate::graph::{BlockId, NodeId, ROOT, ValueId, Weight, WorkGraph, WorkModel};
use crate::ir::{Function, FunctionIndex, Model};
use crate::{Arrange, Name, Op, Type, passes};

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
    let (mut normal, _) = WorkModel::import_anyway(model.clone());
    let graph = &normal.graph.clone();
    let typed = passes::normalize(&mut normal).map_or(graph, |()| {
        normal.graph.infer();
        &normal.graph
    });
    let title = match model.opsets.get("") {
        Some(opset) => format!("{} (opset {opset})", model.graph.name),
        None => model.graph.name.to_string(),
    };
    let functions = &FunctionIndex::new(&model.functions);
    let main = Subject::new(graph, typed, functions).diagram(&title, ROOT);
    let function = |function: &Function| {
        let title = qualified(&function.domain, &function.body.name, &function.overload);
        let (body, _) = &WorkGraph::import_anyway(&function.body, &function.opsets);
        Subject::new(body, body, functions).diagram(&format!("function {title}"), ROOT)
    };
    [main].into_iter().chain(model.functions.iter().map(function)).collect()
}

/// The main graph or a function, with the graphs inside it.
struct Subject<'a> {
    graph: &'a WorkGraph,
    /// It has the same values, and more facts about them.
    typed: &'a WorkGraph,
    functions: &'a FunctionIndex<'a>,
    /// The stored values and the results of Constant nodes.
    weights: FxHashMap<ValueId, WeightCard>,
}

impl<'a> Subject<'a> {
    fn new(graph: &'a WorkGraph, typed: &'a WorkGraph, functions: &'a FunctionIndex<'a>) -> Self {
        let stored = graph.all_stored().into_iter();
        let stored = stored.filter_map(|value| match graph[value].weight()? {
            Weight::Dense(dense) => {
                Some((value, WeightCard::dense(graph[value].name(), &dense.array)))
            }
            Weight::Sparse(sparse) => Some((value, WeightCard::sparse(sparse))),
        });
        let constants = graph.nodes_within(ROOT).into_iter().filter_map(|node| {
            let &[value] = graph[node].results() else { return None };
            let array = graph.operation(node)?.constant_value()?;
            Some((value, WeightCard::dense(&Name::default(), &array)))
        });
        Self { graph, typed, functions, weights: stored.chain(constants).collect() }
    }

    fn diagram(&self, title: &str, block: BlockId) -> Diagram {
        let diagram = Diagram { title: Label::short(title), ..Diagram::default() };
        let mut sheet = Sheet { subject: self, wires: FxHashMap::default(), diagram };
        for input in self.graph.required_parameters(block) {
            let item = sheet.add_terminal(Kind::Input, input);
            sheet.add_wire(item, input);
        }
        let is_weight = |node: NodeId| {
            self.graph[node].results().iter().any(|it| self.weights.contains_key(it))
        };
        let nodes = self.graph.nodes(block).filter(|&node| !is_weight(node));
        // In a cycle, a value is read before it is made.
        let items: Vec<_> = nodes.map(|node| (sheet.add_node(node), node)).collect();
        items.into_iter().for_each(|(item, node)| sheet.connect_node(item, node));
        self.graph[block].output_values().for_each(|output| sheet.add_output(output));
        sheet.diagram.wires.retain(|wire| !wire.ends.is_empty());
        sheet.diagram
    }

    fn bodies(&self, node: NodeId) -> Vec<Diagram> {
        let mut bodies: Vec<_> = self.graph.subgraphs(node).collect();
        // Python sorts attributes by name, which puts `else` before `then`.
        bodies.arrange_by_key(|(attribute, _)| *attribute != "then_branch");
        bodies.into_iter().map(|(attribute, block)| self.diagram(attribute, block)).collect()
    }

    fn ty(&self, value: ValueId) -> Option<&Type> {
        Some(&self.typed[value].fact.ty).filter(|ty| **ty != Type::Unknown)
    }

    fn described(&self, value: ValueId) -> String {
        let name = self.graph[value].name();
        self.ty(value).map_or_else(|| name.to_string(), |ty| format!("{name}: {ty}"))
    }
}

/// The diagram of one block, while it is filled in.
struct Sheet<'a> {
    subject: &'a Subject<'a>,
    /// Each value's position among the wires.
    wires: FxHashMap<ValueId, usize>,
    diagram: Diagram,
}

impl Sheet<'_> {
    fn add_item(&mut self, kind: Kind, title: &str, tooltip: &str) -> usize {
        let (title, tooltip) = (Label::short(title), Label::long(tooltip));
        let item =
            DiagramItem { kind, title, tooltip, rows: vec![], bodies: vec![], commutes: false };
        self.diagram.items.push(item);
        self.diagram.items.len() - 1
    }

    fn add_terminal(&mut self, kind: Kind, value: ValueId) -> usize {
        self.add_item(kind, self.subject.graph[value].name(), &self.subject.described(value))
    }

    fn add_wire(&mut self, from: usize, value: ValueId) -> usize {
        let label = self.subject.ty(value).map(Label::short).unwrap_or_default();
        let (tooltip, wire) =
            (Label::long(self.subject.described(value)), self.diagram.wires.len());
        self.diagram.wires.push(Wire { from, label, tooltip, ends: Vec::new() });
        self.wires.insert(value, wire);
        wire
    }

    fn add_node(&mut self, node: NodeId) -> usize {
        let Subject { graph, functions, .. } = self.subject;
        let node = &graph[node];
        let family = match functions.position(node.callee()) {
            Some(_) => Family::Call,
            None => node.op.map_or(Family::Other, Family::of),
        };
        let title = qualified(&node.domain, &node.op_type, &node.overload);
        let tooltip = if node.name.is_empty() { &*title } else { &node.name };
        let item = self.add_item(Kind::Node(family), &title, tooltip);
        for &result in node.results().iter().filter(|&&result| !graph[result].is_omitted()) {
            self.add_wire(item, result);
        }
        item
    }

    fn connect_node(&mut self, to: usize, node: NodeId) {
        let (subject, graph) = (self.subject, self.subject.graph);
        let (inputs, mut weights) = (graph[node].inputs(), Vec::new());
        let mut seen: FxHashSet<_> = inputs.iter().copied().collect();
        let captured =
            graph.reads(node).into_iter().skip(inputs.len()).filter(|&it| seen.insert(it));
        for (position, value) in inputs.iter().copied().chain(captured).enumerate() {
            let (Some(value), is_captured) = (value, position >= inputs.len()) else { continue };
            if let Some(weight) = subject.weights.get(&value) {
                weights.extend((!is_captured).then(|| weight.row(&graph[node], position)));
                continue;
            }
            let wire = self.connect(value, End { to, position, is_captured });
            let Diagram { items, wires, .. } = &mut self.diagram;
            // The name is what leads the eye to the value inside.
            if is_captured && matches!(items[wires[wire].from].kind, Kind::Node(_)) {
                wires[wire].label = Label::short(subject.described(value));
            }
        }
        let item = &mut self.diagram.items[to];
        (item.rows, item.bodies) = (card::rows(&graph[node], weights), subject.bodies(node));
        item.commutes = graph[node].op.is_some_and(commutes);
    }

    fn connect(&mut self, value: ValueId, end: End) -> usize {
        let wire = self.wires.get(&value).copied().unwrap_or_else(|| {
            let item = self.add_terminal(Kind::Outer, value);
            self.add_wire(item, value)
        });
        self.diagram.wires[wire].ends.push(end);
        wire
    }

    fn add_output(&mut self, value: ValueId) {
        if let Some(weight) =
            self.subject.weights.get(&value).filter(|_| !self.wires.contains_key(&value))
        {
            let row = Row { key: Label::short(&weight.name), value: weight.content.clone() };
            let name = self.subject.graph[value].name();
            let item = self.add_item(Kind::Node(Family::Other), "Constant", name);
            self.diagram.items[item].rows.push(row);
            self.add_wire(item, value);
        }
        let to = self.add_terminal(Kind::Output, value);
        self.connect(value, End { to, position: 0, is_captured: false });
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
