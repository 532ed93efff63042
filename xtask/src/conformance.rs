//! The checks against outside judges.

use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use crate::Result;
use crate::python::Python;

const NODE_CASES: &str = "target/node-cases";

/// The check that downloads large models. It runs only if it is named.
const LARGE: &str = "real-models";
/// What onnxruntime's own tools and scikit-learn's converter need.
pub(crate) const LARGE_REQUIREMENTS: &str = "tests/conformance/large_requirements.txt";

/// Each check's name, and the command lines that must all succeed. A line is a script of
/// `tests/conformance` and its arguments, and runs in the workspace's root. The longest come first.
#[rustfmt::skip]
const CHECKS: &[(&str, &[&str])] = &[
    ("models", &["judge_models.py .", "judge_examples.py"]),
    ("cookbook", &["judge_cookbook.py"]),
    ("indexing", &["judge_indexing.py ."]),
    ("scripts", &["judge_scripts.py"]),
    ("methods", &["judge_methods.py"]),
    ("node-cases", &["check_node_cases.py target/node-cases"]),
    ("optimize", &["judge_optimizer.py target/node-cases"]),
    ("conversion", &["judge_conversion.py target/node-cases"]),
    ("to-rust", &["judge_to_rust.py target/node-cases"]),
    ("files", &["judge_files.py target/node-cases", "judge_text.py target/node-cases"]),
    ("check", &["judge_check.py target/node-cases"]),
    ("inference", &["judge_inference.py target/node-cases"]),
    ("runtime-operators", &["judge_runtime_operators.py"]),
    ("odd-files", &["judge_odd_files.py"]),
    ("edits", &["judge_edits.py target/node-cases"]),
    ("quantize", &["judge_quantizing.py target/node-cases"]),
    ("arranging", &["judge_arranging.py"]),
    ("arrays", &["judge_arrays.py"]),
    ("layers", &["judge_layers.py"]),
    ("math", &["judge_math.py"]),
    ("ml", &["judge_ml.py"]),
    ("operators", &["judge_operators.py"]),
    ("vision", &["judge_vision.py"]),
    ("vectors", &["judge_vectors.py"]),
    (LARGE, &["judge_real_models.py", "judge_real_edits.py", "judge_real_quantizing.py"]),
];

/// Runs the named checks, or all but the large one if none is named, two at a time. A failure does not stop the rest.
pub(crate) fn run(names: &[&str]) -> Result {
    let known: Vec<&str> = CHECKS.iter().map(|&(name, _)| name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        return Err(format!("there is no check `{name}`; choose from: {}", known.join(", ")));
    }
    let python = Python::prepare()?;
    if names.contains(&LARGE) {
        python.install(LARGE_REQUIREMENTS)?;
    }
    let is_chosen = |name| names.contains(&name) || names.is_empty() && name != LARGE;
    let chosen = || CHECKS.iter().filter(|&&(name, _)| is_chosen(name));
    if chosen().flat_map(|(_, lines)| *lines).any(|line| line.contains(NODE_CASES)) {
        run_line(&python, &format!("write_node_cases.py {NODE_CASES}"))?;
    }
    let queue = Mutex::new(chosen());
    let work = || {
        let checks = std::iter::from_fn(|| queue.lock().ok()?.next());
        checks
            .filter(|(name, lines)| !passes(&python, name, lines))
            .map(|&(name, _)| name)
            .collect::<Vec<_>>()
    };
    let failed = thread::scope(|scope| {
        let other = scope.spawn(work);
        [work(), other.join().unwrap_or_else(|_| vec!["the runner"])].concat()
    });
    println!("conformance: {} passed, {} failed", chosen().count() - failed.len(), failed.len());
    if failed.is_empty() { Ok(()) } else { Err(format!("failed: {}", failed.join(", "))) }
}

fn passes(python: &Python, name: &str, lines: &[&str]) -> bool {
    let start = Instant::now();
    let outcome = lines.iter().try_for_each(|line| run_line(python, line));
    println!("{name} took {:.0?}", start.elapsed());
    outcome.inspect_err(|message| eprintln!("{message}")).is_ok()
}

fn run_line(python: &Python, line: &str) -> Result {
    let line = format!("tests/conformance/{line}");
    python.run(&line.split_whitespace().collect::<Vec<_>>())
}
