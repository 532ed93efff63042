//! A program can tell failures apart without reading their messages.

use std::error::Error as _;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::{fs, io};

use onnxdsl::ErrorKind::{self, *};
use onnxdsl::prelude::*;
use onnxdsl::{Error, Result, RunOptions, SaveOptions, TensorProto, Value, attempt};

fn text(opset: i64, nodes: &str) -> String {
    format!(
        r#"<ir_version: 10, opset_import: ["": {opset}, "other": 1]>
        g (float[2] x) => (float[n] y) <float[3] three = {{1, 2, 3}}> {{ {nodes} }}"#
    )
}

fn model(nodes: &str) -> Model {
    text(21, nodes).parse().unwrap()
}

fn run(model: &Model) -> Result<Tensor<f32>> {
    model.run(tensor![1.0_f32, 2.0])
}

#[track_caller]
fn assert_kind<T>(outcome: Result<T>, kind: ErrorKind) {
    let error = outcome.err().expect("it should fail");
    assert_eq!(error.kind(), kind, "{error}");
}

#[test]
fn a_missing_file_has_the_systems_error_as_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let missing = |name: &str| folder.path().join(name);

    let options = SaveOptions::new().data_file("weights.data");
    let stored = Tensor::from((0..999).map(|it| it as f32).collect::<Vec<_>>());
    let big = Export::new("big", |graph| graph.output("y", &stored));
    big.save_with(missing("big.onnx"), options).unwrap();
    fs::remove_file(missing("weights.data")).unwrap();
    let external = r#"<ir_version: 10, opset_import: ["": 21]>
        g () => (float[1] w) <float[1] w = ["location": "weights.data"]> {}"#;
    fs::write(missing("big.onnxtxt"), external).unwrap();

    let errors = [
        Model::load(missing("a.onnx")).unwrap_err(),
        Model::load(missing("a.onnxtxt")).unwrap_err(),
        Model::load(missing("big.onnx")).unwrap_err(),
        Model::load(missing("big.onnxtxt")).unwrap_err(),
        Weights::load(missing("a.safetensors")).unwrap_err(),
        Weights::load_npz(missing("a.npz")).unwrap_err(),
        Tensor::<f32>::load_npy(missing("a.npy")).unwrap_err(),
        TensorProto::load(missing("a.pb")).unwrap_err(),
        model("y = Neg (x)").save(missing("no/such/folder.onnx")).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), NotFound, "{error}");
        let copy = error.clone();
        let source = copy.source().and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::NotFound), "{error}");
    }
    assert_kind(Weights::load(folder.path()), NotFound);
    assert_kind(Model::load(folder.path()), Io);
    assert_kind(model("y = Neg (x)").save(folder.path()), Io);
}

#[test]
fn a_damaged_file_is_an_invalid_model_or_invalid_data() {
    let folder = tempfile::tempdir().unwrap();
    for bytes in [&b""[..], b"\xff\xfe\xfd", b"version https://git-lfs.github.com/spec/v1\n"] {
        let file = |name: &str| {
            fs::write(folder.path().join(name), bytes).unwrap();
            folder.path().join(name)
        };
        assert_kind(Model::from_bytes(bytes), InvalidModel);
        assert_kind(Model::load(file("a.onnx")), InvalidModel);
        assert_kind(Model::load(file("a.onnxtxt")), InvalidModel);
        assert_kind(Weights::load(file("a.safetensors")), InvalidData);
        assert_kind(Weights::load(file("index.json")), InvalidData);
        assert_kind(Weights::load_npz(file("a.npz")), InvalidData);
        assert_kind(Tensor::<f32>::load_npy(file("a.npy")), InvalidData);
        assert_kind(TensorProto::load(file("a.pb")), InvalidData);
    }
}

#[test]
fn a_model_that_breaks_the_rules_is_invalid_whatever_is_asked_of_it() {
    assert_kind(text(21, "y = Neg (y)").parse::<Model>(), InvalidModel);
    for nodes in ["y = Neg (z)", "y = Neg (x) y = Abs (x)"] {
        assert_kind(model(nodes).optimize(), InvalidModel);
        assert_kind(model(nodes).to_opset(18), InvalidModel);
    }
    for nodes in ["y = Neg (z)", "y = Add (x, three)", "y = Neg (x, x)", "y = Not (x)"] {
        assert_kind(run(&model(nodes)), InvalidModel);
        assert_kind(model(nodes).to_rust(), InvalidModel);
    }
}

