//! Runs whole models.

mod body;
mod closure;
mod compile;
mod control;
mod inputs;
mod memory;
mod options;
mod rows;
mod state;
#[cfg(test)]
mod tests;
mod views;

use onnxdsl_core::ir::{AttributeValue, Graph, Initializer, Model};
use onnxdsl_core::{Array, Context, Name, Result, Value, infer};
pub use options::{CustomKernel, CustomRun, Observer, RunOptions};
use rustc_hash::FxHashSet;

use crate::execute::limit_allocations;
use crate::kernels::densified;
use crate::random::with_seed;
use crate::threads::ThreadLimit;
use body::Body;
use inputs::Inputs;
use state::Run;

/// A model prepared once for many runs, from any number of threads.
#[derive(Debug)]
pub struct Plan {
    inputs: Inputs,
    body: Body,
    /// What a memory limit does not count.
    weights: Vec<Array>,
}

impl Plan {
    /// Shares the model's weights. Its nodes may come in any order, and from any known opset.
    pub fn new(model: &Model) -> Result<Self> {
        Self::with_kernels(model, &[])
    }

    /// Takes `kernels` for the operators that neither the standard nor the model defines.
    pub fn with_kernels(model: &Model, kernels: &[CustomKernel]) -> Result<Self> {
        let mut graph = infer::normalized(model)?.graph;
        densify_defaults(&mut graph)?;
        let (inputs, weights) = (Inputs::of(&graph), weights(&graph));
        let given: Vec<Name> = graph.inputs.iter().map(|input| input.name.clone()).collect();
        Ok(Self { inputs, weights, body: compile::compile(graph, &given, kernels)? })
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
        let arguments = self.inputs.arrange(inputs)?;
        let _limit = options.memory_limit.map(limit_allocations);
        let _threads = (options.threads > 0).then(|| ThreadLimit::set(options.threads));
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

fn weights(graph: &Graph) -> Vec<Array> {
    let mut weights = Vec::new();
    graph.walk(&mut |graph| {
        weights.extend(graph.initializers.iter().map(|stored| stored.array.clone()));
        for attribute in graph.nodes.iter().flat_map(|node| node.attributes.iter()) {
            if let AttributeValue::Tensor(stored) = &attribute.value {
                weights.push(stored.array.clone());
            }
        }
    });
    weights
}

/// Makes dense each sparse initializer that is the default of an input.
fn densify_defaults(graph: &mut Graph) -> Result<()> {
    let inputs: FxHashSet<&Name> = graph.inputs.iter().map(|input| &input.name).collect();
    let all = &mut graph.sparse_initializers;
    for sparse in all.extract_if(.., |sparse| inputs.contains(&sparse.values.name)) {
        let array = densified(&sparse).context(|| format!("input `{}`", sparse.values.name))?;
        graph.initializers.push(Initializer::new(sparse.values.name, array));
    }
    Ok(())
}
