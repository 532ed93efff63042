//! Models whose functions the commands have to inline.

use std::fs;

use onnxdsl::prelude::*;

use crate::support::Folder;

/// Has `model.onnxtxt` at opset 21, whose functions import `opset`.
fn with_functions(graph: &str, opset: i64, functions: &[impl AsRef<str>]) -> Folder {
    let header = format!(r#"<domain: "local", opset_import: ["": {opset}, "local": 1]>"#);
    let mut text = format!(r#"<ir_version: 10, opset_import: ["": 21, "local": 1]> {graph}"#);
    text.extend(functions.iter().map(|function| format!("\n{header} {}", function.as_ref())));
    let folder = Folder::with(&[]);
    fs::write(folder.path("model.onnxtxt"), text).unwrap();
    folder
}

#[test]
fn a_graph_that_is_passed_to_a_function_keeps_its_opset() {
    // The axes are an input in opset 21, and an attribute in 13.
    let graph = "g (bool c, float[2] x) => (float y) <int64[1] axes = {0}> {
        y = local.f (c, x) <given = t () => (float u) { u = ReduceMax <keepdims = 0> (x, axes) }> }";
    let function = "f <given> (c, a) => (b) { b = If (c) <then_branch: graph = @given,
        else_branch = e () => (float v) { v = ReduceMin <keepdims = 0, axes = [0]> (a) }> }";
    let model = Model::load(with_functions(graph, 13, &[function]).path("model.onnxtxt")).unwrap();
    for (condition, expected) in [(true, 5.0), (false, 3.0)] {
        let inputs = (Tensor::scalar(condition), tensor![3.0_f32, 5.0]);
        assert_eq!(model.run::<Tensor<f32>>(inputs).unwrap().item(), expected);
    }
}

#[test]
fn a_default_in_a_function_s_branch_is_written_as_a_constant() {
    let graph = "g (float[2] x, bool c) => (float[2] y) { y = local.f (x, c) }";
    let function = "f (a, c) => (b) { b = If (c) <
        then_branch = t (float k = {2}) => (float[2] u) { u = Mul (a, k) },
        else_branch = e () => (float[2] v) { v = Neg (a) }> }";
    let folder = with_functions(graph, 21, &[function]);
    folder.run("to-rust model.onnxtxt --out model.rs").expect(0, &[]);
    let source = fs::read_to_string(folder.path("model.rs")).unwrap();
    assert!(source.contains("if c { x * 2.0 } else { -x }"), "{source}");
}

#[test]
fn calls_that_double_are_refused_before_the_first_is_inlined() {
    let doubling = |k| format!("f{} (x) => (y) {{ t = local.f{k} (x) y = local.f{k} (t) }}", k + 1);
    let mut functions: Vec<_> = (0..80).map(doubling).collect();
    functions.push("f0 (x) => (y) { y = Neg (x) }".into());
    let folder = with_functions("g (float x) => (float y) { y = local.f80 (x) }", 21, &functions);
    let message = "function `f80`: inlining adds more than 1048576 nodes";
    folder.refuses("to-rust model.onnxtxt --out model.rs", &[message]);
}
