//! The command line that the examples share.

mod hub;

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use hub::Hub;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Exports a pretrained network as an ONNX model.
#[derive(Parser)]
pub struct Options {
    /// Where to write the model
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,

    /// The pretrained weights [default: downloaded from Hugging Face]
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,

    /// Also run a sample eagerly, compare that with the graph's result, and print it
    #[arg(long)]
    pub verify: bool,
}

/// Runs an example, and reports its error.
pub fn run(example: fn(&Options) -> Outcome) -> ExitCode {
    report(example(&Options::parse()))
}

pub fn report(outcome: Outcome) -> ExitCode {
    let outcome = outcome.inspect_err(|error| eprintln!("error: {error}"));
    if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Options {
    /// The file from the command line, or else `file` of the repository, downloaded once.
    pub fn weights_or_download(&self, repository: &str, file: &str) -> Outcome<PathBuf> {
        match &self.weights {
            Some(path) => Ok(path.clone()),
            None => Hub::new(|name| env::var(name).ok()).fetch(repository, file),
        }
    }

    /// The same for a file that lies beside the weights.
    pub fn beside_weights_or_download(&self, repository: &str, file: &str) -> Outcome<PathBuf> {
        Ok(self.weights_or_download(repository, file)?.with_file_name(file))
    }
}
