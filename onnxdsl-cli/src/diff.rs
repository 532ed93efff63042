//! `onnxdsl diff`: compares two models.

use std::fmt;
use std::path::PathBuf;

use anstyle::Style;
use onnxdsl::{Model, Result};
use serde::Serialize;

use crate::Verdict;
use crate::terminal::{self, BAD, Escaped, GOOD, HEADING, paint};

/// Compares two models by structure and weights, whatever their internal names and node order.
///
/// The exit status is 1 if they differ, and 2 if one cannot be read.
#[derive(clap::Args)]
#[command(after_help = examples!["diff model.onnx other.onnx"])]
pub(crate) struct Diff {
    /// The .onnx or .onnxtxt file whose lines are marked with -
    old: PathBuf,
    /// The .onnx or .onnxtxt file whose lines are marked with +
    new: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    same: bool,
    diff: Option<&'a str>,
}

impl Diff {
    pub(crate) fn execute(self) -> Result<Verdict> {
        let diff = terminal::working("comparing", || self.compare())?;
        if self.json {
            terminal::print_json(Report { same: diff.is_none(), diff: diff.as_deref() })?;
        } else if let Some(diff) = &diff {
            terminal::print(fmt::from_fn(|f| self.write(diff, f)))?;
        }
        Ok(if diff.is_some() { Verdict::Failed } else { Verdict::Passed })
    }

    fn compare(&self) -> Result<Option<String>> {
        let difference = Model::load(&self.old)?.diff(&Model::load(&self.new)?);
        Ok(difference.map(|difference| difference.to_string()))
    }

    fn write(&self, diff: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (mark, path) in [("---", &self.old), ("+++", &self.new)] {
            writeln!(f, "{mark} {}", Escaped(&path.to_string_lossy()))?;
        }
        diff.lines().try_for_each(|line| {
            let style = match line.chars().next() {
                Some('-') => BAD,
                Some('+') => GOOD,
                Some('@') => HEADING,
                _ => Style::new(),
            };
            writeln!(f, "{}", paint(style, line))
        })
    }
}
