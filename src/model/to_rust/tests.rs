//! How the source reads. The conformance check `to-rust` compiles it and compares results.

use crate::{Model, Result, RustScript, Weights};

fn script(graph: &str) -> Result<RustScript> {
    format!(r#"<ir_version: 10, opset_import: ["": 21, "own": 2]> {graph}"#)
        .parse::<Model>()?
        .to_rust()
}

/// The lines between the function's braces, with one level of indentation less.
fn body(graph: &str) -> String {
    let script = script(graph).unwrap();
    let (_, body) = script.source().split_once(" {\n").unwrap();
    body.lines().filter_map(|line| line.strip_prefix("    ")).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_interface_keeps_its_names() {
    let graph = r#"Dense(float[N, 2] "input.1", int64[] unused) => (float[N, 2] Y) { Y = Relu("input.1") }"#;
    let expected = r#"// Written by `onnxdsl to-rust`. To make the model again:
// dense::export().save("model.onnx")?

use onnxdsl::prelude::*;

#[script(outputs(Y = [N, 2]))]
pub fn dense(
    #[input(name = "input.1")] #[shape(N, 2)] input_1: &Tensor<f32>,
    #[shape(..)] unused: &Tensor<i64>,
) -> Tensor<f32> {
    input_1.relu()
}
"#;
    assert_eq!(script(graph).unwrap().source(), expected);
}

#[test]
fn operators_get_the_parentheses_that_they_need() {
    let graph = "g(float[2] a, float[2] b) => (bool[2] y) <float half = {0.5}> {
        s = Add(a, b) d = Sub(a, s) p = Mul(half, d) e = Exp(p) y = Less(e, b)
    }";
    assert_eq!(body(graph), "(0.5 * (a - (a + b))).exp() < b");
}

#[test]
fn a_cast_from_a_float_to_four_bits_stays_one_node() {
    let cast = |from| body(&format!("g({from}[2] x) => (int4[2] y) {{ y = Cast<to = 22>(x) }}"));
    assert_eq!(cast("float"), "op::cast::<onnxdsl::element::I4>(x)");
    assert_eq!(cast("int8"), "x.cast::<onnxdsl::element::I4>()");
}

#[test]
fn default_attributes_are_left_out() {
    let graph = "g(float[1, 1, 4] x) => (float[1, 1, 3] y) {
        y = MaxPool<kernel_shape = [2], strides = [1], pads = [0, 0], ceil_mode = 0, storage_order = 1>(x)
    }";
    assert_eq!(body(graph), "op::max_pool(x, kernel_shape = [2], storage_order = 1)");
}

#[test]
fn an_index_is_recovered_from_several_nodes() {
    let graph = "g(float[a, 3, b] x) => (float[a, b, 1] y)
        <int64[1] one = {1}, int64[1] two = {2}, int64[1] last = {-1}> {
        cut = Slice(x, one, two, one) row = Squeeze(cut, one) y = Unsqueeze(row, last)
    }";
    assert_eq!(body(graph), "x[ix![:, 1, :, None]]");
}

#[test]
fn a_reshape_is_a_method_only_where_a_zero_means_the_same() {
    let reshaped = |axis: u8| {
        body(&format!(
            "g(float[a, b] x) => (float[?, ?] y) <int64 axis = {{{axis}}}, int64[1] zero = {{0}}, int64[1] rest = {{-1}}> {{
                all = Shape(x) size = Gather(all, axis) first = Unsqueeze(size, zero)
                sizes = Concat<axis = 0>(first, rest) y = Reshape(x, sizes)
            }}"
        ))
    };
    assert_eq!(reshaped(0), "x.reshape((x.dim(0), -1))");
    assert_eq!(reshaped(1), "op::reshape(x, [x.dim(1), -1])");
}

#[test]
fn a_loop_computes_its_condition_before_it_assigns() {
    let graph = "g(int64 n, int64 x) => (int64 last, int64[?] seen) <bool yes = {1}> {
        last, seen = Loop(n, yes, x) <body = trip(int64 i, bool on, int64 total) => (bool more, int64 next, int64 row) {
            more = Less(total, n) next = Add(total, i) row = Identity(total)
        }>
    }";
    let expected = "let mut total = x.clone();
