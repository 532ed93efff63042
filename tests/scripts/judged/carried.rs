//! Which variables a branch or loop carries, however the source reaches them.

use onnxdsl::prelude::*;

use super::check;
use crate::support::{child_path, int, rerun_in_child};

#[script]
fn five(#[shape()] n: &Tensor<i64>) -> [Tensor<i64>; 5] {
    let [mut e, mut d, mut c, mut b, mut a] = [0; 5].map(int);
    for _ in 0..n {
        c += 3;
        a += 1;
        e += 5;
        b += 2;
        if b > 2 {
            d += 4;
        }
    }
    [a, b, c, d, e]
}

#[test]
fn a_loop_gives_each_variable_its_own_result() {
    check!(five(&int(2)) == [2, 4, 6, 4, 10].map(int));
}

#[test]
fn a_loop_has_the_same_bytes_in_every_process() {
    if let Some(path) = child_path() {
        return five::export().save(path).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("five.onnx");
    rerun_in_child(&path, &[]);
    assert_eq!(std::fs::read(path).unwrap(), five::export().build().unwrap().to_bytes().unwrap());
}

#[test]
fn a_tuple_assignment_reads_every_right_side_first() {
    #[script]
    fn fibonacci(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut x, mut y) = (int(1), int(2));
        for _ in 0..n {
            (x, y) = (y.clone(), x + y);
        }
        (x, y)
    }
    check!(fibonacci(&int(3)) == (int(5), int(8)));
}

#[test]
fn a_loop_sees_the_bound_that_a_branch_set_and_no_trips_keep_a_value() {
    #[script]
    fn last(#[shape()] mut n: Tensor<i64>) -> Tensor<i64> {
        let mut y = int(0);
        if n != 0 {
            y = int(-7);
            n += 2;
        }
        for i in 0..n {
            y = i + 10;
        }
        y
    }
    check!(last(int(3)) == int(14));
    check!(last(int(-2)) == int(-7));
    check!(last(int(-9)) == int(-7));
}

#[test]
fn a_literal_keeps_the_precision_of_a_carried_value() {
    #[script]
    fn tenths(#[shape()] mut x: Tensor<f64>) -> Tensor<f64> {
        while x > 0.5 {
            x *= 0.1;
        }
        x
    }
    check!(tenths(Tensor::scalar(1.0)) == Tensor::scalar(0.1));
}

#[test]
fn a_variable_that_is_shadowed_at_a_jump_keeps_its_value() {
    #[script]
    fn last_skipped(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut state = int(0);
        for item in x {
            state = int(1);
            {
                let state = item * 2;
                if state < 0 {
                    continue;
                }
            }
            state += 1;
        }
        state
    }
    check!(last_skipped(&tensor![3, -3]) == int(1));
    check!(last_skipped(&tensor![-3, 3]) == int(2));
}

#[test]
fn a_reference_that_is_shadowed_at_a_return_keeps_its_value() {
    #[script]
    fn clear(target: &mut Tensor<i64>) {
        {
            let target = &*target - 5;
            if target < 0 {
                return;
            }
        }
        *target = int(0);
    }
    #[script]
    fn small(#[shape()] mut x: Tensor<i64>) -> Tensor<i64> {
        clear(&mut x);
        x
    }
    check!(small(int(4)) == int(4));
    check!(small(int(5)) == int(0));
}

#[test]
fn macros_declare_and_change_variables() {
    macro_rules! counter {
        ($name:ident) => {
            let mut $name = int(0);
        };
    }
    #[script]
    fn counts(#[shape()] x: &Tensor<i64>) -> [Tensor<i64>; 3] {
        counter!(declared);
        let (mut outer, mut inner) = (int(0), int(0));
        macro_rules! bump {
            () => {
                outer += 1
            };
        }
        if x > 0 {
            macro_rules! bump_both {
                () => {
                    bump!();
                    inner += 2;
                };
            }
            declared += 3;
            bump_both!();
        }
        [outer, inner, declared]
    }
    check!(counts(&int(1)) == [1, 2, 3].map(int));
    check!(counts(&int(0)) == [0, 0, 0].map(int));
}

#[test]
fn the_tensor_fields_of_a_struct_with_host_fields_are_carried() {
    struct Totals {
        sum: Tensor<i64>,
        name: &'static str,
    }
    struct Run<'a> {
        totals: Totals,
        steps: &'a (Tensor<i64>,),
    }
    #[script]
    fn sum(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        let mut run = Run { totals: Totals { sum: int(0), name: "abc" }, steps: &(int(-2),) };
        for _ in 0..n {
            run.totals.sum += run.steps.0.abs() + run.totals.name.len();
        }
        run.totals.sum
    }
    check!(sum(&int(2)) == int(10));
}

#[test]
fn patterns_and_inner_closures_change_variables() {
    #[script]
    fn changed(#[shape()] x: &Tensor<i64>) -> [Tensor<i64>; 3] {
        let (mut pair, mut captured, mut r#raw) = ((int(0), int(0)), int(0), int(0));
        if x > 0 {
            let (_, second) = &mut pair;
            *second += 1;
            [1, 1].iter().for_each(|step| captured += step);
            raw += 3;
        }
        [pair.1, captured, raw]
    }
    check!(changed(&int(1)) == [1, 2, 3].map(int));
    check!(changed(&int(0)) == [0, 0, 0].map(int));
}

#[test]
fn a_closure_changes_what_it_captured_under_its_own_condition() {
    #[script]
    fn positives(#[shape(2)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut count = int(0);
        let mut see = |item: Tensor<i64>| {
            if item > 0 {
                count += 1;
            }
        };
        see(x[0]);
        see(x[1]);
        count
    }
    check!(positives(&tensor![4, -4]) == int(1));
}

#[test]
fn a_functions_own_host_state_may_change_after_a_return() {
    #[script]
    fn scaled(#[shape()] x: &Tensor<i64>, mut factor: i64) -> Tensor<i64> {
        if x < 0 {
            return x * factor;
        }
        factor += 1;
        x * factor
    }
    check!(scaled(&int(-1); 2) == int(-2));
    check!(scaled(&int(1); 2) == int(3));
}
