//! How every command talks to its user.
//!
//! Text from a model or a path must pass through [`Escaped`], so that it cannot steer the terminal.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
pub(crate) use onnxdsl_core::text::Escaped;
use onnxdsl_core::{Context, Error, Result};

const BAD: Style = AnsiColor::Red.on_default();

/// Writes to standard output. Colours are dropped unless that is a terminal and `NO_COLOR` is unset.
pub(crate) fn print(text: impl Display) -> Result<()> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write!(out, "{text}").and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        printed => printed.context(|| "cannot write to standard output"),
    }
}

pub(crate) fn print_error(error: &Error) {
    let message = error.to_string();
    let lines: Vec<_> = message.lines().map(|line| Escaped(line).to_string()).collect();
    // With standard error closed, the exit status is all that is left to say.
    let _ = writeln!(anstream::stderr(), "{}: {}", paint(BAD.bold(), "error"), lines.join("\n"));
}

pub(crate) fn paint(style: Style, text: impl Display) -> impl Display {
    std::fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}

/// Does `work` with a spinner on standard error, if that is a terminal.
pub(crate) fn working<R>(doing: &'static str, work: impl FnOnce() -> R) -> R {
    let spinner = ProgressBar::new_spinner()
        .with_style(progress_style("{spinner} {msg} ({elapsed})"))
        .with_finish(ProgressFinish::AndClear)
        .with_message(doing);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    work()
}

fn progress_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}
