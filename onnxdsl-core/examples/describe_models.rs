//! For `judge_text.py`: writes the text forms and the problems of each `.onnx` file in a folder.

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
        }
    }
    Ok(())
}
