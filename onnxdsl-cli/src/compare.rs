//! `onnxdsl compare`: runs two models, and says where their values part.

use std::fmt;
use std::path::PathBuf;

use onnxdsl::testing::Tolerance;
use onnxdsl::{CompareOptions, ComparedValue, Comparison, Model, Result, Values};
use serde_json::json;

use crate::edit::named;
use crate::run::read_named;
use crate::terminal::{self, BAD, Escaped, GOOD, HEADING, paint};
use crate::test::parse_tolerance;
use crate::{Verdict, within};

/// Runs two models on the same inputs, and measures each value that both compute.
///
/// It prints the largest error of each value, that error over the value's largest element, and the
/// cosine. The exit status is 1 if a value is beyond the tolerance or no output could be compared,
/// and 2 if a model cannot run.
#[derive(clap::Args)]
#[command(after_help = examples![
    "compare model.onnx other.onnx",
    "compare model.onnx other.onnx image=image.npy --rtol 0.01",
])]
pub(crate) struct Compare {
    /// The .onnx or .onnxtxt file whose values are expected
    first: PathBuf,
    /// The .onnx or .onnxtxt file to measure against it
    second: PathBuf,
    /// An input by its name, from a .npy or .pb file; those that are not given are made up
    #[arg(value_name = "NAME=FILE")]
    inputs: Vec<String>,
    /// Allow each value an error of ATOL + RTOL * its largest element; the default for float is 1e-4
    #[arg(long, value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// See --rtol; the default for float is 1e-6. If only one of the two is given, the other is 0
    #[arg(long, value_parser = parse_tolerance)]
    atol: Option<f64>,
    /// Decides the inputs that are made up, and the values of random operators
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Set a named size of the inputs that are made up, as in length=128
    #[arg(long, value_name = "NAME=N", value_parser = named(str::parse::<usize>))]
    size: Vec<(String, usize)>,
    /// Print one JSON object, in which an infinite error is null
    #[arg(long)]
    json: bool,
}

impl Compare {
    pub(crate) fn execute(self) -> Result<Verdict> {
        let (comparison, output_count) = terminal::working("comparing", || self.compare())?;
        let is_same = comparison.first_difference().is_none()
            && comparison.uncompared_outputs.len() < output_count;
        match self.json {
            true => terminal::print_json(to_json(&comparison, is_same))?,
            false => terminal::print(fmt::from_fn(|f| write(&comparison, is_same, f)))?,
        }
        Ok(if is_same { Verdict::Passed } else { Verdict::Failed })
    }

    /// Also gives the number of outputs that the two models have together.
    fn compare(&self) -> Result<(Comparison, usize)> {
        let (first, second) = (Model::load(&self.first)?, Model::load(&self.second)?);
        let declared: Vec<_> =
            first.graph().all_inputs().chain(second.graph().all_inputs()).collect();
        let inputs = self.inputs.iter().map(|argument| read_named(argument, &declared));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let inputs: Vec<_> = inputs.iter().map(|(name, it)| (*name, it as &dyn Values)).collect();
        let failed = within(format!(
            "cannot compare `{}` with `{}`",
            self.first.display(),
            self.second.display()
        ));
        let comparison = first.compare_with(&second, &inputs, &self.options()).map_err(failed)?;
        Ok((comparison, first.graph().outputs().len() + second.graph().outputs().len()))
    }

    fn options(&self) -> CompareOptions {
        let options = CompareOptions::new().seed(self.seed);
        let options =
            self.size.iter().fold(options, |options, (name, size)| options.size(name, *size));
        let [rtol, atol] = [self.rtol, self.atol].map(Option::unwrap_or_default);
        if self.rtol.or(self.atol).is_some() {
            options.tolerance(Tolerance { rtol, atol })
        } else {
            options
        }
    }
}

fn to_json(comparison: &Comparison, is_same: bool) -> serde_json::Value {
    let described = |value: &ComparedValue| {
        json!({
            "name": value.name,
            "node": value.node,
            "op_type": value.op_type,
            "is_output": value.is_output,
            "absolute_error": value.absolute_error,
            "relative_error": value.relative_error,
            "cosine": value.cosine,
            "mismatch": value.mismatch,
            "agrees": value.agrees,
        })
    };
    json!({
        "same": is_same,
        "first_difference": comparison.first_difference().map(described),
        "seeded_inputs": comparison.seeded_inputs,
        "uncompared_outputs": comparison.uncompared_outputs,
        "values": Vec::from_iter(comparison.values.iter().map(described)),
    })
}

fn write(comparison: &Comparison, is_same: bool, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(f, "{}", paint(HEADING, "  absolute  relative     cosine  value"))?;
    for value in &comparison.values {
        let ComparedValue { name, absolute_error, relative_error, cosine, .. } = value;
        let mark = paint(BAD, if value.agrees { ' ' } else { '!' });
        write!(
            f,
            "{mark} {absolute_error:8.1e}  {relative_error:8.1e}  {cosine:9.6}  {}",
            Escaped(name)
        )?;
        value.mismatch.iter().try_for_each(|mismatch| write!(f, ": {}", Escaped(mismatch)))?;
        writeln!(f, "{}", if value.is_output { " (output)" } else { "" })?;
    }
    if !comparison.seeded_inputs.is_empty() {
        writeln!(f, "inputs that were made up: {}", Escaped(&comparison.seeded_inputs.join(", ")))?;
    }
    if !comparison.uncompared_outputs.is_empty() {
        let names = comparison.uncompared_outputs.join(", ");
        writeln!(f, "outputs that were not compared: {}", Escaped(&names))?;
    }
    let (count, beyond) =
        (comparison.values.len(), comparison.values.iter().filter(|it| !it.agrees).count());
    let Some(ComparedValue { name, node, op_type, .. }) = comparison.first_difference() else {
        let agreed = format_args!("all {count} values are within the tolerance");
        return match is_same {
            true => writeln!(f, "{}", paint(GOOD, agreed)),
            false => writeln!(f, "{agreed}, but {}", paint(BAD, "none of them is an output")),
        };
    };
    let place = match (op_type.as_str(), node.as_str()) {
        ("", _) => format!("the output `{name}`"),
        (_, "") => format!("the {op_type} node that makes `{name}`"),
        _ => format!("the {op_type} node `{node}`, which makes `{name}`"),
    };
    writeln!(f, "{beyond} of {count} values are beyond the tolerance")?;
    writeln!(f, "{}", paint(BAD, format_args!("the models first part at {}", Escaped(&place))))
}
