//! For `judge_conversion.py`: converts each `CASES/*/model.onnx` to an opset, and runs the saved file
//! on the case's inputs. `OUT` gets the models and outputs in the layout of `CASES`. A line has a
//! case's name, then `converted`, `refused` or `failed`, then any error, between tabs.

use std::path::Path;
use std::{env, fs};

use onnxdsl_core::convert::to_opset;
use onnxdsl_core::ir::Model;
use onnxdsl_core::{Result, bail, error, file};
use onnxdsl_eval::Plan;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [cases, opset, out] = &arguments[..] else { bail!("usage: convert_cases CASES OPSET OUT") };
    let opset = opset.parse().map_err(|_| error!("`{opset}` is not an opset"))?;
    for entry in fs::read_dir(cases)? {
        let case = entry?;
        let mut model = file::load_model(&case.path().join("model.onnx"))?;
        let outcome = match to_opset(&mut model, opset) {
            Err(error) => format!("refused\t{error}"),
            Ok(()) => {
                match save_and_run(&model, &case.path(), &Path::new(out).join(case.file_name())) {
                    Err(error) => format!("failed\t{error}"),
                    Ok(()) => "converted\t".into(),
                }
            }
        };
        println!("{}\t{outcome}", case.file_name().display());
    }
    Ok(())
}

fn save_and_run(model: &Model, case: &Path, out: &Path) -> Result<()> {
    fs::create_dir_all(out)?;
    file::save_model(model, &out.join("model.onnx"))?;
    let model = file::load_model(&out.join("model.onnx"))?;
    let plan = Plan::new(&model)?;
    for entry in fs::read_dir(case)? {
        let data = entry?;
        if !data.path().is_dir() {
            continue;
        }
        let inputs = model.graph.required_inputs().enumerate().map(|(position, input)| {
            let path = data.path().join(format!("input_{position}.pb"));
            Ok((input.name.clone(), file::load_value(&path, &input.ty)?))
        });
        let folder = out.join(data.file_name());
        fs::create_dir_all(&folder)?;
        for (position, value) in plan.run(inputs.collect::<Result<_>>()?)?.iter().enumerate() {
            file::save_value(value, "", &folder.join(format!("output_{position}.pb")))?;
        }
    }
    Ok(())
}
