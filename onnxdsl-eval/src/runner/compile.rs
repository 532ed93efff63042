//! Gives a graph's values slots, and finds each one's last use.

use onnxdsl_core::graph::{BlockId, NodeId, ValueId, WorkGraph, WorkNode};
use onnxdsl_core::infer::ScanLayout;
use onnxdsl_core::{Context, Op, Result, ensure, error};
use rustc_hash::FxHashMap;

use super::control::{Control, Subgraph};
use super::fold::Constants;
use super::options::CustomKernel;
use super::program::{Action, Program, Read, Slot, Step};
use super::tripless::Tripless;

/// Takes a graph of the newest opset, whose names are settled and whose constants are dense.
pub(super) struct Compiler<'a> {
    pub(super) graph: &'a WorkGraph,
    pub(super) kernels: &'a [CustomKernel],
    pub(super) constants: Constants,
}

impl Compiler<'_> {
    /// The program takes the block's parameters, then `captures`.
    pub(super) fn program(&mut self, block: BlockId, captures: &[ValueId]) -> Result<Program> {
        let graph = self.graph;
        let mut slots = FxHashMap::<ValueId, Slot>::default();
        let mut slot = |value: ValueId| {
            let next = slots.len();
            *slots.entry(value).or_insert(next)
        };
        let read = |slot| Read { slot, is_last: false };
        let given = graph[block].parameters().iter().chain(captures);
        let parameters = given.map(|&value| Some(slot(value))).collect();
        let constant = |value| Some((slot(value), self.constants.get(value)?.clone()));
        let mut constants = Vec::from_iter(graph.stored(block).into_iter().filter_map(constant));
        let mut steps = Vec::new();
        for node in graph.nodes(block) {
            let action = self.action(node).map_err(|error| graph.blame(node, error))?;
            let mut reads =
                Vec::from_iter(graph.reads(node).into_iter().map(|it| it.map(&mut slot).map(read)));
            let mut writes =
                Vec::from_iter(graph[node].results().iter().map(|&value| Some(slot(value))));
            if let Action::Known(results) = &action {
                reads.clear();
                constants.extend(writes.drain(..).flatten().zip(results.iter().cloned()));
            }
            steps.push(Step { action, node: graph.write_node(node), reads, writes });
        }
        let results = graph[block].output_values().map(slot).map(read).collect();
        let mut program =
            Program { slot_count: slots.len(), parameters, constants, steps, results };
        mark_last_uses(&mut program);
        Ok(program)
    }

    fn action(&mut self, node: NodeId) -> Result<Action> {
        let (graph, head) = (self.graph, &self.graph[node]);
        let is_meant =
            |it: &&CustomKernel| (&it.domain, &it.op_type) == (&head.domain, &head.op_type);
        if !head.op.is_some_and(Op::is_standard)
            && let Some(custom) = self.kernels.iter().find(is_meant)
        {
            return Ok(Action::Custom(custom.clone()));
        }
        let operation = graph.operation(node).ok_or_else(|| unknown_operator(head))?;
        if let Some(results) = self.constants.fold(graph, node) {
            return Ok(Action::Known(results));
        }
        let op = operation.op;
        if !matches!(op, Op::If | Op::Loop | Op::Scan | Op::SequenceMap) {
            let captures = graph.reads(node).into_iter().skip(head.inputs().len()).flatten();
            let captures: Vec<_> = captures.map(|value| graph[value].name().clone()).collect();
            return Ok(if captures.is_empty() {
                Action::Kernel(op)
            } else {
                Action::Closure(op, captures)
            });
        }
        ensure!(head.is_control(), "an attribute refers to a caller, but it is in no function");
        let tripless = Tripless::of(graph, node)?;
        let mut subgraph = |name: &str| {
            let block = graph.subgraph(node, name).expect("the rule has checked it");
            let (before, captures) =
                (head.blocks().iter().take_while(|&&it| it != block), graph.captures(block));
            let start: usize = before.map(|&it| graph.captures(it).len()).sum();
            let program = self.program(block, &captures).context(|| format!("`{name}`"))?;
            Result::<_>::Ok(Subgraph { program, captures: start..start + captures.len() })
        };
        let control = match op {
            Op::If => Control::If {
                then_branch: subgraph("then_branch")?,
                else_branch: subgraph("else_branch")?,
            },
            Op::Loop => Control::Loop(subgraph("body")?, tripless),
            Op::Scan => Control::Scan(
                subgraph("body")?,
                tripless,
                ScanLayout::of(&operation, head.inputs().len())?,
            ),
            _ => Control::SequenceMap(subgraph("body")?, tripless),
        };
        Ok(Action::Control(Box::new(control)))
    }
}

fn unknown_operator(node: &WorkNode) -> onnxdsl_core::Error {
    let domain = if node.domain.is_empty() { "ai.onnx" } else { &node.domain };
    error!(Unsupported, "the evaluator has no operator `{}` in the domain `{domain}`", node.op_type)
}

/// Walks backwards, so the first read that it meets of a slot is the last one to happen.
fn mark_last_uses(program: &mut Program) {
    let mut is_read = vec![false; program.slot_count];
    let reads = program.steps.iter_mut().flat_map(|step| step.reads.iter_mut().flatten());
    for read in reads.chain(&mut program.results).rev() {
        read.is_last = !std::mem::replace(&mut is_read[read.slot], true);
    }
    let writes = program.steps.iter_mut().flat_map(|step| &mut step.writes);
    for write in writes.chain(&mut program.parameters) {
        *write = write.filter(|&slot| is_read[slot]);
    }
    program.constants.retain(|&(slot, _)| is_read[slot]);
}
