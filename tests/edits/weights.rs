//! Reading and replacing weights.

use onnxdsl::prelude::*;

use crate::support::{assert_gives, assert_refused, model};

fn scattered() -> Model {
    model(
        13,
        "g (float x, bool c) => (float y) <float w = {2}> {
            k = Constant <value_float = 3.0> ()
            a = local.shift (x)  b = Mul (a, w)  d = Mul (b, k)
            y = If (c) <then_branch = t () => (float p) <float own = {5}> { p = Mul (d, own) },
                else_branch = e () => (float p) <float own = {7}> { p = Mul (d, own) }>
        }
        FUNCTION shift (x) => (y) { k = Constant <value = float {1}> ()  y = Add (x, k) }",
    )
}

fn weights(name: &str, tensor: Tensor<f32>) -> Weights {
    let mut weights = Weights::new();
    weights.insert(name, &tensor).unwrap();
    weights
}

#[test]
fn weights_are_found_and_replaced_wherever_they_are() {
    let (original, all) = (scattered(), scattered().weights());
    assert!(all.names().eq(["e/own", "k", "shift/k", "t/own", "w"]));
    // With x = 1 the model gives (1 + 1) * 2 * 3 * 5.
    for (name, was, result) in [
        ("w", 2.0, 300.0),
        ("k", 3.0, 200.0),
        ("t/own", 5.0, 120.0),
        ("e/own", 7.0, 60.0),
        ("shift/k", 1.0, 330.0_f32),
    ] {
        assert_eq!(all.get::<f32>(name).unwrap().item(), was);
        let changed = original.with_weights(&weights(name, Tensor::scalar(10.0))).unwrap();
        assert_gives(
            &changed,
            &[Tensor::scalar(1.0_f32).into(), Tensor::scalar(true).into()],
            &[Tensor::scalar(result).into()],
        );
    }
    assert_refused(
        original.with_weights(&weights("own", Tensor::scalar(1.0))),
        &["`t/own`", "`e/own`"],
    );
}

#[test]
fn a_new_weight_must_fit() {
    let head = model(
        13,
        "g (float[n,2] x) => (float[n,1] y) <float[2,1] w = {1, 1}, float[n,1] p> { p = MatMul (x, w)  y = Relu (p) }",
    );
    let wider =
        head.with_weights(&weights("w", tensor![[1.0, 0.0, 2.0], [0.0, 1.0, 2.0]])).unwrap();
    assert_eq!(wider.graph().outputs().next().unwrap().type_name(), "float[n, 3]");
    assert_gives(&wider, &[tensor![[1.0_f32, 2.0]].into()], &[tensor![[1.0_f32, 2.0, 6.0]].into()]);

    assert_refused(head.with_weights(&weights("w", tensor![[1.0], [1.0], [1.0]])), &["MatMul"]);
    let mut doubles = Weights::new();
    doubles.insert("w", &tensor![[1.0_f64], [1.0]]).unwrap();
    assert_refused(head.with_weights(&doubles), &["holds float", "double"]);
}

#[test]
fn the_names_of_other_tools_survive_an_archive() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("all.npz");
    for name in ["onnx::MatMul_7", "dense/kernel:0"] {
        weights(name, tensor![1.0]).save_npz(&path).unwrap();
        assert!(Weights::load_npz(&path).unwrap().names().eq([name]));
    }
    assert_refused(weights("C:/x", tensor![1.0]).save_npz(&path), &["cannot keep"]);
}
