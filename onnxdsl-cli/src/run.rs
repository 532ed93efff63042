//! `onnxdsl run`: evaluates a model on inputs from files.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use onnxdsl_core::file::{self, numpy::npy};
use onnxdsl_core::ir::Graph;
use onnxdsl_core::text::write_value;
use onnxdsl_core::{Context, Name, Result, Type, Value, bail, error};
use onnxdsl_eval::{Plan, RunOptions};

use crate::terminal::{self, Escaped};

/// Runs a model, and prints or saves its results.
#[derive(clap::Args)]
pub(crate) struct Run {
    /// The .onnx or .onnxtxt file
    model: PathBuf,
    /// An input by its name, from a .npy or .pb file; comes before --inputs and the model's default
    #[arg(value_name = "NAME=FILE")]
    named: Vec<String>,
    /// A folder in which input_K.pb is the K-th input that has no initializer
    #[arg(long, value_name = "DIR")]
    inputs: Option<PathBuf>,
    /// Instead of printing the K-th output, write it to output_K.pb in this folder, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    outputs: Option<PathBuf>,
    /// Make random operators give the same values in every run
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Fail if the inputs and computed values need more memory than this, such as 4096, 64K, 512M or 2G
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    max_memory: Option<usize>,
    /// Fail if all loops together need more trips than this
    #[arg(long, value_name = "N")]
    max_trips: Option<u64>,
    /// Use at most this many threads, or one per core for 0. The results are the same for any number
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
}

impl Run {
    pub(crate) fn execute(self) -> Result<()> {
        let model = file::load_model(&self.model)?;
        let cannot_run = || format!("cannot run `{}`", self.model.display());
        let plan = Plan::new(&model).context(cannot_run)?;
        let named = self.named.iter().map(|argument| read_named(argument, &model.graph));
        let mut inputs = named.collect::<Result<_>>()?;
        if let Some(folder) = &self.inputs {
            read_folder(folder, &model.graph, &mut inputs)?;
        }
        let options = RunOptions {
            seed: self.seed,
            memory_limit: self.max_memory,
            trip_limit: self.max_trips,
            threads: self.threads,
            observer: None,
        };
        let results = terminal::working("running", || plan.run_with(inputs, options));
        let results = results.context(cannot_run)?;
        match &self.outputs {
            Some(folder) => write_folder(folder, &model.graph, &results),
            None => print(&model.graph, &results),
        }
    }
}

fn parse_bytes(text: &str) -> Result<usize> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: usize = match &*text[digits.len()..].to_ascii_uppercase() {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        _ => bail!("the units are K, M and G"),
    };
    let count: usize = digits.parse().map_err(|_| error!("expected a whole number"))?;
    count.checked_mul(unit).ok_or_else(|| error!("it is too large"))
}

fn read_named(argument: &str, graph: &Graph) -> Result<(Name, Value)> {
    // A name may itself hold a `=`, and so may a path.
    let splits = argument.match_indices('=').map(|(at, _)| (&argument[..at], &argument[at + 1..]));
    let mut matches = splits.filter_map(|(name, path)| {
        Some((graph.inputs.iter().find(|input| input.name == name)?, Path::new(path)))
    });
    let Some((input, path)) = matches.next() else {
        let names: Vec<_> = graph.inputs.iter().map(|input| &input.name).collect();
        bail!("expected NAME=FILE, found `{argument}`; the model's inputs are {names:?}");
    };
    let value = read_value(path, &input.ty).context(|| format!("input `{}`", input.name))?;
    Ok((input.name.clone(), value))
}

fn read_value(path: &Path, ty: &Type) -> Result<Value> {
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("pb") => file::load_value(path, ty),
        _ => npy::load(path).map(Value::from),
    }
}

/// Adds the required inputs that `given` lacks.
fn read_folder(folder: &Path, graph: &Graph, given: &mut Vec<(Name, Value)>) -> Result<()> {
    let named = given.len();
    for (position, input) in graph.required_inputs().enumerate() {
        if given[..named].iter().all(|(name, _)| *name != input.name) {
            let value = file::load_value(&folder.join(format!("input_{position}.pb")), &input.ty);
            given.push((input.name.clone(), value.context(|| format!("input `{}`", input.name))?));
        }
    }
    Ok(())
}

fn print(graph: &Graph, results: &[Value]) -> Result<()> {
    graph.outputs.iter().zip(results).try_for_each(|(output, value)| {
        let elements = fmt::from_fn(|f| write_value(value, f));
        terminal::print(format_args!("{}: {}\n{elements}\n", Escaped(&output.name), value.ty()))
    })
}

fn write_folder(folder: &Path, graph: &Graph, results: &[Value]) -> Result<()> {
    let path_of = |position| folder.join(format!("output_{position}.pb"));
    for (position, value) in results.iter().enumerate() {
        file::check_value_replaceable(&path_of(position), Some(value))?;
    }
    fs::create_dir_all(folder).context(|| format!("cannot make `{}`", folder.display()))?;
    for (position, (output, value)) in graph.outputs.iter().zip(results).enumerate() {
        file::save_value(value, &output.name, &path_of(position))?;
    }
    Ok(())
}
