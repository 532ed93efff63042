//! Removes the outputs of an If, and the state and outputs of a Loop, that no result depends on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::is_control;
use crate::ir::{Graph, Node};
use crate::{Name, Op};

/// A Loop's inputs, and its body's, start with two that are not carried; the body's outputs with one.
const FIRST_CARRIED_INPUT: usize = 2;
const FIRST_CARRIED_OUTPUT: usize = 1;

/// Before this opset, a Loop must carry something.
const OPSET_WITH_STATELESS_LOOPS: i64 = 11;

/// The names must be unique. The nodes that fed those ports are left as dead code.
pub(super) fn remove(graph: &mut Graph, opset: i64) {
    if graph.nodes.iter().any(is_control) {
        let needed = needed_values(graph, opset);
        prune(graph, &needed, opset);
    }
}

#[derive(Clone, Copy)]
enum Form {
    /// Every output depends on every input.
    Whole,
    Branch,
    Loop {
        carried: usize,
    },
}

fn form(node: &Node, opset: i64) -> Form {
    let all_have = |inputs: usize, outputs: usize| {
        let counts = |it: &Graph| [it.inputs.len(), it.required_inputs().count(), it.outputs.len()];
        node.subgraphs().all(|graph| counts(graph) == [inputs, inputs, outputs])
    };
    let (takes, gives) = (node.inputs.len(), node.outputs.len());
    match is_control(node).then(|| node.op()).flatten() {
        Some(Op::If) if all_have(0, gives) => Form::Branch,
        Some(Op::Loop)
            if opset >= OPSET_WITH_STATELESS_LOOPS
                && (FIRST_CARRIED_INPUT..=FIRST_CARRIED_INPUT + gives).contains(&takes)
                && node.subgraphs().count() == 1
                && all_have(takes, FIRST_CARRIED_OUTPUT + gives) =>
        {
            Form::Loop { carried: takes - FIRST_CARRIED_INPUT }
        }
        _ => Form::Whole,
    }
}

/// Each value that comes from a node, with its position among the node's outputs. The state that
/// enters a Loop's body counts as the output that it ends up in.
type Origins<'a> = FxHashMap<&'a Name, (&'a Node, Form, usize)>;

fn collect_origins<'a>(graph: &'a Graph, opset: i64, origins: &mut Origins<'a>) {
    for node in &graph.nodes {
        let form = form(node, opset);
        origins.extend(node.outputs.iter().zip(0..).map(|(name, at)| (name, (node, form, at))));
        for subgraph in node.subgraphs().filter(|_| is_control(node)) {
            if let Form::Loop { .. } = form {
                let state = subgraph.inputs[FIRST_CARRIED_INPUT..].iter().zip(0..);
                origins.extend(state.map(|(input, at)| (&input.name, (node, form, at))));
            }
            collect_origins(subgraph, opset, origins);
        }
    }
}

fn needed_values(graph: &Graph, opset: i64) -> FxHashSet<Name> {
    let mut origins = Origins::default();
    collect_origins(graph, opset, &mut origins);
    let (mut needed, mut expanded) = (FxHashSet::default(), FxHashSet::default());
    let mut pending: Vec<&Name> = graph.outputs.iter().map(|output| &output.name).collect();
    while let Some(name) = pending.pop() {
        if name.is_empty() || !needed.insert(name.clone()) {
            continue;
        }
        let Some(&(node, form, at)) = origins.get(name) else { continue };
        let outputs_at = |at: usize| node.subgraphs().map(move |graph| &graph.outputs[at].name);
        match form {
            Form::Whole if !expanded.insert(std::ptr::from_ref(node)) => {}
            Form::Whole if is_control(node) => {
                let outputs = node.subgraphs().flat_map(|graph| &graph.outputs);
                pending.extend(node.inputs.iter().chain(outputs.map(|output| &output.name)));
            }
            Form::Whole => pending.extend(node.reads()),
            Form::Branch => pending.extend(node.inputs.iter().chain(outputs_at(at))),
            Form::Loop { carried } => {
                pending.extend(node.inputs[..FIRST_CARRIED_INPUT].iter().chain(outputs_at(0)));
                pending.extend(outputs_at(FIRST_CARRIED_OUTPUT + at));
                if at < carried {
                    let at = FIRST_CARRIED_INPUT + at;
                    pending.push(&node.inputs[at]);
                    pending.extend(node.subgraphs().map(|body| &body.inputs[at].name));
                }
            }
        }
    }
    needed
}

fn prune(graph: &mut Graph, needed: &FxHashSet<Name>, opset: i64) {
    for node in graph.nodes.iter_mut().filter(|node| is_control(node)) {
        let mut keep: Vec<bool> = node.outputs.iter().map(|name| needed.contains(name)).collect();
        match form(node, opset) {
            Form::Whole => keep.fill(true),
            Form::Branch => {
                node.subgraphs_mut().for_each(|arm| arm.outputs.retain(flagged(0, &keep)));
            }
            Form::Loop { .. } => {
                for body in node.subgraphs_mut() {
                    for (keep, state) in keep.iter_mut().zip(&body.inputs[FIRST_CARRIED_INPUT..]) {
                        *keep |= needed.contains(&state.name);
                    }
                    body.inputs.retain(flagged(FIRST_CARRIED_INPUT, &keep));
                    body.outputs.retain(flagged(FIRST_CARRIED_OUTPUT, &keep));
                }
                let mut is_kept = flagged(FIRST_CARRIED_INPUT, &keep);
                node.inputs.retain(|name| is_kept(name));
            }
        }
        let mut is_kept = flagged(0, &keep);
        node.outputs.retain(|name| is_kept(name));
        node.subgraphs_mut().for_each(|subgraph| prune(subgraph, needed, opset));
    }
}

/// For `retain`: keeps the first `fixed` items, then those whose flag is set.
fn flagged<T>(fixed: usize, flags: &[bool]) -> impl FnMut(&T) -> bool {
    let mut flags = std::iter::repeat_n(&true, fixed).chain(flags);
    move |_| flags.next() == Some(&true)
}
