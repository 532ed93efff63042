//! Items that a loop pushes under a condition need no sequence, which onnxruntime would copy.

use onnxdsl::prelude::*;

use crate::support::{count, in_each_runtime};

/// Each body gives a vector from `x`, which plain Rust gives from `v`.
macro_rules! cases {
    ($($name:ident, $sequences:literal: |$x:ident, $kept:ident| $body:block == |$v:ident| $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            #[script]
            fn collected(#[shape(n)] $x: &Tensor<i64>) -> Tensor<i64> {
                let mut $kept = Sequence::with_item_shape(());
                $body;
                $kept.stack(0)
            }
            for $v in [vec![], vec![-1], vec![2], vec![3, -4, 0, 8, 9, 1_i64]] {
                let result = collected::verify(&Tensor::from(&$v));
                assert_eq!(result, $expected.collect::<Tensor<i64>>(), "{:?}", $v);
            }
            let model = collected::export().build().unwrap();
            assert_eq!(count(&model, "ConcatFromSequence"), $sequences, "{model}");
        }
    )*};
}

cases! {
    the_item_itself, 0: |x, kept| {
        for item in x { if item > 0 { kept.push(&item); } }
    } == |v| v.iter().copied().filter(|&item| item > 0);
    an_item_that_only_the_arm_can_compute, 0: |x, kept| {
        for item in x { if item != 0 { kept.push(72 / item); } }
    } == |v| v.iter().filter_map(|&item| 72_i64.checked_div(item));
    after_jumps, 0: |x, kept| {
        for item in x {
            if item < 0 { continue; }
            if item > 8 { break; }
            kept.push(item + 1);
        }
    } == |v| v.iter().take_while(|&&item| item <= 8).filter(|&&item| item >= 0).map(|item| item + 1);
    from_several_places, 0: |x, kept| {
        for item in x {
            kept.push(7);
            if item > 0 { if item > 2 { kept.push(-item); kept.push(1); } } else { kept.push(&item); }
        }
    } == |v| v.iter().flat_map(|&item| match item { 3.. => vec![7, -item, 1], ..=0 => vec![7, item], _ => vec![7] });
    before_between_and_after_loops, 0: |x, kept| {
        kept.push(100);
        for item in x { if item > 2 { kept.push(&item); } }
        if x.dim(0) > 1 { kept.push(200); }
        for item in x { kept.push(-item); }
    } == |v| [100].into_iter().chain(v.iter().copied().filter(|&item| item > 2)).chain((v.len() > 1).then_some(200)).chain(v.iter().map(|item| -item));
    in_nested_loops, 0: |x, kept| {
        for a in x { for b in x { if a < b { kept.push(a * 10 + b); } } }
    } == |v| v.iter().flat_map(|a| v.iter().filter(move |&b| a < b).map(move |b| a * 10 + b));
    in_a_loop_inside_a_branch, 1: |x, kept| {
        if x.dim(0) > 1 { for item in x { if item > 0 { kept.push(&item); } } }
    } == |v| v.iter().copied().filter(|&item| item > 0 && v.len() > 1);
    in_an_inner_loop_whose_trips_vary, 1: |x, kept| {
        for i in 0..x.dim(0) { for j in 0..i { if x[j] > 0 { kept.push(&j); } } }
    } == |v| (0..v.len()).flat_map(|i| (0..i).filter(|&j| v[j] > 0).map(|j| j as i64));
    in_an_inner_loop_that_breaks, 1: |x, kept| {
        for a in x { for b in x { if b > a { break; } kept.push(&b); } }
    } == |v| v.iter().flat_map(|a| v.iter().copied().take_while(move |b| b <= a));
}

#[test]
fn rows_of_open_sizes_are_stacked_joined_and_counted() {
    #[script]
    fn positive(#[shape(n, a, b)] x: &Tensor<i64>) -> [Tensor<i64>; 5] {
        let mut kept = Sequence::with_item_shape([x.dim(1), x.dim(2)]);
        for row in x {
            if row.sum(..) > 0 {
                kept.push(row * 2);
            }
        }
        [kept.stack(0), kept.stack(-1), kept.concat(0), kept.concat(-1), kept.len()]
    }
    let [first, last, down, across, number] =
        positive::verify(&tensor![[[1, 2]], [[0, -1]], [[3, 4]]]);
    assert_eq!((first, last), (tensor![[[2, 4]], [[6, 8]]], tensor![[[2, 6], [4, 8]]]));
    assert_eq!((down, across, number.item()), (tensor![[2, 4], [6, 8]], tensor![[2, 4, 6, 8]], 2));
    for sizes in [[0, 2, 3], [2, 2, 3], [2, 0, 3]] {
        assert_eq!(positive::verify(&Tensor::zeros(sizes))[0].dims(), [0, sizes[1], 3]);
    }
    assert_eq!(count(&positive::export().build().unwrap(), "SequenceInsert"), 0);
}

#[test]
fn a_declared_shape_serves_where_the_sizes_have_no_name_and_is_checked() {
    #[script]
    fn starts(#[shape(_, _)] x: &Tensor<i64>, #[shape()] width: &Tensor<i64>) -> Tensor<i64> {
        let mut kept = Sequence::with_item_shape([width]);
        for row in x {
            let start = row[..row[0]];
            if row[0] == 2 {
                kept.push(start);
            }
        }
        kept.stack(0)
    }
    let x = tensor![[2, 5, 6], [3, 0, 0], [2, 7, 8]];
    assert_eq!(starts::verify(&x, &Tensor::scalar(2)), tensor![[2, 5], [2, 7]]);
    let model = starts::export().build().unwrap();
    assert_eq!(count(&model, "SequenceInsert"), 0);
    for wrong in [x.clone(), x.at(..1)] {
        let outcomes = in_each_runtime::<Tensor<i64>>(&model, (wrong, Tensor::scalar(3_i64)));
        assert!(outcomes.iter().all(Result::is_err));
    }
}
