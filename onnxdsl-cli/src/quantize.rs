//! `onnxdsl quantize`: writes a model with narrower numbers, and says how far its results move.

use std::path::PathBuf;

use onnxdsl::quantize::{KeptNode, OutputError, Precision, QuantizeOptions, QuantizeReport};
use onnxdsl::{Model, Result};
use serde_json::json;

use crate::terminal::{self, Stages};
use crate::test::parse_tolerance;
use crate::within;

/// Makes a model smaller with f16, int8 or int4, and measures the error on samples.
///
/// The error is |found - expected| / |expected| in the Euclidean norm, for the worst output on the
/// worst sample. With --max-error, the nodes that add the most error stay wide until the bound
/// holds. If it cannot hold, nothing is written.
#[derive(clap::Args)]
#[command(after_help = examples![
    "quantize model.onnx --to f16 --out half.onnx",
    "quantize model.onnx --to int8 --samples samples --max-error 0.02 --out small.onnx",
])]
pub(crate) struct Quantize {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// One of f16, int8, int4 and int8-static, which needs samples
    #[arg(long, value_name = "PRECISION")]
    to: Precision,
    /// A folder with test_data_set_N/input_K.pb, as in ONNX's tests; may be given several times
    #[arg(long, value_name = "DIR")]
    samples: Vec<PathBuf>,
    /// The largest error to accept on the samples, such as 0.05
    #[arg(long, value_name = "E", value_parser = parse_tolerance)]
    max_error: Option<f64>,
    /// Leave the node that has this name, result or weight as it is; may be given several times
    #[arg(long, value_name = "NAME")]
    keep: Vec<String>,
    /// Leave the nodes of this operator as they are; may be given several times
    #[arg(long, value_name = "OP")]
    keep_op: Vec<String>,
    /// How many int4 weights share a scale; the default is 32
    #[arg(long, value_name = "N")]
    block_size: Option<usize>,
    /// Turn the inputs that have a default into constants, so that they can be quantised
    #[arg(long)]
    freeze_defaults: bool,
    /// The file to write, which may be the model's own
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Print one JSON object, which lists every node that was kept wide
    #[arg(long)]
    json: bool,
}

impl Quantize {
    pub(crate) fn execute(self) -> Result<()> {
        let (model, report) = self.write()?;
        model.warnings().for_each(terminal::print_warning);
        if self.json {
            terminal::print_json(self.to_json(&report))
        } else {
            terminal::print(report)
        }
    }

    fn write(&self) -> Result<(Model, QuantizeReport)> {
        let stages = Stages::start("loading");
        let model = Model::load(&self.model)?;
        let options =
            self.options().on_progress(move |it| stages.show(it.stage, it.done, it.total));
        let failed = within(format!("cannot quantise `{}`", self.model.display()));
        let (small, report) = model.quantize(&options).map_err(failed)?;
        small.save(&self.out)?;
        Ok((small, report))
    }

    fn options(&self) -> QuantizeOptions {
        let options = QuantizeOptions::new(self.to).freeze_defaults(self.freeze_defaults);
        let options = self.samples.iter().fold(options, QuantizeOptions::samples_in);
        let options = self.keep.iter().fold(options, QuantizeOptions::keep);
        let options = self.keep_op.iter().fold(options, QuantizeOptions::keep_operator);
        let options = self.max_error.into_iter().fold(options, QuantizeOptions::max_error);
        self.block_size.into_iter().fold(options, QuantizeOptions::block_size)
    }

    fn to_json(&self, report: &QuantizeReport) -> serde_json::Value {
        let output = |output: &OutputError| json!({ "name": output.name, "error": output.error });
        let kept = |node: &KeptNode| {
            json!({
                "name": node.name,
                "op_type": node.op_type,
                "reason": node.reason.name(),
                "weight_type": node.weight_type.map(|dtype| dtype.to_string()),
            })
        };
        json!({
            "precision": self.to.to_string(),
            "bytes_before": report.bytes_before(),
            "bytes_after": report.bytes_after(),
            "samples": report.sample_count(),
            "error": report.error(),
            "outputs": Vec::from_iter(report.outputs().iter().map(output)),
            "kept": Vec::from_iter(report.kept().iter().map(kept)),
        })
    }
}
