//! For `judge_inference.py`: infers the outputs of each `CASES/*/model.onnx`, with nothing declared
//! of them. A line has the case's name and then each output's type, or `!` and an error, between tabs.

use std::path::Path;
use std::{env, fs};

use onnxdsl_core::graph::ROOT;
use onnxdsl_core::{Result, Type, error, file, passes};

fn main() -> Result<()> {
    let cases = env::args_os().nth(1).ok_or_else(|| error!("usage: infer_cases CASES"))?;
    for entry in fs::read_dir(cases)? {
        let case = entry?;
        let outcome = output_types(&case.path().join("model.onnx"));
        let fields = outcome.unwrap_or_else(|error| vec!["!".into(), error.to_string()]);
        println!("{}\t{}", case.file_name().display(), fields.join("\t"));
    }
    Ok(())
}

fn output_types(path: &Path) -> Result<Vec<String>> {
    let mut model = file::load_model(path)?;
    model.graph.value_info.clear();
    model.graph.outputs.iter_mut().for_each(|output| output.ty = Type::Unknown);
    let mut graph = passes::normalized(&model)?.graph;
    graph.infer_or_fail()?;
    Ok(graph[ROOT].output_values().map(|output| graph[output].fact.ty.to_string()).collect())
}