let mut seen = Sequence::<i64>::new();
for i in 0..n {
    seen.push(&total);
    let goes_on = total < n;
    total += i;
    if !goes_on {
        break;
    }
}
(total, seen.stack(0))";
    assert_eq!(body(graph), expected);
}

#[test]
fn nested_branches_are_a_chain() {
    let graph = "g(bool a, bool b, float x) => (float y) {
        y = If(a) <then_branch = t() => (float p) { p = Neg(x) }, else_branch = e() => (float q) {
            q = If(b) <then_branch = t() => (float r) { r = Abs(x) }, else_branch = e() => (float s) { s = Identity(x) }>
        }>
    }";
    assert_eq!(
        body(graph),
        "if a {\n    -x\n} else if b {\n    x.abs()\n} else {\n    x.clone()\n}"
    );
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let nodes: String = (0..20_000).map(|at| format!("v{} = Neg(v{at})\n", at + 1)).collect();
    let body = body(&format!("g(float v0) => (float v20000) {{ {nodes} }}"));
    assert_eq!(body.matches('-').count(), 20_000);
    assert!(body.lines().all(|line| line.len() < 100));
}

#[test]
fn names_and_doc_strings_stay_text() {
    let odd = "fn\");\n*/ \u{202e}\u{1b}```";
    let mut ir =
        r#"<ir_version: 10, opset_import: ["": 21]> g(float[1] x) => (float[1] y) { y = Neg(x) }"#
            .parse::<Model>()
            .unwrap()
            .ir()
            .clone();
    ir.graph.rename_values(&mut |name| *name = format!("{name}{odd}").into());
    (ir.graph.name, ir.notes.doc) = (odd.into(), odd.into());
    let script = Model::from_ir(ir).to_rust().unwrap();
    let source = script.source();
    assert!(source.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)));
    assert!(
        source.contains("/// ````text\n/// fn\");\n/// */ \\u{202e}\\u{1b}```\n/// ````\n#[script")
    );
    assert!(
        source.contains(r#"#[input(name = "xfn\");\n*/ \u{202e}\u{1b}```")] #[shape(1)] xfn:"#)
    );
    assert!(source.contains("pub fn fn_("));
}

#[test]
fn weights_are_saved_beside_the_source() {
    // Each byte holds two threes.
    let values = ["51"; 9].join(", ");
    let graph = format!(
        r#"g(float[17] x) => (float[17] y) <int4[17] "layer.0.codes" = {{{values}}}> {{
            scale = Cast<to = 1>("layer.0.codes") y = Mul(x, scale)
        }}"#
    );
    let (folder, script) = (tempfile::tempdir().unwrap(), script(&graph).unwrap());
    let read = r#"let codes = weights.get::<i8>("layer.0.codes")?.cast::<onnxdsl::element::I4>();"#;
    assert!(script.source().contains(read), "{}", script.source());

    assert!(script.save(folder.path().join("model.safetensors")).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let weights = script.save(folder.path().join("model.rs")).unwrap().unwrap();
    assert_eq!(weights, folder.path().join("model.safetensors"));
    assert_eq!(
        Weights::load(weights).unwrap().get::<i8>("layer.0.codes").unwrap().to_vec(),
        [3; 17]
    );
}

#[test]
fn what_a_script_cannot_say_is_an_error() {
    for (graph, cause) in [
        ("g(float x) => (float y) { h = own.Op(x) y = Neg(h) }", "output `h`: its type is neither"),
        ("g(float x) => (float y) { y = Nothing(x) }", "Nothing"),
        ("g(float x) => (float x) { }", "`x` names two inputs or outputs"),
        ("g(float[2] x, float[3] z) => (float[2] y) { y = Add(x, z) }", "Add(float[2], float[3])"),
        (
            "g(map(int64, float) m, float x) => (float y) { y = Neg(x) }",
            "input `m`: a script has no type",
        ),
        (
            "g(float x) => (float y) { y = own.Op<body = b() => (float z) { z = Neg(x) }>(x) }",
            "attribute `body`: a script cannot give",
        ),
    ] {
        let error = script(graph).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
