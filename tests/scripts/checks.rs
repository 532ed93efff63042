//! What fails eagerly fails in the model, with the same words.

use onnxdsl::prelude::*;
use onnxdsl::{Value, attempt};

use crate::support::{assert_mentions, assert_reported, count, everywhere, int, panic_of};

#[track_caller]
fn assert_fails(export: Export<'_>, inputs: impl Values + Clone, words: &str) {
    for result in everywhere::<Vec<Value>>(&export.build().unwrap(), inputs) {
        assert_mentions(result.unwrap_err(), &[words]);
    }
}

fn has_checks(export: Export<'_>) -> bool {
    export.build().unwrap().to_string().contains("Check_")
}

/// Each body is a script over the scalar `x` and the vector `v`, which is `[1, 2, 3]`. For each
/// `x`, it gives a number or fails with a message.
macro_rules! cases {
    (|$x:ident, $v:ident| $($name:ident $body:block $([$given:literal => $outcome:expr])+)+) => {$(
        #[test]
        #[allow(unused_variables)]
        fn $name() {
            #[script]
            fn script(#[shape()] $x: &Tensor<i64>, #[shape(n)] $v: &Tensor<i64>) -> Tensor<i64> $body
            let v = tensor![1_i64, 2, 3];
            for (x, outcome) in [$((int($given), $outcome)),+] {
                match outcome {
                    Ok::<i64, &str>(expected) => assert_eq!(script::verify(&x, &v), int(expected)),
                    Err(words) => {
                        assert_mentions(panic_of(|| script(&x, &v)).message, &[words]);
                        for opset in [13, 21] {
                            assert_fails(script::export().opset(opset), (&x, &v), words);
                        }
                    }
                }
            }
        }
    )+};
}

const STEP_GROWS: bool = false;

#[script]
fn require_even(x: &Tensor<i64>) {
    assert!(x % 2 == 0, "odd");
}

#[script(function, domain = "test")]
fn halved(x: &Tensor<i64>) -> Tensor<i64> {
    require_even(x);
    x / 2
}

cases! {
    |x, v|
    an_assertion_quotes_its_condition {
        assert!(x > 0);
        -x
    } [1 => Ok(-1)] [0 => Err("assertion failed: x > 0")]

    an_assertion_covers_every_element {
        assert!(v > x, "each must exceed {}", "x");
        v.sum(..)
    } [0 => Ok(6)] [1 => Err("each must exceed x")]

    an_assertion_over_no_elements_holds {
        assert!(v[v > x] < 0, "something is left");
        x.clone()
    } [3 => Ok(3)] [2 => Err("something is left")]

    a_message_that_reads_data_still_exports {
        assert!(x > 0, "not positive: {}", x.item());
        x.clone()
    } [1 => Ok(1)] [0 => Err("not positive: ")]

    an_assertion_speaks_before_what_it_protects {
        assert!(x < v.dim(0), "past the end");
        assert!(v[x] != 2, "the divisor is zero");
        6 / (v[x] - 2)
    } [2 => Ok(6)] [3 => Err("past the end")] [1 => Err("the divisor is zero")]

    a_tensor_equals_a_number {
        assert_eq!(v.dim(0), 3, "three");
        assert_eq!(2, x % 3, "two");
        assert_ne!(x, 5_000_000_000);
        assert_ne!(v * 5 - x, 0, "no zeros");
        x.clone()
    } [2 => Ok(2)] [3 => Err("two")] [5 => Err("no zeros")]

    equal_tensors_have_one_shape {
        assert_eq!(v[..x], tensor![1, 2], "one, two");
        x.clone()
    } [2 => Ok(2)] [1 => Err("one, two")] [3 => Err("one, two")] [0 => Err("one, two")]

    tensors_of_other_shapes_are_not_equal {
        assert_ne!(v[..x], tensor![1, 2], "the same");
        x.clone()
    } [1 => Ok(1)] [3 => Ok(3)] [0 => Ok(0)] [2 => Err("the same")]

    an_assertion_in_an_arm_holds_only_there {
        if x > 0 {
            require_even(x);
        }
        x.clone()
    } [-1 => Ok(-1)] [2 => Ok(2)] [1 => Err("odd")]

    an_assertion_in_a_loop_that_carries_nothing {
        for item in v {
            assert!(item != x, "found");
        }
        x.clone()
    } [4 => Ok(4)] [2 => Err("found")]

    a_condition_on_a_variable_that_a_loop_leaves_alone {
        let (mut step, mut total) = (int(2), int(0));
        for _ in v {
            if STEP_GROWS {
                step += 1;
            }
            if step > 1 {
                assert!(x < v.dim(0), "past the end");
                total += v[x] * &step;
            }
        }
        total
    } [2 => Ok(18)] [3 => Err("past the end")]

    a_condition_that_follows_from_such_a_variable_in_an_inner_loop {
        let (mut step, mut total) = (int(2), int(0));
        for _ in v {
            if STEP_GROWS {
                step += 1;
            }
            let limit = if step > 1 { int(5) } else { x.clone() };
            for item in v {
                if limit == 5 {
                    assert!(item >= x, "too small");
                }
                total += item;
            }
        }
        total
    } [1 => Ok(18)] [2 => Err("too small")]

    an_assertion_after_a_jump {
        let mut total = int(0);
        for item in v {
            if item == x {
                break;
            }
            assert!(item < 3, "too far");
            total += item;
        }
        total
    } [3 => Ok(3)] [4 => Err("too far")]

    a_false_constant_fails_only_where_it_is_reached {
        for _ in 0..x {
            assert!(int(1) < 0, "in the loop");
        }
        if x < 0 {
            assert!(int(1) < 0, "in the arm");
        }
        x.clone()
    } [0 => Ok(0)] [1 => Err("in the loop")] [-1 => Err("in the arm")]

    a_helpers_constant_condition_panics_only_where_it_is_reached {
        #[script]
        fn require_small(x: &Tensor<i64>) {
            if x > 9 {
                panic!("large");
            }
        }
        if x > 0 {
            require_small(&int(10));
        }
        x.clone()
    } [0 => Ok(0)] [1 => Err("large")]

    a_panic_stands_for_an_arms_value {
        let y = if x < 0 { panic!("negative") } else { x + 1 };
        if y > 5 { unreachable!("large") } else if y > 2 { y * 10 } else { y }
    } [0 => Ok(1)] [2 => Ok(30)] [-1 => Err("negative")] [5 => Err("large")]

    unfinished_code_is_a_panic_too {
        if x < 0 {
            unimplemented!("negative");
        }
        if x > 5 { todo!() } else { x + 1 }
    } [0 => Ok(1)] [-1 => Err("negative")] [6 => Err("not yet implemented")]

    a_panic_follows_an_early_return {
        for item in v {
            if item > x {
                return item;
            }
        }
        panic!("none is larger")
    } [1 => Ok(2)] [3 => Err("none is larger")]

    one_arm_returns_and_the_other_panics {
        if x > 0 {
            return x * 2;
        } else {
            panic!("not positive");
        }
    } [1 => Ok(2)] [0 => Err("not positive")]

    both_inner_arms_panic {
        if x != 0 {
            if x > 0 { panic!("above") } else { panic!("below") }
        }
        x + 7
    } [0 => Ok(7)] [1 => Err("above")] [-1 => Err("below")]

    a_host_loop_has_a_panic_on_each_trip {
        for forbidden in [1, 2] {
            if x == forbidden {
                panic!("{forbidden} is forbidden");
            }
        }
        x.clone()
    } [0 => Ok(0)] [2 => Err("2 is forbidden")]

    a_function_checks_even_if_its_result_is_unused {
        let _ = halved(&(x / 2));
        halved(x)
    } [4 => Ok(2)] [2 => Err("odd")] [1 => Err("odd")]

    a_scan_checks_each_row {
        let step = |sum: Tensor<i64>, item: Tensor<i64>| {
            assert!(item != x, "found");
            (sum + item, ())
        };
        op::scan(int(0), v, step).0
    } [0 => Ok(6)] [3 => Err("found")]

    a_sequence_map_checks_each_item {
        let step = |item: Tensor<i64>| {
            assert!(item != x, "found");
            item
        };
        op::sequence_map(Sequence::of([v, v]), step).len()
    } [0 => Ok(2)] [3 => Err("found")]

    a_mask_is_as_long_as_its_axis {
        v[v[..x] > 0].sum(..)
    } [3 => Ok(6)] [2 => Err("mask")]

    a_mask_of_one_element_is_not_broadcast {
        let mut w = v.clone();
        w[v[..x] > 0] = 5;
        w.sum(..)
    } [3 => Ok(15)] [1 => Err("mask")] [2 => Err("mask")]

    each_axis_of_a_mask_is_checked {
        let mut grid = v[ix![:, None]] * v;
        grid[grid[ix![:, :x]] > 4] += 1;
        grid.sum(..)
    } [3 => Ok(39)] [2 => Err("mask")]

    a_value_is_no_larger_than_its_selection {
        let mut w = v.clone();
        w[v[..1]] = v[..x] * 10;
        w.sum(..)
    } [1 => Ok(14)] [2 => Err("cannot be written")]
}

#[test]
fn what_the_shapes_prove_costs_nothing() {
    #[script]
    fn proven(#[shape(n, _)] x: &Tensor<f32>, #[shape(n)] keep: &Tensor<bool>) -> Tensor<f32> {
        assert_eq!(x.dim(0), keep.dim(0));
        let mut rows = x[keep][1..];
        rows[rows.abs() * 2 < 1] = 0;
        assert!(rows.dim(0) == rows.sum(1).dim(0));
        for _ in 0..x.dim(0) {
            rows = rows[rows[ix![:, 0]] > 0];
        }
        rows
    }
    let [with, without] = [true, false].map(|keep| proven::export().checks(keep).build().unwrap());
    assert_eq!(with.to_bytes(), without.to_bytes());
}

#[test]
fn an_option_leaves_the_checks_out() {
    #[script]
    fn picked(#[shape(n)] x: &Tensor<i64>, #[shape(m)] mask: &Tensor<bool>) -> Tensor<i64> {
        if x[0] < 0 {
            panic!("negative");
        }
        x[mask]
    }
    assert!(has_checks(picked::export()));
    let plain = picked::export().checks(false).build().unwrap();
    assert_eq!((plain.graph().nodes().len(), count(&plain, "Compress")), (1, 1));
}

#[test]
fn a_check_keeps_outputs_of_any_type() {
    #[script]
    fn words(#[shape()] x: &Tensor<i64>) -> Tensor<String> {
        assert!(x > 0, "no words");
        tensor![["a".to_owned(), "b".to_owned()]]
    }
    #[script]
    fn listed(x: &Tensor<i64>) -> Sequence<i64> {
        assert!(x > 0, "no list");
        Sequence::of([x])
    }
    assert_eq!(words::verify(&int(1)).to_vec(), ["a", "b"]);
    assert_fails(words::export(), int(0), "no words");
    assert_eq!(listed::verify(&int(1)).to_vec(), [int(1)]);
    assert_fails(listed::export(), int(0), "no list");
}

#[test]
fn a_message_stays_text_in_every_form_of_the_model() {
    #[script]
    fn quoting(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        assert!(x > 0, "\"x\" [is]: <ä>\n\u{1b}\\");
        assert!(x > 1, "\"x\" [is]: <ä>\n\u{1b}\\");
        x.clone()
    }
    let model: Model = quoting::export().build().unwrap().to_string().parse().unwrap();
    for result in everywhere::<Tensor<i64>>(&model, int(1)) {
        assert_mentions(result.unwrap_err(), &["Check_1: \"x\" [is]: <ä>  \\"]);
    }
}

#[test]
fn a_certain_failure_is_reported_by_the_export() {
    #[script]
    fn too_short(#[shape(1)] x: &Tensor<i64>) -> Tensor<i64> {
        assert!(x.dim(0) > 1, "two are needed"); // here
        x.clone()
    }
    #[script]
    #[rustfmt::skip]
    fn hopeless(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        if x > 0 { panic!("above") } else { panic!("below") } // here
    }
    assert_reported(too_short::export().build().unwrap_err(), "two are needed");
    assert_reported(hopeless::export().build().unwrap_err(), "every path");
}

#[test]
fn a_called_model_keeps_its_sizes_and_its_checks() {
    #[script]
    fn inner(#[shape(2, n)] a: &Tensor<i64>, #[shape(n)] b: &Tensor<i64>) -> Tensor<i64> {
        assert!(b >= 0, "negative");
        a + b
    }
    #[script]
    fn outer(a: &Tensor<i64>, #[shape(m)] b: &Tensor<i64>, model: &Model) -> Tensor<i64> {
        let _: Tensor<i64> = model.call((a, b));
        a.clone()
    }
    #[script]
    fn fitting(#[shape(2, k)] a: &Tensor<i64>, model: &Model) -> Tensor<i64> {
        model.call((a, a[0]))
    }
    let (model, ones) = (inner::export().build().unwrap(), Tensor::<i64>::ones);
    assert_eq!(outer::verify(&ones(vec![2, 3]), &ones(vec![3]), &model).dims(), [2, 3]);
    for (a, b, words) in [
        (ones(vec![1, 3]), ones(vec![3]), "input `a`"),
        (ones(vec![2, 3, 1]), ones(vec![3]), "input `a`"),
        (ones(vec![2, 3]), ones(vec![1]), "input `b`"),
        (ones(vec![2, 3]), -ones(vec![3]), "negative"),
    ] {
        assert_mentions(attempt(|| outer(&a, &b, &model)).unwrap_err(), &[words]);
        assert_fails(outer::export(&model), (a, b), words);
    }
    let unchecked = inner::export().checks(false).build().unwrap();
    assert!(!has_checks(fitting::export(&unchecked)));
}

#[test]
fn sizes_that_a_tool_did_not_know_need_not_be_equal() {
    #[script]
    fn outer(#[shape(n, m)] x: &Tensor<f32>, model: &Model) -> Tensor<f32> {
        model.call(x)
    }
    let model = r#"<ir_version: 10, opset_import: ["": 21]>
        inner (float[None, None] x) => (float[None, None] y) { y = Neg (x) }"#;
    assert!(!has_checks(outer::export(&model.parse().unwrap())));
}

#[test]
fn a_function_keeps_the_sizes_that_its_body_relies_on() {
    #[script(function, domain = "test")]
    fn mean_of_two(#[shape(2)] pair: &Tensor<i64>) -> Tensor<i64> {
        pair.sum(..) / pair.dim(0)
    }
    #[script]
    fn outer(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        mean_of_two(x)
    }
    assert_eq!(outer::verify(&tensor![2, 4]), int(3));
    assert_fails(outer::export(), tensor![2_i64, 4, 6], "input `pair`: expected the shape [2]");
}

#[test]
fn an_eager_assertion_shows_both_sides() {
    #[script]
    fn three(x: &Tensor<i64>) {
        assert_eq!(x, 3);
    }
    assert_mentions(panic_of(|| three(&int(4))).message, &["left: int64[] 4", "right: 3"]);
}
