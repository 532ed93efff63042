//! `onnxdsl test`: runs folders in the layout of ONNX's backend tests.

use std::fmt;
use std::path::PathBuf;

use onnxdsl::Result;
use onnxdsl::testing::{Tolerance, find_cases, run_case};
use serde::Serialize;

use crate::Verdict;
use crate::terminal::{self, BAD, Escaped, GOOD, paint};

/// Runs test cases in ONNX's layout, and lists those that fail.
///
/// A case is a folder with model.onnx, and with input_K.pb and output_K.pb in each
/// test_data_set_N. Floats are compared with the rtol and atol in its data.json or tolerance.json,
/// or else with 1e-3 and 1e-7. The exit status is 1 if a case fails.
#[derive(clap::Args)]
#[command(after_help = examples![
    "test cases",
    "test cases --rtol 1e-2 --atol 1e-5",
])]
pub(crate) struct Test {
    /// Cases, or folders of them
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// With --atol, allow floats an error of ATOL + RTOL * |expected| in every case
    #[arg(long, requires = "atol", value_parser = parse_tolerance)]
    rtol: Option<f64>,
    /// See --rtol
    #[arg(long, requires = "rtol", value_parser = parse_tolerance)]
    atol: Option<f64>,
    /// Print one JSON object, which lists every case
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    passed: usize,
    failed: usize,
    cases: Vec<Outcome>,
}

#[derive(Serialize)]
struct Outcome {
    case: String,
    failure: Option<String>,
}

impl Test {
    pub(crate) fn execute(self) -> Result<Verdict> {
        let cases = self.folders.iter().map(find_cases).collect::<Result<Vec<_>>>()?.concat();
        let tolerance = self.rtol.zip(self.atol).map(|(rtol, atol)| Tolerance { rtol, atol });
        let outcomes = terminal::working_through("testing", &cases, |case| Outcome {
            case: case.display().to_string(),
            failure: run_case(case, tolerance).err().map(|error| error.message().to_owned()),
        });
        let failed = outcomes.iter().filter(|outcome| outcome.failure.is_some()).count();
        let passed = outcomes.len() - failed;
        if self.json {
            terminal::print_json(Report { passed, failed, cases: outcomes })?;
        } else {
            terminal::print(fmt::from_fn(|f| {
                outcomes.iter().try_for_each(|outcome| outcome.write_failure(f))?;
                let style = if failed > 0 { BAD } else { GOOD };
                writeln!(f, "{}", paint(style, format_args!("{passed} passed, {failed} failed")))
            }))?;
        }
        Ok(if failed > 0 { Verdict::Failed } else { Verdict::Passed })
    }
}

pub(crate) fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("expected a number of 0 or more")
}

impl Outcome {
    fn write_failure(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(failure) = &self.failure else { return Ok(()) };
        writeln!(f, "{} {}: {}", paint(BAD, "FAILED"), Escaped(&self.case), Escaped(failure))
    }
}
