//! Turns a sequence that a loop only pushes to, and that is then stacked, into a scan output.

use onnxdsl_core::graph::{Builder, Head, Label, NodeId, Output, ROOT, WorkGraph};
use onnxdsl_core::ir::AttributeValue;
use onnxdsl_core::passes::{self, FIRST_CARRIED_INPUT, FIRST_CARRIED_OUTPUT};
use onnxdsl_core::{Op, Type};

/// The graph must have no dead code.
pub(super) fn introduce(graph: &mut WorkGraph) {
    let mut loops = graph.nodes_within(ROOT);
    loops.retain(|&node| graph[node].is(Op::Loop));
    let mut has_changed = false;
    for repeat in loops {
        let carried = graph[repeat].inputs().len().saturating_sub(FIRST_CARRIED_INPUT);
        (0..carried).rev().for_each(|carry| has_changed |= rewrite(graph, repeat, carry).is_some());
    }
    if has_changed {
        passes::remove_dead_code(graph);
    }
}

fn rewrite(graph: &mut WorkGraph, repeat: NodeId, carry: usize) -> Option<()> {
    let (input, output) = (FIRST_CARRIED_INPUT + carry, FIRST_CARRIED_OUTPUT + carry);
    let (block, body) = (graph[repeat].parent(), *graph[repeat].blocks().first()?);
    graph
        .producer_in(block, graph[repeat].input(input)?)
        .filter(|&it| graph[it].is(Op::SequenceEmpty))?;
    let stack = graph.only_reader(*graph[repeat].results().get(carry)?)?;
    (stacks_rows(&graph[stack]) && graph[stack].parent() == block).then_some(())?;

    // The body must do nothing with the sequence but add one item at its end.
    let (before, after) =
        (*graph[body].parameters().get(input)?, graph[body].outputs().get(output)?.value());
    let push = graph.only_reader(before).filter(|&it| graph[it].is(Op::SequenceInsert))?;
    let (&[_, Some(row)], Type::Sequence(item)) = (graph[push].inputs(), &graph[before].declared)
    else {
        return None;
    };
    (graph[push].results() == [after] && graph[after].uses().len() == 1).then_some(())?;

    // If the row needs an Identity in order to be an output, that takes the place of the push.
    let (row, position) = (Output::new(row, Type::clone(item)), graph[body].outputs().len() - 1);
    let label = Label { node: graph[push].name.clone(), values: None, origin: graph[push].origin };
    graph.edit_outputs(body, |outputs| {
        outputs.remove(output);
        outputs.push(row);
    });
    let place = graph.before(push);
    Builder::new(graph, place).labelled(label).own_output(position);
    graph.erase(push);
    graph.edit_parameters(body, |parameters| _ = parameters.remove(input));
    graph.edit_inputs(repeat, |inputs| _ = inputs.remove(input));

    let (stacked, collected) = (graph[stack].results()[0], graph.new_value(Type::Unknown));
    graph.edit_results(repeat, |results| {
        results.remove(carry);
        results.push(collected);
    });
    graph.hand_over(stacked, collected);
    graph.erase(stack);
    Some(())
}

fn stacks_rows(node: &Head) -> bool {
    let is = |name, value| node.attributes.get(name) == Some(&AttributeValue::Int(value));
    node.is(Op::ConcatFromSequence) && is("axis", 0) && is("new_axis", 1)
}
