//! `cargo xtask`: the development tasks that need Python.

mod conformance;
mod onnxruntime;
mod python;

use std::process::{Command, ExitCode};

use python::Python;

type Result<T = ()> = std::result::Result<T, String>;

const USAGE: &str = "usage: cargo xtask TASK

  generate [--check]     rewrite the generated sources, or only check that they are current
  conformance [NAME...]  judge the library against NumPy, onnx and onnxruntime
  bench [GROUP...]       time the library beside NumPy, onnx and onnxruntime
  test-ort               run the tests of scripts with the feature `ort`, in the wheel's onnxruntime
  check-reference        build the API reference, and check its examples and links
  lint-python            run ruff on all Python, and mypy on what is no test";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let outcome = match arguments[..] {
        ["generate"] | ["generate", "--check"] => generate(&arguments[1..]),
        ["conformance", ref names @ ..] => conformance::run(names),
        ["bench", ref groups @ ..] => bench(groups),
        ["test-ort"] => onnxruntime::test(),
        ["check-reference"] => check_reference(),
        ["lint-python"] => lint_python(),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(USAGE.into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn generate(options: &[&str]) -> Result {
    Python::prepare()?.run(&[&["xtask/generate/main.py"], options].concat())
}

fn bench(groups: &[&str]) -> Result {
    let python = Python::prepare()?;
    if groups.is_empty() || groups.iter().any(|group| ["models", "precision"].contains(group)) {
        python.install(conformance::LARGE_REQUIREMENTS)?;
    }
    python.run(&[&["benches/compare.py"], groups].concat())
}

/// The cargo that started this task.
fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn check_reference() -> Result {
    let mut rustdoc = cargo();
    rustdoc.args(["doc", "--workspace", "--features", "onnxdsl/ort", "--no-deps"]);
    python::run(rustdoc.env("RUSTDOCFLAGS", "-D warnings"))?;
    let target = std::env::var("CARGO_TARGET_DIR").unwrap_or("target".into());
    Python::prepare()?.run(&["xtask/check_reference.py", &format!("{target}/doc/onnxdsl")])
}

fn lint_python() -> Result {
    let python = Python::prepare()?;
    python.install("xtask/requirements.txt")?;
    python.run(&["-m", "ruff", "check", "."])?;
    python.run(&[
        "-m",
        "mypy",
        "--strict",
        "--cache-dir=target/mypy",
        "xtask/generate",
        "xtask/check_reference.py",
        "benches",
        "fuzz",
    ])
}
