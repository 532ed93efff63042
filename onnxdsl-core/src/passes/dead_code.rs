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
    Liveness::of(graph, false).sweep(graph, ROOT);
}

/// Also drops the outputs of an If, and the state and outputs of a Loop, that no result depends on.
/// Says whether it changed anything.
pub(super) fn remove_dead_code_and_ports(graph: &mut WorkGraph) -> bool {
    Liveness::of(graph, true).sweep(graph, ROOT)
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
    match node.op.filter(|_| node.is_control()) {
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

struct Liveness {
    values: FxHashSet<ValueId>,
    nodes: FxHashMap<NodeId, Form>,
}

impl Liveness {
    fn of(graph: &WorkGraph, prunes_ports: bool) -> Self {
        let mut live = Self { values: FxHashSet::default(), nodes: FxHashMap::default() };
        // The state that enters a Loop's body needs what the result that it ends up in does.
        let mut results_of_state = FxHashMap::default();
        let mut pending: Vec<ValueId> = graph[ROOT].output_values().collect();
        while let Some(value) = pending.pop() {
            if !live.values.insert(value) {
                continue;
            }
            let Maker::Node(id, position) = graph[value].maker() else {
                pending.extend(results_of_state.get(&value));
                continue;
            };
            let (node, position) = (&graph[id], position as usize);
            let outputs_at =
                |at: usize| node.blocks().iter().map(move |&it| graph[it].outputs()[at].value());
            let form = *live.nodes.entry(id).or_insert_with(|| {
                let is_opaque =
                    |block: BlockId| graph[block].owner().is_some_and(|it| !graph[it].is_control());
                let may_prune = prunes_ports
                    && !node.blocks().is_empty()
                    && !graph.outwards(node.parent()).any(is_opaque);
                let form = if may_prune { form(graph, id) } else { Form::Whole };
                let count = if form == Form::Loop { FIRST_CARRIED_INPUT } else { usize::MAX };
                pending.extend(node.inputs().iter().take(count).flatten());
                match form {
                    Form::Whole => pending
                        .extend(node.blocks().iter().flat_map(|&it| graph[it].output_values())),
                    Form::Branch => {}
                    Form::Loop => {
                        pending.extend(outputs_at(0));
                        let state = &graph[node.blocks()[0]].parameters()[FIRST_CARRIED_INPUT..];
                        results_of_state
                            .extend(state.iter().copied().zip(node.results().iter().copied()));
                    }
                }
                form
            });
            match form {
                Form::Whole => {}
                Form::Branch => pending.extend(outputs_at(position)),
                Form::Loop => {
                    pending.extend(outputs_at(FIRST_CARRIED_OUTPUT + position));
                    pending.extend(node.input(FIRST_CARRIED_INPUT + position));
                }
            }
        }
        live
    }

    /// Goes backwards, so that a value has lost its readers by the time that it is removed.
    fn sweep(&self, graph: &mut WorkGraph, block: BlockId) -> bool {
        let mut has_changed = false;
        for node in graph.node_list(block).into_iter().rev() {
            has_changed |= match self.nodes.get(&node) {
                Some(&form) => self.prune(graph, node, form),
                None => {
                    graph.erase(node);
                    true
                }
            };
        }
        for value in graph.stored(block) {
            let is_dead =
                !self.values.contains(&value) && graph[value].maker() == Maker::Stored(block);
            has_changed |= is_dead && graph.unstore(value).is_some();
        }
        graph.drop_stray_declarations(block);
        has_changed
    }

    fn prune(&self, graph: &mut WorkGraph, node: NodeId, form: Form) -> bool {
        if graph[node].blocks().is_empty() {
            return false;
        }
        let results = graph[node].results().iter();
        let keep: Vec<_> =
            results.map(|it| form == Form::Whole || self.values.contains(it)).collect();
        let loses_ports = keep.contains(&false);
        let (loses_state, mut has_changed) = (loses_ports && form == Form::Loop, loses_ports);
        for block in graph[node].blocks().to_vec() {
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
