//! The graph as it was traced, before its conversion to an opset.
//!
//! It runs the kernels that the eager call ran, and its nodes know their lines.

use onnxdsl_core::graph::{Builder, Head, ROOT, ValueId, WorkGraph, WorkModel};
use onnxdsl_core::ir::{self, Attributes};
use onnxdsl_core::{Name, Op, Result, Value, passes};
use onnxdsl_eval::{CustomKernel, Observer, Plan, RunOptions};
use smol_str::format_smolstr;

use super::draws::Skipped;
use super::message::Maker;

pub(super) struct TracedModel<'a> {
    pub(super) model: WorkModel,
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
        let mut model = passes::normalized(unconverted)?;
        expose_inputs(&mut model.graph);
        model.graph.settle_names();
        let plan = Plan::of(model.graph.clone(), kernels)?;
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
        let graph = &self.model.graph;
        let stored = graph.all_stored().into_iter();
        let constant = |value: ValueId| {
            Some((graph[value].name().clone(), graph[value].stored_constant()?.clone().into()))
        };
        stored.filter_map(constant).collect()
    }

    /// What is left to say of an output when no earlier value is to blame.
    pub(super) fn maker_of(&self, output: &str) -> String {
        let graph = &self.model.graph;
        let mut outputs = graph[ROOT].outputs().iter().filter(|it| it.info.name == output);
        match outputs.find_map(|it| graph[it.value()].producer()) {
            Some(node) => format!("`{output}` is made by {}", Maker::of(&graph.outline(node))),
            None => format!("`{output}` is an input"),
        }
    }
}

/// An observer sees only what nodes make, so each input of a subgraph gets a node.
fn expose_inputs(graph: &mut WorkGraph) {
    for block in graph.blocks_within(ROOT).into_iter().skip(1) {
        let inputs = graph.parameters_of(block);
        let hidden: Vec<_> =
            inputs.iter().map(|&it| graph.new_value(graph[it].declared.clone())).collect();
        graph.edit_parameters(block, |parameters| parameters.clone_from(&hidden));
        for (input, hidden) in inputs.into_iter().zip(hidden) {
            let (name, start) =
                (format_smolstr!("{} as given", graph[input].name()), graph.start_of(block));
            graph[hidden].set_hint(Some(name));
            Builder::new(graph, start).remake(
                input,
                Head::new(Op::Identity, Attributes::NONE),
                [hidden],
            );
        }
    }
}
