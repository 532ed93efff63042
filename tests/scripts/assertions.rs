//! `assert_close` and `f::verify`.

use std::cell::Cell;

use onnxdsl::prelude::*;
use onnxdsl::testing::{Tolerance, assert_close, assert_close_within};

use crate::support::{assert_mentions, panic_of};

#[test]
fn the_default_tolerance_follows_the_element_type() {
    assert_close(&tensor![1.000_001_f32], &tensor![1.0]);
    assert_close(&tensor![f16::from_f32(1.001)], &tensor![f16::ONE]);
    assert_close(&tensor![bf16::from_f32(1.008)], &tensor![bf16::ONE]);
    panic_of(|| assert_close(&tensor![1.001_f32], &tensor![1.0]));
    panic_of(|| assert_close(&tensor![1.000_001_f64], &tensor![1.0]));
    panic_of(|| assert_close(&tensor![i64::MAX - 1], &tensor![i64::MAX]));
}

#[test]
fn nan_and_infinities_match_only_themselves() {
    let special = tensor![f32::NAN, f32::INFINITY];
    assert_close(&special, &special);
    panic_of(|| assert_close(&tensor![0.0, f32::INFINITY], &special));
    panic_of(|| assert_close(&tensor![f32::NAN, f32::MAX], &special));
}

#[test]
fn a_tolerance_can_be_chosen() {
    let tolerance = Tolerance { rtol: 0.1, atol: 1.0 };
    assert_close_within(&tensor![1, 111], &tensor![0, 100], tolerance);
    panic_of(|| assert_close_within(&tensor![112], &tensor![100], tolerance));
}

#[test]
fn a_failure_shows_the_worst_element() {
    let (actual, expected) = (tensor![[1.5_f32, 2.0], [7.0, 4.0]], tensor![[1.0, 2.0], [3.0, 4.0]]);
    let (panic, line) = (panic_of(|| assert_close(&actual, &expected)), line!());
    assert_mentions(&panic.message, &["2 of 4 elements", "at [1, 0]: 7", "expected 3"]);
    assert_eq!((&*panic.file, panic.line), (file!(), line));
}

#[test]
fn shapes_and_structures_must_agree() {
    let (one, two) = (tensor![1], tensor![2]);
    assert_mentions(panic_of(|| assert_close(&one, &tensor![[1]])).message, &["shape"]);
    assert_mentions(panic_of(|| assert_close(&(&one, &one), &(&one, &two))).message, &["value_1"]);
    let panic = panic_of(|| assert_close(&vec![&one], &vec![&one, &two]));
    assert_mentions(panic.message, &["found 1 tensors, expected 2"]);
}

#[test]
fn verify_says_where_and_by_how_much_the_graph_disagrees() {
    #[script(outputs(same, drifted))]
    fn drifting(x: &Tensor<f32>, calls: &Cell<u8>) -> (Tensor<f32>, Tensor<f32>) {
        calls.set(calls.get() + 1);
        (-x, x * calls.get())
    }
    let x = tensor![0.0, 3.0];
    let (panic, line) = (panic_of(|| drifting::verify(&x, &Cell::new(0))), line!());
    assert_mentions(&panic.message, &["output `drifted`", "at [1]: 6", "expected 3", "error 3"]);
    assert_eq!((&*panic.file, panic.line), (file!(), line));
}

#[test]
fn verify_fails_a_script_that_only_runs_eagerly() {
    #[script]
    fn peeking(x: &Tensor<f32>) -> Tensor<f32> {
        x * x.item()
    }
    assert_eq!(peeking(&tensor![3.0]), tensor![9.0]);
    assert_mentions(panic_of(|| peeking::verify(&tensor![3.0])).message, &["no data to read"]);
}
