//! Removes what no output depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Op;
use crate::graph::{BlockId, Maker, NodeId, ROOT, ValueId, WorkGraph};

/// A Loop's inputs, and its body's, start with two that are not carried; the body's outputs with one.
pub const FIRST_CARRIED_INPUT: usize = 2;
pub const FIRST_CARRIED_OUTPUT: usize = 1;

/// Before this opset, a Loop must carry something.
const OPSET_WITH_STATELESS_LOOPS: i64 = 11;

/// Drops unused nodes and constants, in subgraphs too.
pub fn remove_dead_code(graph: &mut WorkGraph) {
    Liveness::default().sweep(graph, ROOT);
}

/// Also drops the outputs of an If, and the state and outputs of a Loop, that no result depends on.
/// Says whether it changed anything.
pub(super) fn remove_dead_code_and_ports(graph: &mut WorkGraph) -> bool {
    let live = if graph.is_flat() { Liveness::default() } else { Liveness::of(graph) };
    live.sweep(graph, ROOT)
}

/// How the results of a node depend on its inputs and blocks.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Each on all.
    Whole,
    Branch,
    Loop,
}

fn form(graph: &WorkGraph, node: NodeId) -> Form {
    let node = &graph[node];
    let all_have = |inputs: usize, outputs: usize| {
        node.blocks().iter().all(|&it| {
            let required = graph.required_parameters(it).count();
            [graph[it].parameters().len(), required, graph[it].outputs().len()]
                == [inputs, inputs, outputs]
        })
    };
    let (takes, gives) = (node.inputs().len(), node.results().len());
    match node.op.filter(|_| node.is_control() && !graph.is_opaque(node.parent())) {
        Some(Op::If) if all_have(0, gives) => Form::Branch,
        Some(Op::Loop)
            if node.opset >= Some(OPSET_WITH_STATELESS_LOOPS)
                && (FIRST_CARRIED_INPUT..=FIRST_CARRIED_INPUT + gives).contains(&takes)
                && node.blocks().len() == 1
                && all_have(takes, FIRST_CARRIED_OUTPUT + gives) =>
        {
            Form::Loop
        }
        _ => Form::Whole,
    }
}

/// What the outputs depend on. Use lists cannot say that of a Loop's state, which feeds itself.
/// An empty one leaves every node its ports.
#[derive(Default)]
struct Liveness {
    values: FxHashSet<ValueId>,
    nodes: FxHashMap<NodeId, Form>,
    pending: Vec<ValueId>,
    /// The state that enters a Loop's body needs what the result that it ends up in does.
    results_of_state: FxHashMap<ValueId, ValueId>,
}

impl Liveness {
    fn of(graph: &WorkGraph) -> Self {
        let pending = graph[ROOT].output_values().collect();
        let mut live = Self { pending, ..Self::default() };
        while let Some(value) = live.pending.pop() {
            match graph[value].maker() {
                _ if !live.values.insert(value) => {}
                Maker::Node(node, position) => live.need_result(graph, node, position as usize),
                _ => live.pending.extend(live.results_of_state.get(&value)),
            }
        }
        live
    }

    fn need_result(&mut self, graph: &WorkGraph, node: NodeId, position: usize) {
        let outputs_at =
            |at: usize| graph[node].blocks().iter().map(move |&it| graph[it].outputs()[at].value());
        match self.nodes.get(&node).copied().unwrap_or_else(|| self.need_node(graph, node)) {
            Form::Whole => {}
            Form::Branch => self.pending.extend(outputs_at(position)),
            Form::Loop => {
                self.pending
                    .extend(outputs_at(0).chain(outputs_at(FIRST_CARRIED_OUTPUT + position)));
                self.pending.extend(graph[node].input(FIRST_CARRIED_INPUT + position));
            }
        }
    }

    /// Takes up what each result of the node needs.
    fn need_node(&mut self, graph: &WorkGraph, id: NodeId) -> Form {
        let (node, form) = (&graph[id], form(graph, id));
        let shared = if form == Form::Loop { FIRST_CARRIED_INPUT } else { node.inputs().len() };
        self.pending.extend(node.inputs()[..shared].iter().flatten());
        for block in node.blocks().iter().map(|&block| &graph[block]) {
            if form == Form::Whole {
                self.pending.extend(block.output_values());
            }
            let state =
                block.parameters().iter().skip(FIRST_CARRIED_INPUT).filter(|_| form == Form::Loop);
            self.results_of_state.extend(state.zip(node.results()));
        }
        self.nodes.insert(id, form);
        form
    }

    /// Goes backwards, so that a value has lost its readers by the time that it is removed.
    fn sweep(&self, graph: &mut WorkGraph, block: BlockId) -> bool {
        let mut has_changed = false;
        for node in graph.node_list(block).into_iter().rev() {
            if graph[node].results().iter().all(|&result| graph[result].uses().is_empty()) {
                graph.erase(node);
                has_changed = true;
            } else if !graph[node].blocks().is_empty() {
                has_changed |= self.prune(graph, node);
            }
        }
        for value in graph.stored(block) {
            let is_dead =
                graph[value].uses().is_empty() && graph[value].maker() == Maker::Stored(block);
            has_changed |= is_dead && graph.unstore(value).is_some();
        }
        graph.drop_stray_declarations(block);
        has_changed
    }

    fn prune(&self, graph: &mut WorkGraph, node: NodeId) -> bool {
        let form = self.nodes.get(&node).copied().unwrap_or(Form::Whole);
        let results = graph[node].results().iter();
        let keep: Vec<_> =
            results.map(|it| form == Form::Whole || self.values.contains(it)).collect();
        let loses_ports = keep.contains(&false);
        let (loses_state, mut has_changed) = (loses_ports && form == Form::Loop, loses_ports);
        for block in graph.blocks_of(node) {
            if loses_ports {
                let fixed = if form == Form::Loop { FIRST_CARRIED_OUTPUT } else { 0 };
                let mut is_kept = flags(fixed, &keep);
                graph.edit_outputs(block, |outputs| outputs.retain(|_| is_kept()));
            }
            has_changed |= self.sweep(graph, block);
            if loses_state {
                let mut is_kept = flags(FIRST_CARRIED_INPUT, &keep);
                graph.edit_parameters(block, |parameters| parameters.retain(|_| is_kept()));
            }
        }
        if loses_state {
            let mut is_kept = flags(FIRST_CARRIED_INPUT, &keep);
            graph.edit_inputs(node, |inputs| inputs.retain(|_| is_kept()));
        }
        let mut is_kept = flags(0, &keep);
        graph.edit_results(node, |results| results.retain(|_| is_kept()));
        has_changed
    }
}

/// For `retain`: keeps the first `fixed` items, then those whose flag is set.
fn flags(fixed: usize, keep: &[bool]) -> impl FnMut() -> bool {
    let mut flags = std::iter::repeat_n(&true, fixed).chain(keep);
    move || flags.next() == Some(&true)
}
