//! The files in `0.1.0/`.

#[rustfmt::skip]
#[path = "0.1.0/to_rust/model.rs"]
mod translated;

use std::fs;
use std::path::{Path, PathBuf};

use onnxdsl::TensorProto;
use onnxdsl::prelude::*;
use onnxdsl::testing::{assert_golden, run_case, write_case};

use crate::scripts::{dense, flow, ramp, word};

const FLOW: &str = r#"<ir_version: 10, opset_import: ["": 21, "example": 1]>
    flow (float x, int64 times) => (float total, string sign)
    <bool yes = {1}, float zero = {0}, string minus = {"négatif"}, string plus = {"\"plus\""}> {
        total = Loop (times, yes, x) <
            body = trip (int64 i, bool on, float old) => (bool[] still_on, float[] new) {
                new = example.scaled <factor = 3.0> (old)
                still_on = Identity (on)
            }
        >
        is_negative = Less (total, zero)
        sign = If (is_negative) <
            then_branch = below () => (string[] a) { a = Identity (minus) },
            else_branch = above () => (string[] b) { b = Identity (plus) }
        >
    }
    <domain: "example", opset_import: ["": 21]>
    scaled <factor = 0.5> (x) => (output) {
        by = Constant <value_float: float = @factor> ()
        output = Mul (x, by)
    }"#;

const APPEND: &str = r#"<ir_version: 10, opset_import: ["": 21]>
    append (seq(float[?]) items, optional(float[2]) extra, optional(int64[1]) absent)
        => (seq(float[?]) longer, optional(int64) count, bool given) {
        item = OptionalGetElement (extra)
        longer = SequenceInsert (items, item)
        length = SequenceLength (longer)
        count = Optional (length)
        given = OptionalHasElement (absent)
    }"#;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1.0").join(name)
}

#[track_caller]
fn assert_same_graph(model: &Model, text: &str) {
    let difference = model.diff(&text.parse().unwrap());
    assert_eq!(difference.map(|difference| difference.to_string()), None);
}

fn matrix() -> Tensor<f32> {
    tensor![[1.5, -2.0, 0.25], [4.0, 5.0, 6.0]]
}

fn words() -> Tensor<String> {
    Tensor::from_vec([3], ["one", "", "zwölf"].map(String::from).to_vec()).unwrap()
}

#[test]
fn a_model_and_its_text_hold_control_flow_a_function_strings_and_metadata() {
    for name in ["flow.onnx", "flow.onnxtxt"] {
        let model = Model::load(released(name)).unwrap();
        assert_same_graph(&model, FLOW);
        assert_eq!((model.graph().name(), model.ir_version()), ("flow", 10));
        assert_eq!((model.producer_name(), model.producer_version()), ("onnxdsl", "0.1.0"));
        assert_eq!(
            model.doc(),
            "Triples a number several times, and names the sign of the result."
        );
        assert_eq!(model.metadata().collect::<Vec<_>>(), [("author", "Zoë"), ("stage", "final")]);
        let nodes: Vec<_> = model.graph().nodes().map(|node| node.name()).collect();
        assert_eq!(nodes, ["Loop_0", "Less_0", "If_0"]);

        let run = |x: f32, times: i64| -> (Tensor<f32>, Tensor<String>) {
            model.run((Tensor::scalar(x), Tensor::scalar(times))).unwrap()
        };
        assert_eq!(run(-2.0, 3), (Tensor::scalar(-54.0), word("négatif")));
        assert_eq!(run(0.5, 0), (Tensor::scalar(0.5), word("\"plus\"")));
    }
}

#[test]
fn a_model_finds_its_data_file() {
    let model = Model::load(released("dense.onnx")).unwrap();
    let elements: Vec<_> = (0..256).map(|element| element.to_string()).collect();
    let text = r#"<ir_version: 10, opset_import: ["": 21]>
        dense (float[n,2] x) => (float[n,128] y) <float[2,128] ramp = {..}, float half = {0.5}> {
            product = MatMul (x, ramp)
            y = Add (product, half)
        }"#;
    assert_same_graph(&model, &text.replace("..", &elements.join(", ")));
    let rows: Tensor<f32> = model.run(tensor![[1.0_f32, 0.0], [0.0, 1.0]]).unwrap();
    assert_eq!(rows, ramp() + 0.5);
}

