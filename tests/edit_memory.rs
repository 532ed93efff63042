//! The heap that edits and comparisons take. It is one test, since the count is the whole program's.

#[path = "../onnxdsl-core/benches/heap/mod.rs"]
mod heap;

use std::fs;

use onnxdsl::edit::Rule;
use onnxdsl::prelude::*;
use onnxdsl::{DataType, Result};

const MIB: usize = 1 << 20;
const HEADER: &str = r#"<ir_version: 10, opset_import: ["": 21]>"#;

#[test]
fn edits_and_comparisons_take_little_heap() {
    edit_three_gibibytes();
    compare_a_long_chain();
}

/// The data file is one hole, so it takes no room on the disk.
fn edit_three_gibibytes() {
    let folder = tempfile::tempdir().unwrap();
    fs::File::create(folder.path().join("w.data")).unwrap().set_len(3 << 30).unwrap();
    let weight = |it: u64| {
        format!(r#"float[16384,16384] w{it} = ["location": "w.data", "offset": "{}"]"#, it << 30)
    };
    let text = format!(
        "{HEADER} g (float[1,128,128] x, float[n] z) => (float[1,16384] y, float[n] z)
        <int64[2] flat = {{1, 16384}}, {}> {{
            a = Reshape (x, flat)  b = MatMul (a, w0)  c = MatMul (b, w1)  r = Relu (c)  y = MatMul (r, w2)
        }}",
        [0, 1, 2].map(weight).join(", ")
    );
    fs::write(folder.path().join("large.onnxtxt"), text).unwrap();
    let side = |node| {
        format!("{HEADER} g (float[] x) => (float[] y) <float zero = {{0}}> {{ y = {node} }}")
            .parse::<Model>()
    };
    let rule = Rule::new(side("Relu (x)").unwrap(), side("Max (x, zero)").unwrap()).unwrap();
    type Edit<'a> = &'a dyn Fn(&Model) -> Result<Model>;
    let edits: [Edit<'_>; 10] = [
        &|model| model.extract(["b"], ["y"]),
        &|model| model.with_outputs(["c"]),
        &|model| model.renamed("w1", "second"),
        &|model| model.with_input_type("x", DataType::U8),
        &|model| model.with_size("n", 2),
        &|model| model.with_input_shape("x", shape![batch, 128, 128]),
        &|model| model.with_weights(&model.weights()),
        &|model| model.value("c").map(|_| model.clone()),
        &|model| {
            model.replace_nodes("MatMul", |it| {
                Some(op::gemm(it.input::<Tensor<f32>>(0), it.input::<Tensor<f32>>(1)))
            })
        },
        &|model| Ok(model.rewrite([&rule])?.0),
    ];
    for (position, edit) in edits.into_iter().enumerate() {
        let (edited, heap) =
            heap::peak_of(|| edit(&Model::load(folder.path().join("large.onnxtxt"))?));
        assert!(edited.unwrap().summary().weights[0].bytes == 1 << 30);
        assert!(heap < 16 * MIB, "edit {position} took {heap} bytes");
    }
}

/// Two chains of 40 values of 256 KiB each, which the second model lists in the other order.
fn compare_a_long_chain() {
    let chain = |name: &str| {
        (0..40).map(|it| format!("{name}{} = Neg ({name}{it}) ", it + 1)).collect::<String>()
    };
    let model = |first, second| {
        let ports = "(float[65536] a0, float[65536] b0) => (float[65536] a40, float[65536] b40)";
        format!("{HEADER} g {ports} {{ {} {} }}", chain(first), chain(second))
            .parse::<Model>()
            .unwrap()
    };
    let (comparison, heap) = heap::peak_of(|| model("a", "b").compare(&model("b", "a"), &[]));
    assert_eq!(comparison.unwrap().values.len(), 80);
    assert!(heap < 4 * MIB, "the comparison took {heap} bytes");
}
