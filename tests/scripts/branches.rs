//! `if` and `return` on tensors.

use onnxdsl::prelude::*;

use crate::support::{assert_exports_golden, count, int};

#[test]
fn a_plain_branch_is_one_if() {
    #[script]
    fn fold(#[shape()] mut x: Tensor<i64>, #[shape()] limit: &Tensor<i64>) -> Tensor<i64> {
        if x > limit {
            x -= limit;
        }
        x
    }
    assert_eq!(fold::verify(int(7), &int(5)), int(2));
    assert_eq!(fold::verify(int(3), &int(5)), int(3));
    assert_exports_golden(fold::export(), "plain_branch");
}

#[test]
fn both_arms_may_move_the_same_tensor() {
    #[script]
    fn order(#[shape()] a: Tensor<i64>, #[shape()] b: Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        if a < b { (a, b) } else { (b, a) }
    }
    assert_eq!(order::verify(int(1), int(2)), (int(1), int(2)));
    assert_eq!(order::verify(int(2), int(1)), (int(1), int(2)));
}

#[test]
fn arms_may_move_tensors_into_arrays_structs_and_results() {
    #[derive(Debug, PartialEq, Values)]
    struct Range {
        low: Tensor<i64>,
        rest: [Tensor<i64>; 1],
    }
    #[script(outputs(range))]
    fn range(#[shape()] low: Tensor<i64>, #[shape()] high: Tensor<i64>) -> Result<Range, String> {
        if low < high {
            return Ok(Range { low, rest: [high] });
        }
        Ok(Range { low: high, rest: [low] })
    }
    for (a, b) in [(1, 2), (2, 1)] {
        assert_eq!(range::verify(int(a), int(b)), Ok(Range { low: int(1), rest: [int(2)] }));
    }
}

#[test]
fn a_swap_reads_both_sides_first() {
    #[script]
    fn order(#[shape()] mut a: Tensor<i64>, #[shape()] mut b: Tensor<i64>) -> [Tensor<i64>; 2] {
        if a > b {
            (a, b) = (b, a);
        }
        [a, b]
    }
    assert_eq!(order::verify(int(2), int(1)), [int(1), int(2)]);
    assert_eq!(order::verify(int(1), int(2)), [int(1), int(2)]);
}

#[test]
fn changes_through_methods_and_references_are_carried() {
    #[script]
    fn bump(x: &mut Tensor<i64>) {
        if x[0] < 0 {
            return;
        }
        x[0] += 10;
    }
    #[script]
    fn run(#[shape(2)] mut x: Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let mut seen = Sequence::new();
        if x[1] > 0 {
            bump(&mut x);
            seen.push(&x);
        }
        (x, seen.len())
    }
    assert_eq!(run::verify(tensor![1, 1]), (tensor![11, 1], int(1)));
    assert_eq!(run::verify(tensor![-1, 1]), (tensor![-1, 1], int(1)));
    assert_eq!(run::verify(tensor![1, 0]), (tensor![1, 0], int(0)));
}

#[test]
fn early_returns_chain() {
    #[script]
    fn classify(#[shape()] x: Tensor<i64>) -> Tensor<i64> {
        if x < 0 {
            return x;
        }
        let doubled = x * 2;
        if doubled > 10 {
            if doubled > 100 {
                return int(100);
            } else {
                return int(10);
            }
        }
        doubled
    }
    for (x, expected) in [(-3, -3), (2, 4), (6, 10), (60, 100)] {
        assert_eq!(classify::verify(int(x)), int(expected));
    }
}

#[test]
fn a_host_loop_unrolls_its_branches() {
    #[script]
    fn first_above(#[shape(3)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut found = int(-1);
        for i in 0..3 {
            if found < 0 && x[i] > 5 {
                found = int(i);
            }
        }
        found
    }
    assert_eq!(first_above::verify(&tensor![1, 7, 9]), int(1));
}

#[test]
fn a_constant_condition_is_decided_at_export() {
    #[script]
    fn squeezed(#[shape(2, n)] x: &Tensor<i64>) -> Tensor<i64> {
        if x.dim(0) == 1 { x.squeeze(0) } else { x.clone() }
    }
    assert_eq!(count(&squeezed::export().build().unwrap(), "If"), 0);
    assert_eq!(squeezed::verify(&tensor![[1], [2]]), tensor![[1], [2]]);
}

#[test]
fn host_conditions_keep_moves_and_late_initialisation() {
    #[script]
    fn named(x: &Tensor<i64>, double: bool, name: String) -> Tensor<i64> {
        let (factor, mut names);
        if double {
            (factor, names) = (2, vec![name]);
        } else {
            factor = 1;
            names = Vec::new();
            drop(name);
        }
        if double {
            names.push("more".into());
        }
        x * factor + names.len()
    }
    assert_eq!(named::verify(&int(5), true, "a".into()), int(12));
    assert_eq!(named::verify(&int(5), false, "a".into()), int(5));
}

#[test]
fn a_closure_can_branch_and_return() {
    #[script]
    fn both(#[shape()] a: &Tensor<i64>, #[shape()] b: &Tensor<i64>) -> Tensor<i64> {
        let positive = |x: &Tensor<i64>| {
            if x < 0 {
                return int(0);
            }
            x.clone()
        };
        positive(a) + positive(b)
    }
    assert_eq!(both::verify(&int(-4), &int(3)), int(3));
}

#[test]
fn a_method_changes_its_own_fields() {
    struct Counter {
        total: Tensor<i64>,
        step: i64,
    }
    #[script]
    impl Counter {
        fn see(&mut self, x: &Tensor<i64>) {
            if x > 0 {
                self.total += self.step;
            }
        }
    }
    #[script]
    fn tally(#[shape(2)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut counter = Counter { total: int(0), step: 3 };
        counter.see(&x[0]);
        counter.see(&x[1]);
        counter.total
    }
    assert_eq!(tally::verify(&tensor![1, -1]), int(3));
}
