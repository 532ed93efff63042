//! How every command talks to its user.
//!
//! Text from a model or a path must pass through [`Escaped`], so that it cannot steer the terminal.

use std::fmt::{self, Display};
use std::io::{ErrorKind, Write};
use std::time::Duration;

use anstream::ColorChoice;
use anstream::adapter::strip_str;
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use onnxdsl::{Error, Result};
use serde::Serialize;

use crate::within;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const HEADING: Style = Style::new().bold();
const BAR: &str = "{spinner} {msg} {bar:40} {pos}/{len} ({elapsed})";

/// Text without control characters, line separators or changes of direction.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rearranges_text = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        self.0.chars().try_for_each(|c| match c.is_control() || rearranges_text(c) {
            true => write!(f, "{}", c.escape_unicode()),
            false => write!(f, "{c}"),
        })
    }
}

/// Writes to standard output. Colours are dropped unless that is a terminal and `NO_COLOR` is unset.
pub(crate) fn print(text: impl Display) -> Result<()> {
    let (mut out, mut text) = (anstream::stdout(), text.to_string());
    // Left to the stream, this would cost a write for each line that has a colour.
    if out.current_choice() == ColorChoice::Never {
        text = strip_str(&text).to_string();
    }
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        printed => printed.map_err(Error::from).map_err(within("cannot write to standard output")),
    }
}

/// One line of JSON, in printable ASCII so that it is safe on a terminal too.
pub(crate) fn print_json(value: impl Serialize) -> Result<()> {
    let json = serde_json::to_string(&value).expect("every key is a string");
    print(fmt::from_fn(|f| {
        json.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => write!(f, "{}", char::from(byte)),
            _ => write!(f, "\\u{unit:04x}"),
        })?;
        writeln!(f)
    }))
}

pub(crate) fn print_error(error: &Error) {
    let message = error.to_string();
    let lines: Vec<_> = message.lines().map(|line| Escaped(line).to_string()).collect();
    // With standard error closed, the exit status is all that is left to say.
    let _ = writeln!(anstream::stderr(), "{}: {}", paint(BAD.bold(), "error"), lines.join("\n"));
}

pub(crate) fn print_warning(message: &str) {
    let _ =
        writeln!(anstream::stderr(), "{}: {}", paint(DOUBTFUL.bold(), "warning"), Escaped(message));
}

pub(crate) fn paint(style: Style, text: impl Display) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{style}{text}{style:#}"))
}

/// Does `work` with a spinner on standard error, if that is a terminal.
pub(crate) fn working<R>(doing: &'static str, work: impl FnOnce() -> R) -> R {
    let _spinner = progress(ProgressBar::new_spinner(), "{spinner} {msg} ({elapsed})", doing);
    work()
}

/// Does `work` on each item, with a bar on standard error if that is a terminal.
pub(crate) fn working_through<T, R>(
    doing: &'static str,
    items: &[T],
    work: impl FnMut(&T) -> R,
) -> Vec<R> {
    let bar = ProgressBar::new(items.len() as u64);
    let bar = progress(bar, BAR, doing);
    bar.wrap_iter(items.iter()).map(work).collect()
}

/// A bar on standard error, if that is a terminal, for work that goes through several stages.
pub(crate) struct Stages(ProgressBar);

impl Stages {
    pub(crate) fn start(doing: &'static str) -> Self {
        Self(progress(ProgressBar::new(1), BAR, doing))
    }

    pub(crate) fn show(&self, doing: &'static str, done: usize, total: usize) {
        self.0.set_message(doing);
        self.0.set_length(total as u64);
        self.0.set_position(done as u64);
    }
}

/// It clears itself when dropped.
fn progress(bar: ProgressBar, template: &str, doing: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear).with_message(doing);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}
