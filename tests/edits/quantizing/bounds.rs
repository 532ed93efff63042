//! The search for the smallest model within a bound.

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions, Reason};

use super::{error_on, kept_for, network, quantized, sampled, stored_types, with_weight};
use crate::support::{assert_refused, inputs_for, noise};

/// A row of `v` is huge, and meets only zeros. Scaled for it, the other rows lose their digits.
fn with_outliers() -> Model {
    let plain = network(
        17,
        "g (float[n,64] x) => (float[n,64] y) <W[64,64] u, W[64,64] v, W[64,64] w, W[64] gate> {
            a = MatMul (x, u)  b = Mul (a, gate)  c = MatMul (b, v)  y = MatMul (c, w) }",
    );
    let is_first = Tensor::<f32>::eye(64).at(ix![0]);
    let gated = with_weight(&plain, "gate", 1.0 - &is_first);
    with_weight(&gated, "v", noise(&[64, 64], 3) + is_first.reshape([64, 1]) * 300.0)
}

#[test]
fn only_the_weight_that_does_the_harm_stays_wide_and_only_as_wide_as_it_must() {
    let original = with_outliers();
    for (precision, bound, stored) in [
        (Precision::Int8, 0.03, "int8 float16 int8"),
        (Precision::Int8Static, 0.03, "int8 float16 int8"),
        (Precision::Int4, 0.12, "uint4 float16 uint4"),
    ] {
        let unbounded = original.quantize(&sampled(precision, &original)).unwrap().1;
        assert!(unbounded.error() > Some(0.2) && unbounded.kept().is_empty(), "{unbounded}");
        let options = sampled(precision, &original).max_error(bound);
        let (small, report) = quantized(&original, &options, bound * 1.1);
        assert_eq!((kept_for(&report, Reason::Error), &*stored_types(&small)), (vec!["c"], stored));
        assert_eq!(small.to_bytes(), original.quantize(&options).unwrap().0.to_bytes());
    }
}

#[test]
fn a_weight_whose_product_is_wide_uses_all_its_steps() {
    let original =
        network(17, "g (float[n,64] x) => (float[n,64] y) <W[64,64] w> { y = MatMul (x, w) }");
    // These are exact at a scale of 1. An integer product needs nearly 2, since 127 and 125 are neighbours.
    let column = Tensor::<f32>::arange(127, 0, -2).reshape([64, 1]);
    let original = with_weight(&original, "w", column * Tensor::<f32>::ones([64]));
    for precision in [Precision::Int8, Precision::Int8Static] {
        let options = sampled(precision, &original).max_error(1e-5);
        let (small, report) = quantized(&original, &options, 1e-5);
        assert_eq!((kept_for(&report, Reason::Error), &*stored_types(&small)), (vec!["y"], "int8"));
    }
}

#[test]
fn the_report_has_the_error_of_each_output_on_its_worst_sample() {
    let original = network(
        17,
        "g (float[n,16] x) => (float[n,16] y, float[n,16] same) <W[16,16] w> { y = MatMul (x, w)  same = Neg (x) }",
    );
    let samples = [2, 1, 3].map(|rows| inputs_for(&original, rows));
    let options =
        samples.iter().fold(QuantizeOptions::new(Precision::Int8), QuantizeOptions::sample);
    let (small, report) = original.quantize(&options).unwrap();
    let worst =
        samples.iter().map(|sample| error_on(sample, &small, &original)).fold(0.0, f64::max);
    let [y, same] = report.outputs() else { panic!("{report}") };
    assert_eq!((&*y.name, &*same.name, same.error, report.sample_count()), ("y", "same", 0.0, 3));
    assert!(
        (y.error / worst - 1.0).abs() < 1e-3 && report.error() == Some(y.error),
        "{worst}: {report}"
    );
    assert_eq!(report.bytes_after(), small.to_bytes().unwrap().len());
}

#[test]
fn a_bound_that_cannot_be_met_gives_one_that_can() {
    let original = with_outliers();
    for precision in super::ALL {
        let options = sampled(precision, &original);
        let refusal = original.quantize(&options.clone().max_error(1e-9)).unwrap_err();
        assert_eq!(refusal.location().map(|it| it.file()), Some(file!()));
        let best = refusal.message().split(['`', ',']).next().unwrap().rsplit(' ').next().unwrap();
        let (_, report) = original.quantize(&options.max_error(best.parse().unwrap())).unwrap();
        assert!(report.bytes_after() < report.bytes_before());
    }
}

#[test]
fn a_length_that_the_model_predicts_is_kept_without_a_bound() {
    let original = network(
        17,
        "g (float[1,16] x) => (float[m] y, float[1,16] z)
            <W[16,16] v, W[16,16] w, float rate = {10}, float zero = {0}, float one = {1}> {
            a = MatMul (x, v)  b = ReduceL1 <keepdims = 0> (a)  length = Mul (b, rate)  y = Range (zero, length, one)
            z = MatMul (x, w) }",
    );
    let (small, report) = quantized(&original, &sampled(Precision::Int4, &original), 0.15);
    assert_eq!(kept_for(&report, Reason::Error), ["a"]);
    assert!(stored_types(&small).ends_with("uint4"));
}

#[test]
fn a_loop_that_rounding_keeps_from_ending_does_not_hang() {
    let original = network(
        17,
        "g (float[1,16] x) => (float[1,16] y) <W[16,16] v, W[16,16] w, bool on = {1}> {
            y = Loop (\"\", on, x) <body = l (int64 i, bool go, float[1,16] s) => (bool again, float[1,16] next) {
                a = MatMul (x, v)  same = Equal (a, x)  b = Cast <to = 6> (same)  c = ReduceMin <keepdims = 0> (b)
                again = Cast <to = 9> (c)  next = MatMul (s, w) }> }",
    );
    let original = with_weight(&original, "v", Tensor::<f32>::eye(16) * 1.0001);
    let (_, report) = quantized(&original, &sampled(Precision::F16, &original), 2e-3);
    assert!(kept_for(&report, Reason::Error).contains(&"a"), "{report}");
}

#[test]
fn a_bound_needs_samples_and_must_be_a_number() {
    let original = with_outliers();
    let options = QuantizeOptions::new(Precision::Int8).max_error(0.1);
    assert_refused(original.quantize(&options), &["needs samples"]);
    for bound in [-1.0, f64::NAN] {
        assert_refused(
            original.quantize(&sampled(Precision::Int8, &original).max_error(bound)),
            &["0 or more"],
        );
    }
}