#[test]
fn golden_files_match_their_scripts() {
    let (flow, dense) = (flow::export().build().unwrap(), dense::export().build().unwrap());
    let folder = tempfile::tempdir().unwrap();
    for (model, name) in [
        (&flow, "flow.onnx"),
        (&flow, "flow.onnxtxt"),
        (&dense, "dense.onnx"),
        (&dense, "dense.onnxtxt"),
    ] {
        // A copy, which `ONNXDSL_UPDATE=1` may rewrite. That fails the test too.
        let (golden, copy) = (released("golden").join(name), folder.path().join(name));
        fs::copy(&golden, &copy).unwrap();
        assert_golden(model, &copy);
        assert!(fs::read(copy).unwrap() == fs::read(golden).unwrap(), "{name} was updated");
    }
}

#[test]
fn a_test_case_holds_sequences_and_optionals() {
    run_case(released("case"), None).unwrap();
    let model = Model::load(released("case/model.onnx")).unwrap();
    assert_same_graph(&model, APPEND);

    let inputs = (
        Sequence::of([tensor![1.0_f32], tensor![2.0, 3.0]]),
        Optional::some(&tensor![4.0_f32, 5.0]),
        Optional::<Tensor<i64>>::none(),
    );
    let (longer, count, given): (Sequence<f32>, Optional<Tensor<i64>>, Tensor<bool>) =
        model.run(inputs.clone()).unwrap();
    assert_eq!(longer.to_vec(), [tensor![1.0], tensor![2.0, 3.0], tensor![4.0, 5.0]]);
    assert_eq!((count.to_option(), given.item()), (Some(Tensor::scalar(3)), false));

    // No public function reads a sequence from a file, so the values above are written again.
    let again = tempfile::tempdir().unwrap();
    write_case(&again, &model, inputs).unwrap();
    for stem in ["input_0", "input_1", "input_2", "output_0", "output_1", "output_2"] {
        let bytes = |case: &Path| fs::read(case.join(format!("test_data_set_0/{stem}.pb")));
        assert_eq!(bytes(&released("case")).unwrap(), bytes(again.path()).unwrap(), "{stem}");
    }
}

#[test]
fn safetensors_and_npz_files_hold_named_tensors() {
    for weights in [
        Weights::load(released("weights.safetensors")).unwrap(),
        Weights::load_npz(released("weights.npz")).unwrap(),
        Weights::load_npz(released("compressed.npz")).unwrap(),
    ] {
        let names: Vec<_> = weights.names().collect();
        assert_eq!(names, ["layer.bias", "layer.weight", "mask", "steps"]);
        let bias = tensor![f16::from_f32(0.5), f16::NEG_ONE];
        assert_eq!(weights.get::<f16>("layer.bias").unwrap(), bias);
        assert_eq!(weights.get::<f32>("layer.weight").unwrap(), matrix());
        assert_eq!(weights.get::<bool>("mask").unwrap(), tensor![true, false, true]);
        assert_eq!(weights.get::<i64>("steps").unwrap(), Tensor::scalar(-5_000_000_000));
    }
}

#[test]
fn npy_files_hold_numbers_in_either_order_and_strings() {
    assert_eq!(Tensor::<f32>::load_npy(released("matrix.npy")).unwrap(), matrix());
    let transposed = tensor![[1.5, 4.0], [-2.0, 5.0], [0.25, 6.0]];
    assert_eq!(Tensor::<f32>::load_npy(released("fortran.npy")).unwrap(), transposed);
    assert_eq!(Tensor::<String>::load_npy(released("words.npy")).unwrap(), words());
}

#[test]
fn pb_files_hold_a_name_and_a_tensor() {
    let [numbers, strings] =
        ["matrix.pb", "words.pb"].map(|name| TensorProto::load(released(name)).unwrap());
    assert_eq!((numbers.name(), strings.name()), ("matrix", "words"));
    assert_eq!(Tensor::<f32>::from_proto(&numbers).unwrap(), matrix());
    assert_eq!(Tensor::<String>::from_proto(&strings).unwrap(), words());
}

#[test]
fn a_translated_model_compiles_and_reads_its_weights() {
    let weights = Weights::load(released("to_rust/model.safetensors")).unwrap();
    assert_eq!(weights.names().collect::<Vec<_>>(), ["ramp"]);
    assert_eq!(weights.get::<f32>("ramp").unwrap(), ramp());

    let identity = tensor![[1.0, 0.0], [0.0, 1.0]];
    assert_eq!(translated::dense(&identity, &weights).unwrap(), ramp() + 0.5);
    let model = translated::dense::export(&weights).build().unwrap();
    assert_eq!(model.run::<Tensor<f32>>(&identity).unwrap(), ramp() + 0.5);
}
