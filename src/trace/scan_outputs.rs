//! Turns a sequence that a loop only pushes to, and that is then stacked, into a scan output.

use onnxdsl_core::ir::{AttributeValue, Graph, Node, ValueInfo};
use onnxdsl_core::{Name, Op, passes};

/// A Loop's inputs, and its body's, start with two that are not carried; the body's outputs with one.
const FIRST_CARRIED_INPUT: usize = 2;
const FIRST_CARRIED_OUTPUT: usize = 1;

/// The graph must have no dead code, and its names must be unique.
pub(super) fn introduce(graph: &mut Graph) {
    let mut has_changed = false;
    graph.walk_mut(&mut |graph| {
        for position in 0..graph.nodes.len() {
            if graph.nodes[position].op_type == "Loop" {
                let carried =
                    graph.nodes[position].inputs.len().saturating_sub(FIRST_CARRIED_INPUT);
                (0..carried)
                    .rev()
                    .for_each(|carry| has_changed |= rewrite(graph, position, carry).is_some());
            }
        }
    });
    if has_changed {
        passes::remove_dead_code(graph);
    }
}

fn rewrite(graph: &mut Graph, position: usize, carry: usize) -> Option<()> {
    let repeat = &graph.nodes[position];
    let initial = repeat.inputs.get(FIRST_CARRIED_INPUT + carry)?;
    graph.nodes[..position]
        .iter()
        .rfind(|node| node.outputs.contains(initial) && node.op() == Some(Op::SequenceEmpty))?;
    let stack =
        only_reader(graph, &repeat.outputs[carry]).filter(|&at| stacks_rows(&graph.nodes[at]))?;
    let row = pushed_row(repeat.subgraphs().next()?, carry)?;

    let stacked = std::mem::take(&mut graph.nodes[stack].outputs).pop()?;
    let repeat = &mut graph.nodes[position];
    repeat.inputs.remove(FIRST_CARRIED_INPUT + carry);
    repeat.outputs.remove(carry);
    repeat.outputs.push(stacked);
    let body = repeat.subgraphs_mut().next()?;
    body.inputs.remove(FIRST_CARRIED_INPUT + carry);
    let pushed = body.outputs.remove(FIRST_CARRIED_OUTPUT + carry).name;
    body.value_info.retain(|info| info.name != pushed);
    let is_own = body.nodes.iter().any(|node| node.outputs.contains(&row.name));
    if is_own && body.outputs.iter().all(|output| output.name != row.name) {
        body.outputs.push(row);
    } else {
        // Runtimes mishandle an output with no node of its own, so the push becomes one.
        let push = body.nodes.iter_mut().find(|node| node.outputs.contains(&pushed))?;
        push.op_type = Op::Identity.name().into();
        push.inputs.remove(0);
        body.outputs.push(ValueInfo::new(pushed, row.ty));
    }
    Some(())
}

/// The item that each trip adds at the end, if the body does nothing else with the sequence.
fn pushed_row(body: &Graph, carry: usize) -> Option<ValueInfo> {
    let (before, after) =
        (&body.inputs[FIRST_CARRIED_INPUT + carry], &body.outputs[FIRST_CARRIED_OUTPUT + carry]);
    let push = &body.nodes[only_reader(body, &before.name)?];
    let is_plain = push.op() == Some(Op::SequenceInsert)
        && push.inputs.len() == 2
        && push.outputs[0] == after.name;
    let onnxdsl_core::Type::Sequence(item) = &before.ty else { return None };
    let is_unread = body.nodes.iter().flat_map(Node::reads).all(|name| *name != after.name);
    (is_plain && is_unread).then(|| ValueInfo::new(push.inputs[1].clone(), (**item).clone()))
}

fn stacks_rows(node: &Node) -> bool {
    let is = |name, value| node.attributes.get(name) == Some(&AttributeValue::Int(value));
    node.op() == Some(Op::ConcatFromSequence) && is("axis", 0) && is("new_axis", 1)
}

fn only_reader(graph: &Graph, value: &Name) -> Option<usize> {
    let mut readers =
        (0..graph.nodes.len()).filter(|&at| graph.nodes[at].reads().any(|name| name == value));
    let is_output = graph.outputs.iter().any(|output| output.name == *value);
    readers.next().filter(|_| readers.next().is_none() && !is_output)
}
