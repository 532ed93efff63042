//! The checks against outside judges.

use std::time::Instant;

use crate::Result;
use crate::python::Python;

/// Each check's name, and the command lines that must all succeed. A line is a script of
/// `tests/conformance` and its arguments, and runs in the workspace's root.
#[rustfmt::skip]
const CHECKS: &[(&str, &[&str])] = &[
    ("arranging", &["judge_arranging.py"]),
    ("arrays", &["judge_arrays.py"]),
    ("check", &["write_node_cases.py target/node-cases", "judge_check.py target/node-cases"]),
    ("files", &["write_node_cases.py target/node-cases", "judge_files.py target/node-cases", "judge_text.py target/node-cases"]),
    ("indexing", &["judge_indexing.py . --seed 1", "judge_indexing.py . --seed 2", "judge_indexing.py . --seed 3"]),
    ("layers", &["judge_layers.py"]),
    ("inference", &["write_node_cases.py target/node-cases", "judge_inference.py target/node-cases"]),
    ("math", &["judge_math.py"]),
    ("ml", &["judge_ml.py"]),
    ("models", &["judge_models.py .", "judge_examples.py"]),
    ("operators", &["judge_operators.py"]),
    ("to-rust", &["write_node_cases.py target/node-cases", "judge_to_rust.py target/node-cases"]),
    ("vision", &["judge_vision.py"]),
];

/// Runs the named checks, or all if none is named. A failure does not stop the later ones.
pub(crate) fn run(names: &[&str]) -> Result {
    let known: Vec<&str> = CHECKS.iter().map(|&(name, _)| name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        return Err(format!("there is no check `{name}`; choose from: {}", known.join(", ")));
    }
    let python = Python::prepare()?;
    let (mut passed, mut failed) = (0, Vec::new());
    for &(name, lines) in CHECKS.iter().filter(|(name, _)| names.is_empty() || names.contains(name))
    {
        let start = Instant::now();
        match lines.iter().try_for_each(|line| run_line(&python, line)) {
            Ok(()) => passed += 1,
            Err(message) => {
                eprintln!("{message}");
                failed.push(name);
            }
        }
        println!("{name} took {:.0?}", start.elapsed());
    }
    println!("conformance: {passed} passed, {} failed", failed.len());
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", "))) }
}

fn run_line(python: &Python, line: &str) -> Result {
    let line = format!("tests/conformance/{line}");
    python.run(&line.split_whitespace().collect::<Vec<_>>())
}
