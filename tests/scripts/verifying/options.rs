//! `Verify`.

use onnxdsl::prelude::*;
use onnxdsl::testing::{Tolerance, Verify};

use super::{Fault, failure_of, noise};
use crate::support::{assert_mentions, panic_of};

/// Needs opset 18, and its export adds `error`.
#[script]
fn low_bits(#[shape(n)] x: &Tensor<u8>, error: u8, fault: &Fault) -> Tensor<u8> {
    (x & 15) + if fault.begin() { error } else { 0 }
}

fn verify(error: u8) -> Tensor<u8> {
    low_bits::verify(&tensor![255], error, &Fault::default())
}

fn within(atol: f64) -> Verify {
    Verify::new().tolerance(Tolerance { rtol: 0.0, atol })
}

#[test]
fn options_hold_in_the_closure_alone() {
    let old = Verify::default().opset(13);
    for _ in 0..2 {
        assert_mentions(failure_of(|| old.run(|| verify(0))), &["opset 13", "18"]);
        assert_eq!(verify(0), tensor![15]);
    }
    assert_eq!(panic_of(|| old.run(|| panic!("stop"))).message, "stop");
    assert_eq!(verify(0), tensor![15]);
}

#[test]
fn an_inner_run_changes_only_what_it_sets() {
    within(1.0).opset(13).run(|| {
        assert_eq!(Verify::new().opset(18).run(|| verify(1)), tensor![15]);
        assert_mentions(failure_of(|| within(2.0).run(|| verify(0))), &["opset 13"]);
        assert_mentions(failure_of(|| verify(0)), &["opset 13"]);
    });
}

#[test]
fn a_tolerance_applies_to_integers() {
    assert_eq!(within(1.0).run(|| verify(1)), tensor![15]);
    let message = failure_of(|| within(1.0).run(|| verify(2)));
    assert_mentions(message, &["atol 1.0", "17, expected 15", "made by Add"]);
}

#[test]
fn a_tolerance_of_zero_names_the_first_node_that_rounds_differently() {
    #[script]
    fn normalised(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
        -op::rms_normalization(x * 2, x)
    }
    let message = failure_of(|| within(0.0).run(|| normalised::verify(&noise(&[64], 1.0))));
    assert_mentions(message, &["made by RMSNormalization", file!()]);
}

#[cfg(feature = "ort")]
#[test]
fn a_tolerance_applies_to_onnxruntime() {
    #[script]
    fn total(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        op::reduce_sum(x)
    }
    // onnxruntime adds these as floats.
    let x = tensor![(1 << 53) + 1, 2];
    assert_mentions(failure_of(|| total::verify(&x)), &["in onnxruntime"]);
    assert_eq!(within(1.0).run(|| total::verify(&x)), tensor![(1 << 53) + 3]);
}
