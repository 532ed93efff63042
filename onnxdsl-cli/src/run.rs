//! `onnxdsl run`: evaluates a model on inputs from files.

use std::path::{Path, PathBuf};

use onnxdsl::{Error, Graph, Model, Result, RunOptions, Value, ValueInfo, Values};

use crate::terminal::{self, Escaped};
use crate::within;

/// Runs a model, and prints or saves its results.
#[derive(clap::Args)]
#[command(after_help = examples![
    "run model.onnx image=image.npy",
    "run model.onnx --inputs samples/test_data_set_0 --outputs results",
])]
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
        let model = Model::load(&self.model)?;
        let inputs = self.read_inputs(model.graph())?;
        let inputs: Vec<_> = inputs.iter().map(|(name, it)| (*name, it as &dyn Values)).collect();
        let outputs =
            terminal::working("running", || model.run_named_with(&inputs, &self.options()))
                .map_err(within(format!("cannot run `{}`", self.model.display())))?;
        match &self.outputs {
            Some(folder) => outputs.save(folder),
            None => outputs.iter().try_for_each(|(name, value)| {
                terminal::print(format_args!("{}: {}\n{value}\n", Escaped(name), value.type_name()))
            }),
        }
    }

    fn options(&self) -> RunOptions<'static> {
        let options = RunOptions::new().threads(self.threads);
        let options = self.seed.into_iter().fold(options, RunOptions::seed);
        let options = self.max_memory.into_iter().fold(options, RunOptions::max_memory);
        self.max_trips.into_iter().fold(options, RunOptions::max_trips)
    }

    /// The named inputs, and then from the folder the required ones that they lack.
    fn read_inputs<'a>(&self, graph: Graph<'a>) -> Result<Vec<(&'a str, Value)>> {
        let declared: Vec<_> = graph.all_inputs().collect();
        let named = self.named.iter().map(|argument| read_named(argument, &declared));
        let mut inputs: Vec<_> = named.collect::<Result<_>>()?;
        let Some(folder) = &self.inputs else { return Ok(inputs) };
        for (position, input) in graph.inputs().enumerate() {
            if inputs[..self.named.len()].iter().all(|(name, _)| *name != input.name()) {
                inputs.push(read(input, &folder.join(format!("input_{position}.pb")))?);
            }
        }
        Ok(inputs)
    }
}

fn parse_bytes(text: &str) -> Result<usize, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: usize = match &*text[digits.len()..].to_ascii_uppercase() {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        _ => return Err("the units are K, M and G"),
    };
    let count: usize = digits.parse().map_err(|_| "expected a whole number")?;
    count.checked_mul(unit).ok_or("it is too large")
}

pub(crate) fn read_named<'a>(
    argument: &str,
    declared: &[ValueInfo<'a>],
) -> Result<(&'a str, Value)> {
    // A name may itself hold a `=`, and so may a path.
    for (at, _) in argument.match_indices('=') {
        if let Some(&input) = declared.iter().find(|input| input.name() == &argument[..at]) {
            return read(input, Path::new(&argument[at + 1..]));
        }
    }
    let names: Vec<_> = declared.iter().map(|input| input.name()).collect();
    Err(Error::new(format!(
        "expected NAME=FILE, found `{argument}`; the model's inputs are {names:?}"
    )))
}

fn read<'a>(input: ValueInfo<'a>, path: &Path) -> Result<(&'a str, Value)> {
    let name = input.name();
    Ok((name, input.load_value(path).map_err(within(format!("input `{name}`")))?))
}