#[script]
fn low_bits(#[shape(n)] x: &Tensor<u8>) -> Tensor<u8> {
    x & 15
}

#[script]
fn wrapped(#[shape(2)] x: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
    inner.call(x)
}

#[test]
fn an_unknown_operator_or_opset_is_unsupported() {
    let foreign = model("y = other.Mystery (x)");
    assert_kind(run(&foreign), Unsupported);
    assert_kind(run(&model("y = Mystery (x)")), Unsupported);
    assert_kind(attempt(|| wrapped(&tensor![1.0, 2.0], &foreign)), Unsupported);
    assert_kind(foreign.to_standard().and_then(|it| run(&it)), Unsupported);
    assert_kind(run(&text(99, "y = Neg (x)").parse().unwrap()), Unsupported);
    assert_kind(model("y = Neg (x)").to_opset(99), Unsupported);
    assert_kind(low_bits::export().opset(13).build(), Unsupported);
    assert_kind(low_bits::export().build().unwrap().to_opset(13), Unsupported);
}

#[script]
fn pick(#[shape(n)] x: &Tensor<f32>, #[shape()] i: &Tensor<i64>) -> Tensor<f32> {
    assert!(i >= 0);
    x[i]
}

#[test]
fn a_wrong_input_or_argument_is_invalid_input() {
    let negate = model("y = Neg (x)");
    for model in [&negate, &model("y = Add (x, three)")] {
        assert_kind(model.run::<Value>(tensor![1.0_f32]), InvalidInput);
        assert_kind(model.run::<Value>(tensor![1, 2]), InvalidInput);
        assert_kind(model.run_named(&[]), InvalidInput);
        assert_kind(model.run_named(&[("z", &tensor![1])]), InvalidInput);
    }
    assert_kind(negate.run::<Tensor<i64>>(tensor![1.0_f32, 2.0]), InvalidInput);
    assert_kind(negate.renamed("z", "w"), InvalidInput);
    assert_kind(Weights::new().get::<f32>("w"), InvalidInput);
    assert_kind(attempt(|| tensor![1, 2] + tensor![1, 2, 3]), InvalidInput);

    let pick = pick::export().build().unwrap();
    for index in [-1_i64, 5] {
        assert_kind(pick.run::<Value>((tensor![1.0_f32], Tensor::scalar(index))), InvalidInput);
    }
}

#[script]
fn grow(#[shape()] trips: &Tensor<i64>) -> Tensor<i64> {
    let mut all = tensor![1];
    for _ in 0..trips {
        all = all.tile([2]);
    }
    all
}

#[test]
fn a_passed_limit_is_told_from_a_wrong_input() {
    let grow = grow::export().build().unwrap();
    for limits in [RunOptions::new().max_trips(3), RunOptions::new().max_memory(100)] {
        assert_kind(grow.run_with::<Value>(Tensor::scalar(10_i64), &limits), LimitExceeded);
    }
    assert_kind(attempt(|| Tensor::<f32>::zeros([1_i64 << 30, 1 << 30]) + 1), LimitExceeded);
    assert_kind(attempt(|| Tensor::<f32>::zeros([1; 65])), LimitExceeded);

    let deep = format!("{}float{}", "seq(".repeat(40), ")".repeat(40));
    assert_kind(text(21, "").replace("float[2]", &deep).parse::<Model>(), LimitExceeded);
}

#[test]
fn an_error_that_a_script_returns_is_of_no_particular_kind() {
    #[script]
    fn refusing(#[shape()] _x: &Tensor<f32>) -> Result<Tensor<f32>, String> {
        Err("not today".into())
    }
    assert_kind(refusing::export().build(), Other);
}

#[test]
fn errors_keep_their_traits_and_are_equal_by_what_they_say() {
    fn has_traits<T: Clone + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>(_: &T) {}

    let (missing, own) = (Error::from(io::Error::other("gone")), Error::new("gone"));
    has_traits(&missing);
    assert_eq!((missing.kind(), own.kind()), (Io, Other));
    assert!(own.source().is_none());
    assert_eq!(missing, own);
}
