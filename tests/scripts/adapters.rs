//! `rev`, `step_by` and their kin in traced loops. Rust's own iterators are the oracle.

use onnxdsl::prelude::*;

use crate::support::{assert_reported, count, int};

/// Each loop is one Loop node that collects what plain Rust does, for all small bounds.
macro_rules! same_as_in_rust {
    ($($name:ident: |$a:ident, $b:ident, $rows:ident| for $item:pat in ($items:expr) => $value:expr;)*) => {$(
        #[test]
        #[allow(unused_variables, unused_parens)]
        fn $name() {
            #[script]
            fn traced(
                #[shape()] $a: &Tensor<i64>,
                #[shape()] $b: &Tensor<i64>,
                #[shape(n)] x: &Tensor<i64>,
            ) -> Tensor<i64> {
                let (mut all, $rows) = (Sequence::with_item_shape(()), x.rows());
                for $item in $items {
                    all.push($value);
                }
                all.stack(0)
            }
            for ($a, $b) in [(0, 0), (0, 1), (0, 5), (2, 6), (4, 1), (-3, 4)] {
                let x = Vec::from_iter((0..$b).map(|i: i64| i * i + 7));
                let $rows = x.clone().into_iter();
                let expected: Tensor<i64> = ($items).map(|$item| $value as i64).collect();
                assert_eq!(traced::verify(&int($a), &int($b), &x.into()), expected, "{} {}", $a, $b);
            }
            assert_eq!(count(&traced::export().build().unwrap(), "Loop"), 1);
        }
    )*};
}

same_as_in_rust! {
    a_range_backwards: |a, b, rows| for i in ((a..b).rev()) => i;
    an_inclusive_range_backwards: |a, b, rows| for i in ((1..=b).rev()) => i;
    a_range_with_a_step: |a, b, rows| for i in ((a..b).step_by(3)) => i;
    a_step_from_the_end: |a, b, rows| for i in ((a..=b).rev().step_by(2)) => i;
    a_range_in_part: |a, b, rows| for i in ((a..b).skip(1).take(3)) => i;
    a_step_backwards: |a, b, rows| for row in (rows.step_by(2).rev()) => row;
    counted_then_reversed: |a, b, rows| for (_, row) in (rows.enumerate().skip(1).rev()) => row;
    two_ranges: |a, b, rows| for (i, j) in ((a..b).zip(0..b)) => (i * 100 + j);
    rows_and_a_range: |a, b, rows| for (row, i) in (rows.zip((a..b).rev())) => (row * 100 + i);
    rows_and_an_open_range: |a, b, rows| for (row, i) in (rows.zip(1..)) => (row * 100 + i);
    rows_and_a_short_range: |a, b, rows| for ((row, i), j) in (rows.zip(3..=4).zip(a..b)) => (row + i * j);
}

#[test]
fn positions_count_what_is_left_and_a_step_may_be_a_tensor() {
    #[script]
    fn digits(#[shape(n)] x: &Tensor<i64>, #[shape()] step: &Tensor<i64>) -> Tensor<i64> {
        let (mut items, mut total) = (x.rows().rev(), Tensor::scalar(0));
        items = items.step_by(step);
        for (i, item) in items.enumerate() {
            if item < 0 {
                break;
            }
            total = total * 100 + i * 10 + item;
        }
        total
    }
    assert_eq!(digits::verify(&tensor![1, 0, -1, 0, 2, 0, 3, 0, 4], &int(2)).item(), 4_13_22);
    let failure = digits::export().build().unwrap().run::<Tensor<i64>>((tensor![1_i64], int(-1)));
    assert!(failure.unwrap_err().message().contains("`step_by` must be positive"));
}

#[test]
fn a_part_of_an_item_that_is_never_pushed_gives_its_shape() {
    #[script]
    fn late_rows(#[shape(n, m)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut kept = Sequence::new();
        for (i, row) in x.rows().enumerate() {
            if i > 5 {
                kept.push(&row);
            }
        }
        kept.stack(0)
    }
    assert_eq!(late_rows::verify(&tensor![[1, 2, 3]]).dims(), [0, 3]);
}

#[test]
fn other_adapters_unroll_a_fixed_number_of_rows_and_refuse_an_open_one() {
    #[script]
    fn weighted(x: &Tensor<i64>) -> Tensor<i64> {
        [1, 10].iter().zip(x.rows().rev()).map(|(weight, row)| row * weight).sum()
    }
    let export = |shape| {
        Export::new("sum", move |it| {
            let x = it.input("x", shape);
            it.output("y", weighted(&x));
        })
    };
    let model = export(shape![2]).build().unwrap();
    assert_eq!(model.run::<Tensor<i64>>(tensor![3_i64, 4]).unwrap().item(), 34);
    assert!(export(shape![n]).build().unwrap_err().message().contains("go over them with `for`"));

    let mut rows = tensor![1, 2, 3].rows();
    rows.next();
    assert_eq!(rows.rev().collect::<Tensor<i32>>(), tensor![3, 2]);
    let error = onnxdsl::attempt(|| int(1).rows()); // here
    assert_reported(error.unwrap_err(), "a scalar has no rows");
}
