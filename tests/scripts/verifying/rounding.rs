//! Outputs whose scale is hard to tell, and results that rounding can tip.

use onnxdsl::prelude::*;
use onnxdsl::testing::{Tolerance, Verify};

use super::{Fault, failure_of, noise};
use crate::support::assert_mentions;

/// Its kernel and its expansion round differently.
fn normalised(x: &Tensor<f32>) -> Tensor<f32> {
    op::rms_normalization(x, Tensor::full([64], 300.0))
}

fn with_one(rest: f32, at: usize, one: f32) -> Tensor<f32> {
    let mut elements = vec![rest; 1000];
    elements[at] = one;
    Tensor::from_vec([1000], elements).unwrap()
}

/// Shows that the test needs more room than `assert_close` gives.
#[track_caller]
fn assert_passes_by_scale<R>(verify: impl Fn() -> R) {
    verify();
    let strict = Verify::new().tolerance(Tolerance { rtol: 1e-5, atol: 1e-6 });
    assert_mentions(failure_of(|| strict.run(verify)), &["differs from the eager result"]);
}

#[script]
fn projected(#[shape(n, 64)] x: &Tensor<f32>, weight: &Tensor<f32>) -> Tensor<f32> {
    normalised(x).matmul(weight)
}

#[test]
fn columns_may_have_very_different_scales() {
    let scales = op::pow(Tensor::scalar(10.0_f32), noise::<f32>(&[256], 5.0));
    let weight = noise::<f32>(&[64, 256], 1.0) * scales;
    assert_passes_by_scale(|| projected::verify(&noise(&[32, 64], 1.0), &weight));
    for rows in 0..4 {
        assert_eq!(projected::verify(&noise(&[rows, 64], 1.0), &weight).dims(), [rows, 256]);
    }
}

#[test]
fn large_columns_do_not_hide_a_wrong_small_one() {
    #[script]
    fn mixed(#[shape(n, 64)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        normalised(x)
            .matmul(noise::<f32>(&[64, 1000], 1.0) * with_one(1e6, 333, fault.gain() as f32))
    }
    let message = failure_of(|| mixed::verify(&noise(&[4, 64], 1.0), &Fault::at(0, 1.0001)));
    assert_mentions(message, &["4 of 4000 elements", "made by Mul"]);
}

#[test]
fn an_output_may_be_all_that_is_left_of_a_cancellation() {
    #[script]
    fn residue(#[shape(n, 64)] x: &Tensor<f32>) -> (Tensor<f32>, Tensor<f32>) {
        let y = normalised(x);
        let by_hand = x * 300 / (x * x).mean(1).unsqueeze(1).sqrt();
        ((&y - y.mean(1).unsqueeze(1)).sum(..), (y - by_hand).abs().max(1))
    }
    assert_passes_by_scale(|| residue::verify(&noise(&[8, 64], 100.0)));
}

#[test]
fn masks_and_infinities_may_stand_beside_rounded_values() {
    #[script]
    fn masked(#[shape(n, 64)] x: &Tensor<f32>, weight: &Tensor<f32>, mask: f32) -> Sequence<f32> {
        let scores = projected(x, weight);
        Sequence::of([op::where_(weight[0] > 0, &scores, mask), scores[..0]])
    }
    let (x, weight) = (noise(&[16, 64], 1.0), noise(&[64, 64], 1.0));
    for mask in [f32::MIN, f32::NEG_INFINITY, f32::NAN] {
        assert_passes_by_scale(|| masked::verify(&x, &weight, mask));
    }
}

#[test]
fn a_wide_output_of_narrow_work_has_the_narrow_bound() {
    #[script]
    fn widened(#[shape(n, 64)] x: &Tensor<bf16>) -> Tensor<f32> {
        let scale = x[0].clone();
        op::rms_normalization(op::rms_normalization(x, &scale), scale).cast()
    }
    assert_passes_by_scale(|| widened::verify(&noise(&[8, 64], 1.0)));
}

#[test]
fn a_huge_element_does_not_hide_a_wrong_small_one() {
    #[script]
    fn scaled(#[shape(n)] x: &Tensor<f32>, at: usize, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        x * with_one(1.0, at, fault.gain() as f32)
    }
    for huge in [1e3, 1e30, f32::MIN, f32::INFINITY] {
        for at in [0, 333] {
            let (x, fault) = (with_one(huge, at, 0.5), Fault::at(0, 1.0001));
            let message = failure_of(|| scaled::verify(&x, at, &fault));
            fault.assert_named_in(&message);
            assert_mentions(message, &[&format!("at [{at}]: 0.50005, expected 0.5")]);
        }
    }
}

#[test]
fn a_discrete_result_that_rounding_tips_is_said_to_be_that() {
    const LINE: u32 = line!() + 5;
    #[script]
    fn above(#[shape(n, 64)] x: &Tensor<f32>, limit: &Tensor<f32>) -> Tensor<i64> {
        let mut count = Tensor::scalar(0);
        for row in normalised(x) {
            count += (row > limit).cast::<i64>().sum(..);
        }
        count
    }
    let x = noise(&[1, 64], 1.0);
    let message = failure_of(|| above::verify(&x, &normalised(&x)));
    let place = format!("Greater at {}:{LINE}:", file!());
    assert_mentions(&message, &["only by rounding", "tipped a discrete result", &place]);
    assert!(!message.contains("the first value that differs"), "{message}");
    assert_eq!(above::verify(&x, &(normalised(&x) - 1)).item(), 64);
}

#[test]
fn rounding_that_grows_without_bound_is_reported() {
    #[script]
    fn chaotic(#[shape(n, 64)] x: &Tensor<f32>) -> Tensor<f32> {
        (normalised(x) * 1e6).sin()
    }
    let message = failure_of(|| chaotic::verify(&noise(&[2, 64], 1.0)));
    assert_mentions(message, &["only by rounding have drifted apart;", "`Verify::tolerance`"]);
}
