//! Loops that collect nothing, and loops whose first trip is unlike the others.

use onnxdsl::attempt;
use onnxdsl::prelude::*;

use crate::support::{assert_mentions, assert_reported, count, everywhere, int};

#[track_caller]
fn assert_gives_dims(export: Export<'_>, x: Tensor<i64>, dims: &[usize]) {
    for result in everywhere::<Tensor<i64>>(&export.build().unwrap(), x) {
        assert_eq!(result.unwrap().dims(), dims);
    }
}

#[test]
fn a_declared_item_shape_serves_every_way_to_join() {
    #[script]
    fn joined(#[shape(n, _)] x: &Tensor<i64>) -> [Tensor<i64>; 3] {
        let mut kept = Sequence::with_item_shape((1, x.dim(1)));
        for row in x {
            if row[0] > 0 {
                kept.push(row[ix![None]]);
            }
        }
        [kept.stack(0), kept.stack(-1), kept.concat(0)]
    }
    let expected =
        [tensor![[[1, 2]], [[5, 6]]], tensor![[[1, 5], [2, 6]]], tensor![[1, 2], [5, 6]]];
    assert_eq!(joined::verify(&tensor![[1, 2], [-3, 4], [5, 6]]), expected);
    for x in [tensor![[0, 7]], Tensor::zeros([0, 2])] {
        let dims = joined::verify(&x).map(|result| result.dims().to_vec());
        assert_eq!(dims, [vec![0, 1, 2], vec![1, 2, 0], vec![0, 2]]);
    }
}

#[test]
fn an_export_infers_the_item_shape_where_it_can() {
    #[script]
    fn some(#[shape(n, width)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut kept = Sequence::new();
        for row in x {
            if row[0] > 0 {
                kept.push(row * 2);
            }
        }
        kept.stack(0)
    }
    #[script]
    fn all(#[shape(n, width)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut rows = Sequence::new();
        for row in x {
            rows.push(row * 2);
        }
        rows.stack(0)
    }
    assert_eq!(some::verify(&tensor![[1, 2], [0, 3]]), tensor![[2, 4]]);
    assert_gives_dims(some::export(), tensor![[0, 1, 2]], &[0, 3]);
    assert_eq!(all::verify(&tensor![[1, 2]]), tensor![[2, 4]]);
    assert_gives_dims(all::export(), Tensor::zeros([0, 3]), &[0, 3]);
    assert_eq!(count(&all::export().build().unwrap(), "ConcatFromSequence"), 0);
    // An eager call never sees an item.
    assert_mentions(attempt(|| some(&tensor![[0]])).unwrap_err(), &["with_item_shape"]);
}

#[test]
fn items_must_have_the_declared_shape() {
    let mut items = Sequence::with_item_shape([3]);
    items.push(tensor![1, 2]);
    assert_mentions(attempt(|| items.stack(0)).unwrap_err(), &["with_item_shape"]);
}

#[test]
fn a_condition_cannot_change_the_item_shape() {
    #[script]
    #[rustfmt::skip]
    fn reset(#[shape()] x: &Tensor<i64>, size: i64) -> Tensor<i64> {
        let mut items = Sequence::with_item_shape([2]);
        items.push([x, x].map(|it| it.unsqueeze(0)).into_iter().reduce(|a, b| Tensor::concat([a, b], 0)).unwrap());
        if x > 0 { items = Sequence::with_item_shape([size]) } // here
        items.stack(0)
    }
    assert_eq!(reset::verify(&int(1), 2).dims(), [0, 2]);
    assert_reported(reset::export(3).build().unwrap_err(), "`items` is built differently");
}

#[test]
fn a_guarded_use_may_need_the_sizes_of_a_later_trip() {
    #[script(function, domain = "test")]
    fn second(#[shape(2)] pair: &Tensor<i64>) -> Tensor<i64> {
        pair[1]
    }
    #[script]
    fn grow(#[shape()] n: &Tensor<i64>, model: &Model) -> Tensor<i64> {
        let mut terms = tensor![1_i64];
        for i in 0..n {
            if i == 1 {
                assert!(terms.dim(0) == 2);
                assert_eq!(model.call::<Tensor<i64>>(&terms), 2);
                terms[tensor![false, true]] += second(&terms);
                terms[..] = terms.matmul(tensor![[1, 0], [1, 1]]);
                terms[1] += terms.reshape([2, 1])[ix![1, 0]];
            }
            for _ in 1..i {
                terms[2] += 100;
            }
            terms = op::concat([terms, [i + 2]], axis = 0);
        }
        terms
    }
    let model = second::export().build().unwrap();
    assert_eq!(grow::verify(&int(3), &model), tensor![5, 8, 103, 4]);
}

#[test]
fn a_size_that_holds_on_every_trip_is_still_checked() {
    #[script]
    fn wrong(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        let mut terms = tensor![1_i64];
        for _ in 0..n {
            for i in 0..n {
                if i > 0 {
                    terms += terms[-2]; // here
                }
            }
        }
        terms
    }
    assert_reported(wrong::export().build().unwrap_err(), "index -2 is out of range");
}

#[test]
fn recursion_ends_on_the_host_or_not_at_all() {
    #[script]
    #[rustfmt::skip]
    fn countdown(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        if n > 0 { countdown(&(n - 1)) } else { n.clone() } // here
    }
    #[script(function, domain = "test")]
    #[rustfmt::skip]
    fn fibonacci(n: &Tensor<i64>) -> Tensor<i64> { // here
        if n < 2 { n.clone() } else { fibonacci(&(n - 1)) + fibonacci(&(n - 2)) }
    }
    #[script(function, domain = "test")]
    fn power(x: &Tensor<i64>, exponent: u32) -> Tensor<i64> {
        if exponent == 1 { x.clone() } else { x * power(x, exponent - 1) }
    }
    assert_reported(countdown::export().build().unwrap_err(), "`countdown` calls itself");
    assert_reported(fibonacci::export().build().unwrap_err(), "`fibonacci` calls itself");
    let inlined = fibonacci::export().inline_functions(true).build();
    assert_mentions(inlined.unwrap_err(), &["`fibonacci` calls itself"]);
    assert_eq!(power::verify(&int(2), 5), int(32));
}

#[test]
fn an_eager_call_knows_the_shape_of_a_loops_own_item() {
    #[script]
    fn falling(#[shape(n, width)] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut rows, mut positions) = (Sequence::new(), Sequence::new());
        for row in x {
            if row[0] > row[1] {
                rows.push(&row);
            }
        }
        for i in 0..x.dim(0) {
            if x[ix![i, 0]] > x[ix![i, 1]] {
                positions.push(i);
            }
        }
        (rows.stack(0), positions.stack(0))
    }
    assert_eq!(falling::verify(&tensor![[1, 2], [4, 3]]), (tensor![[4, 3]], tensor![1]));
    for x in [tensor![[1, 2, 3]], Tensor::zeros([0, 3])] {
        assert_eq!(falling::verify(&x), (Tensor::zeros([0, 3]), Tensor::zeros([0])));
    }
}
