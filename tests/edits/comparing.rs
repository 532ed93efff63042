//! Comparing the runs of two models.

use onnxdsl::prelude::*;
use onnxdsl::testing::Tolerance;
use onnxdsl::{CompareOptions, Comparison, DataType};

use crate::support::{assert_refused, model};

fn shifted(by: &str) -> Model {
    let text = "g (float[n] x) => (float[n] y) <float[2] w = {0, BY}> { a = Abs (x)  [shift] b = Add (a, w)  y = Neg (b) }";
    model(13, &text.replace("BY", by))
}

fn compare(first: &Model, second: &Model) -> Comparison {
    first.compare(second, &[("x", &tensor![3.0_f32, -4.0])]).unwrap()
}

fn names(comparison: &Comparison) -> Vec<&str> {
    comparison.values.iter().map(|value| value.name.as_str()).collect()
}

#[test]
fn the_first_node_that_parts_is_named_with_its_errors() {
    let comparison = compare(&shifted("0"), &shifted("-4"));
    assert_eq!(names(&comparison), ["a", "b", "y"]);
    let first = comparison.first_difference().unwrap();
    assert_eq!(
        (first.node.as_str(), first.op_type.as_str(), first.is_output),
        ("shift", "Add", false)
    );
    // [3, 4] against [3, 0].
    assert_eq!((first.absolute_error, first.relative_error, first.cosine), (4.0, 1.0, 0.6));
    assert!(compare(&shifted("0"), &shifted("0.0001")).first_difference().is_none());
    let strict = CompareOptions::new().size("n", 2).tolerance(Tolerance { rtol: 0.0, atol: 1e-5 });
    assert!(
        shifted("0")
            .compare_with(&shifted("0.0001"), &[], &strict)
            .unwrap()
            .first_difference()
            .is_some()
    );
}

#[test]
fn nan_and_other_shapes_differ() {
    assert!(compare(&shifted("nan"), &shifted("nan")).first_difference().is_none());
    assert_eq!(
        compare(&shifted("0"), &shifted("nan")).first_difference().unwrap().absolute_error,
        f64::INFINITY
    );
    let sum = model(13, "g (float[n] x) => (float[1] y) { y = ReduceSum (x) }");
    let comparison = compare(&shifted("0"), &sum);
    assert_eq!(
        comparison.first_difference().unwrap().mismatch.as_deref(),
        Some("float[2] against float[1]")
    );
}

#[test]
fn values_in_loops_are_compared_on_every_trip() {
    let counting = |limit: i64| {
        let text = format!(
            r#"g () => (int64 y) <int64 trips = {{4}}, int64 limit = {{{limit}}}> {{
                y = Loop (trips, "", trips) <body = b (int64 i, bool go, int64 s) => (bool more, int64 next) {{
                    more = Identity (go)  capped = Min (i, limit)  next = Identity (s) }}>
            }}"#
        );
        model(13, &text)
    };
    let comparison = counting(9).compare(&counting(1), &[]).unwrap();
    let first = comparison.first_difference().unwrap();
    assert_eq!((first.name.as_str(), first.absolute_error), ("capped", 2.0));
}

#[test]
fn renamed_and_retyped_ports_are_paired() {
    let original = model(
        13,
        "g (float[b,n] x) => (float[b,n] y) { noise = RandomNormalLike (x)  y = Add (x, noise) }",
    );
    let edited = original.renamed("x", "in").unwrap().renamed("y", "out").unwrap();
    let edited = edited.with_input_type("in", DataType::U8).unwrap().with_size("n", 7).unwrap();
    let comparison = original.compare(&edited, &[]).unwrap();
    assert_eq!(
        (names(&comparison), &comparison.seeded_inputs[..]),
        (vec!["noise", "y"], &["x".to_owned()][..])
    );
    assert!(comparison.first_difference().is_none());
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    let original = shifted("0");
    assert_refused(
        original.compare(&original, &[("xx", &tensor![1.0_f32])]),
        &["did you mean `x`"],
    );
    assert_refused(original.compare(&original, &[]), &["made up", "the first model", "Add"]);
    assert_refused(
        original.compare(&original.extract(["a"], ["y"]).unwrap(), &[]),
        &["`a`", "the other computes it"],
    );
    let other =
        model(13, "g (float[n] x) => (float[n] p, float[n] q) { p = Abs (x)  q = Neg (x) }");
    assert_refused(original.compare(&other, &[]), &["no value in common"]);
    let unknown = model(13, "g (float[n] x) => (float[n] y) { y = lab.Mystery (x) }");
    assert_refused(
        original.compare(&unknown, &[("x", &tensor![1.0_f32])]),
        &["the second model", "Mystery"],
    );
}
