//! Runs whole models.

mod body;
mod compile;
mod inputs;
#[cfg(test)]
mod tests;

use onnxdsl_core::ir::Model;
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Name, Result, Value, convert};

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
        Ok(Self { inputs: Inputs::of(&model.graph), body: compile::compile(model.graph)? })
    }

    /// Gives the graph's outputs in order. An input that has an initializer may be left out.
    pub fn run(&self, inputs: Vec<(Name, Value)>) -> Result<Vec<Value>> {
        self.body.run(self.inputs.arrange(inputs)?)
    }
}
