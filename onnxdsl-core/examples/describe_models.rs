//! For `judge_text.py`: writes the text forms and the problems of each `.onnx` file in a folder.
//! Then it parses that text, and the one from `onnx.printer` beside it.

use std::path::Path;
use std::{env, fs};

use onnxdsl_core::check::check;
use onnxdsl_core::{Result, error, file, text};

fn main() -> Result<()> {
    let folder = env::args_os().nth(1).ok_or_else(|| error!("usage: describe_models FOLDER"))?;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "onnx") {
            let model = file::load_model(&path)?;
            let problems: String = check(&model).iter().map(|found| format!("{found}\n")).collect();
            fs::write(path.with_extension("onnxtxt"), text::print(&model))?;
            fs::write(path.with_extension("golden"), text::print_golden(&model))?;
            fs::write(path.with_extension("problems"), problems)?;
            read_back(&path.with_extension("onnxtxt"), &path.with_extension("from_ours"))?;
            read_back(&path.with_extension("onnxtext"), &path.with_extension("from_theirs"))?;
        }
    }
    Ok(())
}

/// Writes the model in the file `text` as protobuf, or the error as a line that starts `error`.
fn read_back(text: &Path, result: &Path) -> Result<()> {
    match file::load_model(text) {
        Ok(model) => file::save_model(&model, result),
        Err(error) => Ok(fs::write(result, format!("error: {error}"))?),
    }
}
