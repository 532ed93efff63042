//! The `onnxdsl` command.

/// The end of a subcommand's help. A test runs each line.
macro_rules! examples {
    ($($arguments:literal),+ $(,)?) => { concat!("Examples:", $("\n  onnxdsl ", $arguments),+) };
}

mod check;
mod compare;
mod completions;
mod convert;
mod diff;
mod draw;
mod edit;
#[cfg(unix)]
mod interrupt;
mod optimize;
mod quantize;
mod rewrite;
mod run;
mod show;
mod terminal;
mod test;
mod to_rust;
mod weights;

use std::fmt::Display;
use std::process::ExitCode;

use clap::Parser;
use onnxdsl::Error;

/// Works with ONNX models.
#[derive(Parser)]
#[command(name = "onnxdsl", version)]
enum Command {
    Show(show::Show),
    Check(check::Check),
    Diff(diff::Diff),
    Test(test::Test),
    Convert(convert::Convert),
    Optimize(optimize::Optimize),
    Edit(edit::Edit),
    Weights(weights::WeightsCommand),
    Rewrite(rewrite::Rewrite),
    Quantize(quantize::Quantize),
    Compare(compare::Compare),
    Run(run::Run),
    Draw(draw::Draw),
    ToRust(to_rust::ToRust),
    Completions(completions::Completions),
}

/// What a command that judges models has found.
enum Verdict {
    Passed,
    Failed,
}

fn main() -> ExitCode {
    #[cfg(unix)]
    interrupt::clean_up_on_signals();
    let outcome = match Command::parse() {
        Command::Show(show) => show.execute(),
        Command::Check(check) => return exit_status(check.execute()),
        Command::Diff(diff) => return exit_status(diff.execute()),
        Command::Test(test) => return exit_status(test.execute()),
        Command::Convert(convert) => convert.execute(),
        Command::Optimize(optimize) => optimize.execute(),
        Command::Edit(edit) => edit.execute(),
        Command::Weights(weights) => weights.execute(),
        Command::Rewrite(rewrite) => rewrite.execute(),
        Command::Quantize(quantize) => quantize.execute(),
        Command::Compare(compare) => return exit_status(compare.execute()),
        Command::Run(run) => run.execute(),
        Command::Draw(draw) => draw.execute(),
        Command::ToRust(to_rust) => to_rust.execute(),
        Command::Completions(completions) => completions.execute(),
    };
    exit_status(outcome.map(|()| Verdict::Passed))
}

/// Says what was being done when an error happened.
fn within(context: impl Display) -> impl FnOnce(Error) -> Error {
    move |cause| Error::new(format!("{context}: {}", cause.message()))
}

/// As with `diff` and `grep`, 1 is an answer and 2 is trouble.
fn exit_status(outcome: onnxdsl::Result<Verdict>) -> ExitCode {
    match outcome {
        Ok(Verdict::Passed) => ExitCode::SUCCESS,
        Ok(Verdict::Failed) => ExitCode::FAILURE,
        Err(error) => {
            // A line of this program would mean nothing to its user.
            terminal::print_error(&Error::new(error.message()));
            ExitCode::from(2)
        }
    }
}
