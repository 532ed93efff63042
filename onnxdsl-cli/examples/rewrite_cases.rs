//! For `judge_conversion.py` and `judge_optimizer.py`: rewrites each `CASES/*/model.onnx`, and runs
//! the saved file on the case's inputs. `OUT` gets the models and outputs in the layout of `CASES`.
//! A line has a case's name, then `rewritten`, `refused` or `failed`, then any error, between tabs.
//!
//! `convert N` converts to opset N. `optimize N` makes constants of the inputs after the first N,
//! and optimises.

use std::path::Path;
use std::{env, fs};

use onnxdsl_core::convert::{Goal, convert, lowest_ir_version};
use onnxdsl_core::ir::{Initializer, Model};
use onnxdsl_core::{Result, bail, error, file, passes};
use onnxdsl_eval::Plan;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [cases, action, number, out] = &arguments[..] else {
        bail!("usage: rewrite_cases CASES convert|optimize N OUT")
    };
    let number: u16 = number.parse().map_err(|_| error!("`{number}` is not a number"))?;
    for entry in fs::read_dir(cases)? {
        let case = entry?;
        let mut model = file::load_model(&case.path().join("model.onnx"))?;
        let rewritten = match action.as_str() {
            "convert" => {
                convert(&mut model, Goal::at(number.into()), Some(onnxdsl_eval::execute)).map(drop)
            }
            "optimize" => {
                store_inputs(&mut model, &case.path(), number.into())?;
                passes::optimize(&mut model, onnxdsl_eval::execute).map(drop)
            }
            _ => bail!("there is no action `{action}`"),
        };
        let outcome = match rewritten {
            Err(error) => format!("refused\t{error}"),
            Ok(()) => {
                match save_and_run(&model, &case.path(), &Path::new(out).join(case.file_name())) {
                    Err(error) => format!("failed\t{error}"),
                    Ok(()) => "rewritten\t".into(),
                }
            }
        };
        println!("{}\t{outcome}", case.file_name().display());
    }
    Ok(())
}

/// Turns the last inputs into initializers while they are tensors, but leaves at least `kept`.
fn store_inputs(model: &mut Model, case: &Path, kept: usize) -> Result<()> {
    let graph = &mut model.graph;
    if !graph.initializers.is_empty() || case.join("test_data_set_1").exists() {
        return Ok(());
    }
    while graph.inputs.len() > kept
        && let Some(input) = graph.inputs.pop_if(|input| input.ty.dtype().is_some())
    {
        let path = case.join(format!("test_data_set_0/input_{}.pb", graph.inputs.len()));
        let array = file::load_value(&path, &input.ty)?.into_tensor()?;
        graph.initializers.push(Initializer::new(input.name, array));
    }
    model.ir_version = model.ir_version.max(lowest_ir_version(model));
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
