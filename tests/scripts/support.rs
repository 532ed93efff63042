//! What several modules of these tests need.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use onnxdsl::prelude::*;

const CHILD_PATH: &str = "ONNXDSL_TEST_CHILD_PATH";

pub(crate) fn grid() -> Tensor<i32> {
    tensor![[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11]]
}

#[track_caller]
pub(crate) fn assert_mentions(message: impl ToString, words: &[&str]) {
    let message = message.to_string();
    for word in words {
        assert!(message.contains(word), "{word:?} is missing from: {message}");
    }
}

/// The line must be one of these tests', and end in `// here`.
#[track_caller]
pub(crate) fn assert_marked(file: &str, line: u32) {
    assert!(Path::new(file).starts_with("tests"), "reported in {file}");
    let source = std::fs::read_to_string(file).unwrap();
    let text = source.lines().nth(line as usize - 1).unwrap();
    assert!(text.ends_with("// here"), "reported at line {line}: {text}");
}

#[track_caller]
pub(crate) fn assert_reported(error: onnxdsl::Error, words: &str) {
    let location = error.location().expect("the error has a line");
    assert_mentions(&error, &[words, &location.to_string()]);
    assert_marked(location.file(), location.line());
}

/// Compares the export with `tests/golden/NAME.onnxtxt`.
#[track_caller]
pub(crate) fn assert_exports_golden(export: Export<'_>, name: &str) {
    let path = format!("tests/golden/{name}.onnxtxt");
    onnxdsl::testing::assert_golden(&export.build().unwrap(), path);
}

#[derive(Debug)]
pub(crate) struct Panic {
    pub(crate) message: String,
    pub(crate) file: String,
    pub(crate) line: u32,
}

/// The panic that `code` must end in.
#[track_caller]
pub(crate) fn panic_of<R>(code: impl FnOnce() -> R) -> Panic {
    thread_local!(static LATEST: RefCell<Option<Panic>> = const { RefCell::new(None) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let message = info.payload_as_str().unwrap_or_default().to_owned();
            let at = info.location().unwrap();
            LATEST.set(Some(Panic { message, file: at.file().to_owned(), line: at.line() }));
            report(info);
        }));
    });
    LATEST.set(None);
    assert!(panic::catch_unwind(AssertUnwindSafe(code)).is_err(), "nothing panicked");
    LATEST.take().expect("the panic is reported")
}

/// Runs the current test again in another process, where [`child_path`] gives `path`.
#[track_caller]
pub(crate) fn rerun_in_child(path: &Path, environment: &[(&str, &str)]) {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_remove("ONNXDSL_UPDATE")
        .env(CHILD_PATH, path)
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    assert_mentions(String::from_utf8_lossy(&child.stdout), &["ok. 1 passed"]);
}

pub(crate) fn child_path() -> Option<PathBuf> {
    std::env::var_os(CHILD_PATH).map(PathBuf::from)
}

pub(crate) fn int(value: i64) -> Tensor<i64> {
    Tensor::scalar(value)
}

/// How often the operator occurs, in subgraphs too.
pub(crate) fn count(model: &Model, op_type: &str) -> usize {
    fn within(graph: onnxdsl::Graph<'_>, op_type: &str) -> usize {
        let count = |node: onnxdsl::Node<'_>| {
            let inside: usize = node.subgraphs().map(|graph| within(graph, op_type)).sum();
            inside + usize::from(node.op_type() == op_type)
        };
        graph.nodes().map(count).sum()
    }
    within(model.graph(), op_type)
}

/// The operators of the main graph, in order.
pub(crate) fn operators(export: Export<'_>) -> Vec<String> {
    export.build().unwrap().graph().nodes().map(|node| node.op_type().to_owned()).collect()
}

/// The result of each runtime that this build has.
pub(crate) fn in_each_runtime<O: onnxdsl::FromValues>(
    model: &Model,
    inputs: impl Values + Clone,
) -> Vec<onnxdsl::Result<O>> {
    vec![
        #[cfg(feature = "ort")]
        model.run_in_onnxruntime(inputs.clone()),
        model.run(inputs),
    ]
}

/// The same for the saved model, which must be valid, before and after `optimize`.
pub(crate) fn everywhere<O: onnxdsl::FromValues>(
    model: &Model,
    inputs: impl Values + Clone,
) -> Vec<onnxdsl::Result<O>> {
    let saved = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert!(saved.check().iter().all(|problem| !problem.is_error()), "{:?}", saved.check());
    let models = [saved.optimize().unwrap(), saved];
    models.iter().flat_map(|model| in_each_runtime(model, inputs.clone())).collect()
}
