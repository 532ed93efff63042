//! The `onnxdsl` command.

mod draw;
mod run;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Works with ONNX models.
#[derive(Parser)]
#[command(name = "onnxdsl", version)]
enum Command {
    Run(run::Run),
    Draw(draw::Draw),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(run) => run.execute(),
        Command::Draw(draw) => draw.execute(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // With standard error closed, the exit status is all that is left to say.
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}
