//! The tests that need onnxruntime's library.

use crate::Result;
use crate::python::{self, Python};

const FIND_LIBRARY: &str = "\
import pathlib, onnxruntime
folder = pathlib.Path(onnxruntime.__file__).with_name('capi')
print(next(folder.glob('*onnxruntime.*')))";

/// Runs the tests of scripts and edits again, so that they ask onnxruntime too.
pub(crate) fn test() -> Result {
    let library = Python::prepare()?.output(&["-c", FIND_LIBRARY])?;
    let mut cargo = crate::cargo();
    // With `--workspace`, the other crates keep their features and are not built again.
    cargo.args(["test", "--workspace", "--features", "onnxdsl/ort"]);
    cargo.args([
        "--test",
        "agreement",
        "--test",
        "control_flow",
        "--test",
        "edits",
        "--test",
        "natural",
        "--test",
        "scripts",
    ]);
    python::run(cargo.env("ORT_DYLIB_PATH", library))
}
