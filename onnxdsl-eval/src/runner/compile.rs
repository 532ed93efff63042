//! Resolves a graph's names to slots, and finds each value's last use.

use onnxdsl_core::infer::{ScanLayout, Scope};
use onnxdsl_core::ir::{AttributeValue, Graph, Node, SparseInitializer};
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Context, Name, Op, Result, attributes, ensure, error};
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Action, Body, Read, Slot, Step};
use super::control::{Control, Subgraph};
use super::options::CustomKernel;

/// Takes a sorted graph of the newest opset, and the values that it is to be given.
pub(super) fn compile(graph: Graph, given: &[Name], kernels: &[CustomKernel]) -> Result<Body> {
    let mut slots = Slots::default();
    let parameters = given.iter().map(|name| slots.define(name)).collect::<Result<_>>()?;
    // The default of an input arrives as an argument.
    let inputs: FxHashSet<&Name> = given.iter().collect();
    let mut constants = Vec::new();
    for stored in graph.initializers.into_iter().filter(|stored| !inputs.contains(&stored.name)) {
        constants.extend(slots.define(&stored.name)?.map(|slot| (slot, stored.array.into())));
    }
    let nodes = graph.sparse_initializers.into_iter().map(sparse_constant).chain(graph.nodes);
    let steps = nodes.map(|node| slots.step(node, kernels)).collect::<Result<_>>()?;
    let results = graph.outputs.iter().map(|output| slots.read(&output.name));
    let results = results.collect::<Result<_>>().context(|| "the graph's outputs")?;
    let mut body = Body { slot_count: slots.0.len(), parameters, constants, steps, results };
    mark_last_uses(&mut body);
    Ok(body)
}

fn sparse_constant(sparse: SparseInitializer) -> Node {
    let name = sparse.values.name.clone();
    let attributes = attributes!(sparse_value = AttributeValue::SparseTensor(Box::new(sparse)));
    Node::new(Op::Constant, None::<Name>, [name], attributes)
}

#[derive(Default)]
struct Slots(FxHashMap<Name, Slot>);

impl Slots {
    /// An omitted value gets no slot.
    fn define(&mut self, name: &Name) -> Result<Option<Slot>> {
        if name.is_empty() {
            return Ok(None);
        }
        let slot = self.0.len();
        ensure!(self.0.insert(name.clone(), slot).is_none(), "`{name}` is defined twice");
        Ok(Some(slot))
    }

    fn read(&self, name: &Name) -> Result<Read> {
        let slot = *self.0.get(name).ok_or_else(|| error!("`{name}` is not defined"))?;
        Ok(Read { slot, is_last: false })
    }

    fn step(&mut self, node: Node, kernels: &[CustomKernel]) -> Result<Step> {
        let blame = |error| node.blame(error);
        let action = action(&node, kernels).map_err(blame)?;
        let captures: Vec<&Name> = match &action {
            Action::Control(control) => control.captures().collect(),
            Action::Closure(_, captures) => captures.iter().collect(),
            _ => Vec::new(),
        };
        let reads = (node.inputs.iter().chain(captures))
            .map(|name| (!name.is_empty()).then(|| self.read(name)).transpose());
        let reads = reads.collect::<Result<_>>().map_err(blame)?;
        let writes = node.outputs.iter().map(|name| self.define(name));
        let writes = writes.collect::<Result<_>>().map_err(blame)?;
        Ok(Step { action, node, reads, writes })
    }
}

fn action(node: &Node, kernels: &[CustomKernel]) -> Result<Action> {
    let Some(op) = node.op() else {
        let custom =
            kernels.iter().find(|it| (&it.domain, &it.op_type) == (&node.domain, &node.op_type));
        return custom.cloned().map(Action::Custom).ok_or_else(|| unknown_operator(node));
    };
    if !matches!(op, Op::If | Op::Loop | Op::Scan | Op::SequenceMap) {
        let captures: Vec<Name> = node.subgraphs().flat_map(Graph::captures).cloned().collect();
        return Ok(if captures.is_empty() {
            Action::Kernel(op)
        } else {
            Action::Closure(op, captures)
        });
    }
    ensure!(
        !node.attributes.has_references(),
        "an attribute refers to a caller, but it is in no function"
    );
    // The rule checks the numbers of inputs and outputs, the subgraphs' too.
    Scope::default().infer(node)?;
    let operation =
        Operation { op, attributes: &node.attributes, output_count: node.outputs.len() };
    let subgraph = |name| subgraph(operation.graph(name)?, kernels).context(|| format!("`{name}`"));
    Ok(Action::Control(Box::new(match op {
        Op::If => Control::If {
            then_branch: subgraph("then_branch")?,
            else_branch: subgraph("else_branch")?,
        },
        Op::Loop => Control::Loop(subgraph("body")?),
        Op::Scan => {
            Control::Scan(subgraph("body")?, ScanLayout::of(&operation, node.inputs.len())?)
        }
        _ => Control::SequenceMap(subgraph("body")?),
    })))
}

fn subgraph(graph: &Graph, kernels: &[CustomKernel]) -> Result<Subgraph> {
    let captures: Vec<Name> = graph.captures().into_iter().cloned().collect();
    ensure!(captures.iter().all(|name| !name.is_empty()), "one of its outputs has no name");
    let inputs = graph.required_inputs().map(|input| &input.name);
    let given: Vec<Name> = inputs.chain(&captures).cloned().collect();
    Ok(Subgraph { body: compile(graph.clone(), &given, kernels)?, captures })
}

fn unknown_operator(node: &Node) -> onnxdsl_core::Error {
    let domain = if node.domain.is_empty() { "ai.onnx" } else { &node.domain };
    error!("the evaluator has no operator `{}` in the domain `{domain}`", node.op_type)
}

/// Walks backwards, so the first read that it meets of a slot is the last one to happen.
fn mark_last_uses(body: &mut Body) {
    let mut is_read = vec![false; body.slot_count];
    let reads = body.steps.iter_mut().flat_map(|step| step.reads.iter_mut().flatten());
    for read in reads.chain(&mut body.results).rev() {
        read.is_last = !std::mem::replace(&mut is_read[read.slot], true);
    }
    let writes = body.steps.iter_mut().flat_map(|step| &mut step.writes);
    for write in writes.chain(&mut body.parameters) {
        *write = write.filter(|&slot| is_read[slot]);
    }
    body.constants.retain(|&(slot, _)| is_read[slot]);
}
