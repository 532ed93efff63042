//! Runs whole models.

mod body;
mod compile;
mod inputs;
#[cfg(test)]
mod tests;

use onnxdsl_core::ir::{Graph, Initializer, Model};
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Context, Name, Result, Value, convert};
use rustc_hash::FxHashSet;

use crate::kernels::densified;
use body::Body;
use inputs::Inputs;

/// A model prepared once for many runs, from any number of threads.
#[derive(Debug)]
pub struct Plan {
    inputs: Inputs,
    body: Body,
}

impl Plan {
    /// Shares the model's weights. Its nodes may come in any order, and from any known opset.
    pub fn new(model: &Model) -> Result<Self> {
        let mut model = model.clone();
        model.graph.sort_nodes()?;
        convert::to_opset(&mut model, NEWEST_OPSET)?;
        densify_defaults(&mut model.graph)?;
        Ok(Self { inputs: Inputs::of(&model.graph), body: compile::compile(model.graph)? })
    }

    /// Gives the graph's outputs in order. An input that has an initializer may be left out.
    pub fn run(&self, inputs: Vec<(Name, Value)>) -> Result<Vec<Value>> {
        self.body.run(self.inputs.arrange(inputs)?)
    }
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
