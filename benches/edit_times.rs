//! The group `edits` of `cargo xtask bench`. Prints the best seconds of loading, editing and saving
//! MiniLM, and of only loading and saving it. The two take turns.

use std::path::Path;
use std::time::Instant;

use onnxdsl::edit::Rule;
use onnxdsl::prelude::*;
use onnxdsl::{DataType, Error, Result};

const ROUNDS: usize = 9;
const MIDDLE: &str = "/encoder/layer.2/output/LayerNorm/Add_1_output_0";
const BIAS: &str = "encoder.layer.3.output.dense.bias";

#[script]
fn power(x: &Tensor<f32>) -> Tensor<f32> {
    op::pow(x, Tensor::scalar(2.0_f32))
}

#[script]
fn product(x: &Tensor<f32>) -> Tensor<f32> {
    x * x
}

fn edited(model: &Model, edit: &str) -> Result<Model> {
    match edit {
        "cut" => model.with_only_outputs([MIDDLE]),
        "add-output" => model.with_outputs([MIDDLE]),
        "rename" => model.renamed("input_ids", "ids"),
        "input-type" => model.with_input_type("input_ids", DataType::I32),
        "fix-size" => model.with_size("batch_size", 1),
        "free-size" => {
            model.with_input_shapes(model.graph().inputs().map(|it| (it.name(), shape![batch, 9])))
        }
        "weights" => {
            let mut changed = Weights::new();
            changed.insert(BIAS, &(model.weights().get::<f32>(BIAS)? * 2))?;
            model.with_weights(&changed)
        }
        "replace-nodes" => model.replace_nodes("Pow", |node| Some(product(&node.input(0)))),
        "rewrite" => Ok(model.rewrite([&Rule::new(power::export(), product::export())?])?.0),
        _ => Err(Error::new(format!("there is no edit `{edit}`"))),
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [edit, source, folder] = &arguments[..] else {
        return Err(Error::new("run this through `cargo xtask bench`"));
    };
    let (mut source, out) = (Path::new(source).to_owned(), Path::new(folder).join("edited.onnx"));
    if edit == "free-size" {
        let fixed =
            Model::load(&source)?.with_size("batch_size", 1)?.with_size("sequence_length", 9)?;
        source = Path::new(folder).join("fixed.onnx");
        fixed.optimize()?.save(&source)?;
    }
    let seconds = |change: &dyn Fn(&Model) -> Result<Model>| {
        let start = Instant::now();
        change(&Model::load(&source)?)?.save(&out).map(|()| start.elapsed().as_secs_f64())
    };
    let (mut with_edit, mut without) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..ROUNDS {
        with_edit = with_edit.min(seconds(&|model| edited(model, edit))?);
        without = without.min(seconds(&|model| Ok(model.clone()))?);
    }
    println!("{with_edit} {without}");
    Ok(())
}
