//! For `judge_files.py`: loads and saves each `FROM/*/model.onnx` and its test data, into `TO`.
//! On the way, each graph must come back unchanged from the working form.

use std::path::{Path, PathBuf};
use std::{env, fs};

use onnxdsl_core::file::{self, ExternalData};
use onnxdsl_core::graph::WorkGraph;
use onnxdsl_core::ir::{Model, ValueInfo};
use onnxdsl_core::proto::encode_model;
use onnxdsl_core::{Context, Result, bail, ensure};

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let (from, to, external) = match &arguments[..] {
        [from, to] => (from, to, ExternalData::IfNeeded),
        [from, to, flag] if flag == Path::new("--external") => (from, to, ExternalData::Always),
        _ => bail!("usage: copy_models FROM TO [--external]"),
    };
    for (from, to) in subfolders(from, to)? {
        let model = file::load_model(&from.join("model.onnx"))?;
        check_round_trip(&model).context(|| from.display())?;
        file::save_model_with(&model, &to.join("model.onnx"), external)?;
        for (from, to) in subfolders(&from, &to)? {
            copy_values("input", &model.graph.inputs, &from, &to)?;
            copy_values("output", &model.graph.outputs, &from, &to)?;
        }
    }
    Ok(())
}

fn check_round_trip(model: &Model) -> Result<()> {
    let exported = |graph| WorkGraph::import(graph, &model.opsets).map(|mut it| it.export());
    let mut copy = Model { graph: exported(&model.graph)?, ..model.clone() };
    for (function, original) in copy.functions.iter_mut().zip(&model.functions) {
        function.body = exported(&original.body)?;
    }
    // By their bytes, since an attribute may be NaN.
    ensure!(encode_model(&copy)? == encode_model(model)?, "import and export change it");
    Ok(())
}

/// Each folder in `from`, with a new one of its name in `to`.
fn subfolders(from: &Path, to: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut pairs = Vec::new();
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.path().is_dir() {
            let copy = to.join(entry.file_name());
            fs::create_dir_all(&copy)?;
            pairs.push((entry.path(), copy));
        }
    }
    Ok(pairs)
}

fn copy_values(side: &str, declared: &[ValueInfo], from: &Path, to: &Path) -> Result<()> {
    for (position, info) in declared.iter().enumerate() {
        let file_name = format!("{side}_{position}.pb");
        if from.join(&file_name).exists() {
            let (name, value) = file::load_named_value(&from.join(&file_name), &info.ty)?;
            file::save_value(&value, &name, &to.join(file_name))?;
        }
    }
    Ok(())
}
