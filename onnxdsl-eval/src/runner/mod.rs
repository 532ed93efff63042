//! Runs whole models.

mod closure;
mod compile;
mod control;
mod fold;
mod fused;
mod heap;
mod inputs;
mod memory;
mod options;
mod program;
mod rows;
mod state;
#[cfg(test)]
mod tests;
mod tripless;
mod views;

use std::sync::Arc;

use onnxdsl_core::graph::{ROOT, Weight, WorkGraph};
use onnxdsl_core::ir::{AttributeValue, Model};
use onnxdsl_core::{Array, Context, ErrorKind, Name, Result, Value, passes};
pub use options::{CustomKernel, CustomRun, Observer, RunOptions};

use crate::execute::limit_allocations;
use crate::random::with_seed;
use crate::threads::ThreadLimit;
use crate::weights::Weights;
use compile::Compiler;
use fold::Constants;
use inputs::Inputs;
use program::Program;
use state::Run;

/// A model prepared once for many runs, from any number of threads.
#[derive(Debug)]
pub struct Plan {
    inputs: Inputs,
    body: Program,
    /// A memory limit does not count them.
    weights: Arc<Weights>,
}

impl Plan {
    /// Shares the model's weights. Its nodes may come in any order, and from any known opset.
    pub fn new(model: &Model) -> Result<Self> {
        Self::with_kernels(model, &[])
    }

    /// Takes `kernels` for the operators that neither the standard nor the model defines.
    pub fn with_kernels(model: &Model, kernels: &[CustomKernel]) -> Result<Self> {
        Self::of(passes::normalized(model)?.graph, kernels)
    }

    /// Takes a graph that is [normalized](passes::normalize).
    pub fn of(mut graph: WorkGraph, kernels: &[CustomKernel]) -> Result<Self> {
        graph.freeze_defaults(|&block| block != ROOT);
        for block in graph.blocks_within(ROOT) {
            graph.weights_to_nodes(block, |weight| matches!(weight, Weight::Sparse(_)));
        }
        graph.settle_names();
        let mut compiler = Compiler { graph: &graph, kernels, constants: Constants::of(&graph) };
        let body = compiler.program(ROOT, &[])?;
        let weights = Weights::new(compiler.constants.into_arrays().chain(stored_arrays(&graph)));
        Ok(Self { inputs: Inputs::of(&graph)?, body, weights: Arc::new(weights) })
    }

    /// Gives the graph's outputs in order. An input that has an initializer may be left out.
    pub fn run(&self, inputs: Vec<(Name, Value)>) -> Result<Vec<Value>> {
        self.run_with(inputs, RunOptions::default())
    }

    pub fn run_with(
        &self,
        inputs: Vec<(Name, Value)>,
        options: RunOptions<'_>,
    ) -> Result<Vec<Value>> {
        let arguments = self.inputs.arrange(inputs).or_kind(ErrorKind::InvalidInput)?;
        let _limit = options.memory_limit.map(limit_allocations);
        let _threads = (options.threads > 0).then(|| ThreadLimit::set(options.threads));
        heap::retain_freed_memory();
        let _weights = self.weights.offer();
        let seed = options.seed;
        let mut run = Run::new(options, &self.weights);
        if let Some(meter) = &mut run.meter {
            arguments.iter().for_each(|argument| meter.add_value(argument, true));
        }
        match seed {
            Some(seed) => with_seed(seed, || self.body.run(arguments, &mut run)),
            None => self.body.run(arguments, &mut run),
        }
    }
}

/// The initializers, defaults included, and the tensors in attributes.
fn stored_arrays(graph: &WorkGraph) -> Vec<Array> {
    let stored = graph.all_stored().into_iter();
    let attributes =
        graph.nodes_within(ROOT).into_iter().flat_map(|node| graph[node].attributes.iter());
    let in_nodes = attributes.filter_map(|attribute| match &attribute.value {
        AttributeValue::Tensor(stored) => Some(&stored.array),
        _ => None,
    });
    stored.filter_map(|value| graph[value].weight()?.as_dense()).chain(in_nodes).cloned().collect()
}
