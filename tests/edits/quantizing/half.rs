//! Which nodes compute in `f16`, and where the casts go.

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions, Reason};

use super::{error_on, kept_for, network, quantized, sampled, stored_types, with_weight};
use crate::support::{noise, operators};

fn plain() -> QuantizeOptions {
    QuantizeOptions::new(Precision::F16)
}

#[test]
fn a_plain_network_has_a_cast_at_each_end_and_keeps_its_opset() {
    let original = network(
        9,
        "g (float[n,16] x) => (float[n,16] y) <W[16,16] w, W[16] b> {
            a = MatMul (x, w)  c = Add (a, b)  d = Relu (c)  s = Shape (x)  e = Reshape (d, s)  y = Add (e, x) }",
    );
    let (small, report) = quantized(&original, &plain(), 2e-3);
    assert_eq!(operators(&small), "Cast MatMul Add Relu Shape Reshape Add Cast");
    assert_eq!(
        (small.opset(), report.kept(), &*stored_types(&small)),
        (Some(9), &[][..], "float16")
    );
    assert_eq!(small.quantize(&plain()).unwrap().0.to_bytes(), small.to_bytes());
}

#[test]
fn a_model_without_weights_computes_in_half_precision_too() {
    for dtype in ["float", "double"] {
        let text = format!("g ({dtype}[n] x) => ({dtype}[n] y) {{ a = Tanh (x)  y = Add (a, x) }}");
        assert_eq!(
            operators(&quantized(&network(21, &text), &plain(), 2e-3).0),
            "Cast Tanh Add Cast"
        );
    }
}

#[test]
fn a_mask_and_an_epsilon_stay_wide_without_samples() {
    let original = network(
        17,
        "g (float[n,16] x, float[n,16] hidden) => (float[n,16] y, float[n,16] z)
            <W[16,16] w, float lowest = {-3e38}, float epsilon = {1e-12}> {
            a = MatMul (x, w)  mask = Mul (hidden, lowest)  b = Add (a, mask)  c = Softmax (b)  y = MatMul (c, w)
            d = Abs (a)  e = Add (d, epsilon)  f = Sqrt (e)  h = Div (a, f)  z = MatMul (h, w) }",
    );
    let (small, report) = original.quantize(&plain()).unwrap();
    assert_eq!(kept_for(&report, Reason::Overflow), ["mask", "b", "c"]);
    assert_eq!(kept_for(&report, Reason::Underflow), ["e", "f", "h"]);
    // The first row is zero, and is hidden altogether.
    let first = tensor![[1_f32], [0.0]].broadcast_to([2, 16]);
    let inputs = [noise(&[2, 16], 0) * (1.0 - &first), first].map(Into::into);
    assert!(error_on(&inputs, &small, &original) < 5e-3);
}

#[test]
fn sizes_and_positions_stay_exact() {
    let original = network(
        17,
        "g (float[n,16] x) => (float[m] y, float[n,16] z)
            <W[16,16] w, float rate = {512.625}, int64 zero = {0}, int64 one = {1}> {
            shape = Shape (x)  rows = Gather (shape, zero)  count = Cast <to = 1> (rows)
            scaled = Mul (count, rate)  end = Cast <to = 7> (scaled)  all = Range (zero, end, one)
            positions = Cast <to = 1> (all)  y = Sin (positions)  z = MatMul (x, w) }",
    );
    let (_, report) = quantized(&original, &plain(), 2e-3);
    assert_eq!(kept_for(&report, Reason::Exact), ["count", "scaled", "positions", "y"]);
}

#[test]
fn samples_show_an_overflow_and_a_node_between_wide_ones_joins_them() {
    let original = network(
        17,
        "g (float[n,16] x) => (float[n,16] y) <W[16,16] w, float gain = {30000}> {
            a = MatMul (x, w)  b = Mul (a, gain)  c = Sin (b)  d = Neg (c)  e = Mul (d, gain)  f = Tanh (e)
            y = MatMul (f, w) }",
    );
    let (small, report) = original.quantize(&sampled(Precision::F16, &original)).unwrap();
    assert_eq!(kept_for(&report, Reason::Overflow), ["b", "c", "e", "f"]);
    assert_eq!(kept_for(&report, Reason::FewerCasts), ["d"]);
    assert_eq!(operators(&small), "Cast MatMul Cast Mul Sin Neg Mul Tanh Cast MatMul Cast");
}

#[test]
fn a_divisor_that_comes_near_zero_is_computed_wide() {
    let original = network(
        17,
        "g (float[n] x, float[n] y) => (float[n] angle) { d = Sub (x, y)  q = Div (d, d)  angle = Atan (q) }",
    );
    let (x, y) = (tensor![1_f32, 0.5], tensor![0_f32, 0.5000001]);
    for options in [plain(), plain().sample((&x, &y))] {
        let (small, report) = original.quantize(&options).unwrap();
        assert_eq!(kept_for(&report, Reason::Underflow), ["d", "q"]);
        assert!(error_on(&[x.clone().into(), y.clone().into()], &small, &original) < 1e-3);
    }
}

#[test]
fn a_weight_that_does_not_fit_stays_as_it_is() {
    let original =
        network(17, "g (float[n,16] x) => (float[n,16] y) <W[16,16] w> { y = MatMul (x, w) }");
    for (gain, reason) in [(1e6, Reason::Overflow), (1e-8, Reason::Underflow)] {
        let scaled = with_weight(&original, "w", noise(&[16, 16], 0) * gain);
        let (small, report) = quantized(&scaled, &plain(), 1e-6);
        assert_eq!((kept_for(&report, reason), &*stored_types(&small)), (vec!["y"], "float"));
    }
}

#[test]
fn branches_hand_on_halves_and_a_loop_carries_its_state_wide() {
    let original = network(
        17,
        "g (float[n,16] x, bool c) => (float[n,16] y, float[n,16] sum) <W[16,16] w, int64 trips = {3000}, bool on = {1}> {
            a = MatMul (x, w)
            b = If (c) <then_branch = t () => (float[n,16] p) { p = MatMul (a, w) },
                        else_branch = e () => (float[n,16] q) { q = Neg (a) }>
            y = MatMul (b, w)
            sum = Loop (trips, on, x) <body = l (int64 i, bool go, float[n,16] s) => (bool again, float[n,16] next) {
                again = Identity (go)  next = Add (s, x) }> }",
    );
    let (small, _) = quantized(&original, &plain(), 2e-3);
    assert_eq!(operators(&small), "Cast MatMul If MatMul Neg MatMul Cast Loop Identity Add");
}

#[test]
fn casts_of_the_original_are_merged() {
    let original = network(
        17,
        "g (float16[n,16] x, bool[n,16] flags) => (float16[n,16] y) <W[16,16] w> {
            a = Cast <to = 1> (x)  b = Cast <to = 1> (flags)  c = Add (a, b)  d = MatMul (c, w)  y = Cast <to = 10> (d) }",
    );
    assert_eq!(operators(&quantized(&original, &plain(), 2e-3).0), "Cast Add MatMul");
}
