//! `onnxdsl run`: evaluates a model on inputs from files.

use std::fs;
use std::path::{Path, PathBuf};

use onnxdsl_core::ir::Graph;
use onnxdsl_core::{Context, Name, Result, Value, file};
use onnxdsl_eval::Plan;

/// Runs a model.
#[derive(clap::Args)]
pub(crate) struct Run {
    /// The .onnx file
    model: PathBuf,
    /// A folder in which input_K.pb is the K-th input that has no initializer
    #[arg(long, value_name = "DIR")]
    inputs: PathBuf,
    /// Write the K-th output to output_K.pb in this folder, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    outputs: PathBuf,
}

impl Run {
    pub(crate) fn execute(self) -> Result<()> {
        let model = file::load_model(&self.model)?;
        let cannot_run = || format!("cannot run `{}`", self.model.display());
        let plan = Plan::new(&model).context(cannot_run)?;
        let results = plan.run(read_folder(&self.inputs, &model.graph)?).context(cannot_run)?;
        write_folder(&self.outputs, &model.graph, &results)
    }
}

fn read_folder(folder: &Path, graph: &Graph) -> Result<Vec<(Name, Value)>> {
    let inputs = graph.required_inputs().enumerate().map(|(position, input)| {
        let value = file::load_value(&folder.join(format!("input_{position}.pb")), &input.ty);
        Ok((input.name.clone(), value.context(|| format!("input `{}`", input.name))?))
    });
    inputs.collect()
}

fn write_folder(folder: &Path, graph: &Graph, results: &[Value]) -> Result<()> {
    fs::create_dir_all(folder).context(|| format!("cannot make `{}`", folder.display()))?;
    for (position, (output, value)) in graph.outputs.iter().zip(results).enumerate() {
        file::save_value(value, &output.name, &folder.join(format!("output_{position}.pb")))?;
    }
    Ok(())
}
