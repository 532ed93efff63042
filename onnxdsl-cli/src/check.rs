//! `onnxdsl check`: reports what is wrong with models.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use onnxdsl::{Model, Problem, Result};
use serde::{Serialize, Serializer};

use crate::Verdict;
use crate::terminal::{self, BAD, DOUBTFUL, Escaped, GOOD, paint};

/// Checks models' structure, operators, types and shapes, and warns of what onnxruntime refuses.
///
/// The exit status is 1 if a model has an error or cannot be read.
#[derive(clap::Args)]
#[command(after_help = examples![
    "check model.onnx",
    "check model.onnx other.onnx --strict",
])]
pub(crate) struct Check {
    /// The .onnx or .onnxtxt files
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print a JSON array with the problems of each file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    file: String,
    valid: bool,
    #[serde(serialize_with = "serialize_problems")]
    problems: Vec<Problem>,
}

impl Check {
    pub(crate) fn execute(self) -> Result<Verdict> {
        let reports = terminal::working_through("checking", &self.models, |path| Report::of(path));
        let mut problems = reports.iter().flat_map(|report| &report.problems);
        let has_failed = problems.any(|problem| self.strict || problem.is_error());
        match self.json {
            true => terminal::print_json(reports)?,
            false => reports.iter().try_for_each(terminal::print)?,
        }
        Ok(if has_failed { Verdict::Failed } else { Verdict::Passed })
    }
}

impl Report {
    fn of(path: &Path) -> Self {
        let problems = Model::load(path).map_or_else(|error| vec![error.into()], |it| it.check());
        let valid = !problems.iter().any(Problem::is_error);
        Self { file: path.display().to_string(), valid, problems }
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = Escaped(&self.file);
        if self.problems.is_empty() {
            return writeln!(f, "{file}: {}", paint(GOOD, "ok"));
        }
        self.problems.iter().try_for_each(|problem| {
            let style = if problem.is_error() { BAD } else { DOUBTFUL };
            write!(f, "{file}: {}: ", paint(style.bold(), problem.severity))?;
            problem.node.iter().try_for_each(|node| write!(f, "{}: ", Escaped(node)))?;
            writeln!(f, "{}", Escaped(&problem.message))
        })
    }
}

fn serialize_problems<S: Serializer>(problems: &[Problem], to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Json<'a> {
        severity: String,
        node: &'a Option<String>,
        message: &'a str,
    }
    to.collect_seq(problems.iter().map(|Problem { severity, node, message, .. }| Json {
        severity: severity.to_string(),
        node,
        message,
    }))
}
