//! The `onnxdsl` command.

mod draw;
mod run;
mod terminal;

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
            terminal::print_error(&error);
            ExitCode::FAILURE
        }
    }
}
