//! The graph as it was traced, before its conversion to an opset.
//!
//! It runs the kernels that the eager call ran, and its nodes know their lines.

use onnxdsl_core::ir::{self, Attributes, Graph, Node};
use onnxdsl_core::{Name, Op, Result, Value, infer};
use onnxdsl_eval::{CustomKernel, Observer, Plan, RunOptions};
use smol_str::format_smolstr;

use super::draws::Skipped;
use super::message::Maker;

pub(super) struct TracedModel<'a> {
    pub(super) model: ir::Model,
    pub(super) inputs: &'a [(Name, Value)],
    pub(super) skipped: Skipped,
    plan: Plan,
}

impl<'a> TracedModel<'a> {
    pub(super) fn new(
        unconverted: &ir::Model,
        kernels: &[CustomKernel],
        inputs: &'a [(Name, Value)],
    ) -> Result<Self> {
        let mut model = infer::normalized(unconverted)?;
        model.graph.walk_mut(&mut |graph| {
            graph.nodes.iter_mut().flat_map(Node::subgraphs_mut).for_each(expose_inputs);
        });
        let plan = Plan::with_kernels(&model, kernels)?;
        Ok(Self { model, inputs, skipped: Skipped::default(), plan })
    }

    /// Gives the outputs, and the number of draws.
    pub(super) fn run_skipping(&self, skipped: &Skipped) -> (Result<Vec<Value>>, usize) {
        skipped.repeat(|| self.plan.run(self.inputs.to_vec()))
    }

    /// Shows `observer` every value that is neither stored nor an input of the model.
    pub(super) fn watch(&self, observer: Observer<'_>) -> Result<()> {
        let options = RunOptions { observer: Some(observer), ..RunOptions::default() };
        self.skipped.repeat(|| self.plan.run_with(self.inputs.to_vec(), options)).0.map(drop)
    }

    pub(super) fn constants(&self) -> Vec<(Name, Value)> {
        let mut constants = Vec::new();
        self.model.graph.walk(&mut |graph| {
            let stored = graph.initializers.iter();
            constants.extend(stored.map(|it| (it.name.clone(), it.array.clone().into())));
        });
        constants
    }

    /// What is left to say of an output when no earlier value is to blame.
    pub(super) fn maker_of(&self, output: &str) -> String {
        let makes_it = |node: &&Node| node.outputs.iter().any(|name| name == output);
        match self.model.graph.nodes.iter().find(makes_it) {
            Some(node) => format!("`{output}` is made by {}", Maker::of(node)),
            None => format!("`{output}` is an input"),
        }
    }
}

/// An observer sees only what nodes make, so each input gets a node.
fn expose_inputs(graph: &mut Graph) {
    for input in &mut graph.inputs {
        let hidden = format_smolstr!("{} as given", input.name);
        let name = std::mem::replace(&mut input.name, hidden.clone());
        graph.nodes.insert(0, Node::new(Op::Identity, [hidden], [name], Attributes::NONE));
    }
}
