//! Slices and `Option`s of tensors that change under a tensor condition.

use onnxdsl::prelude::*;

use crate::support::{assert_mentions, int};

#[test]
fn a_part_of_a_list_changes_in_a_loop() {
    #[script]
    fn count_down(n: &Tensor<i64>, counters: &mut [Tensor<i64>]) {
        for i in 0..n {
            for counter in counters.iter_mut() {
                *counter += i;
            }
            if i > 1 {
                counters.swap(0, 1);
            }
        }
    }
    #[script]
    fn counted(#[shape()] n: &Tensor<i64>) -> [Tensor<i64>; 3] {
        let mut all = [0, 10, 20].map(Tensor::scalar);
        count_down(n, &mut all[1..]);
        all
    }
    assert_eq!(counted::verify(&int(3)).map(|it| it.item()), [0, 23, 13]);
    counted::export().deny_warnings(true).build().unwrap();
}

#[test]
fn options_change_wherever_they_are_kept() {
    struct State {
        best: Option<Tensor<i64>>,
        name: &'static str,
    }
    #[script]
    fn greatest(#[shape(n)] x: &Tensor<i64>, is_wanted: bool) -> Tensor<i64> {
        let mut state = State { best: Some(Tensor::scalar(0)), name: "best" };
        let mut caches = vec![None, is_wanted.then(|| Tensor::scalar(0))];
        for item in x {
            if item > state.best.as_ref().unwrap() {
                state.best = Some(item.clone());
            }
            caches.iter_mut().flatten().for_each(|cache| *cache += item);
        }
        state.best.unwrap() * 100
            + caches.into_iter().flatten().sum::<Tensor<i64>>()
            + state.name.len()
    }
    assert_eq!(greatest::verify(&tensor![3, 9, 4], true).item(), 920);
    assert_eq!(greatest::verify(&tensor![3, 9, 4], false).item(), 904);
    greatest::export(true).deny_warnings(true).build().unwrap();
}

#[test]
fn a_tensor_cannot_decide_whether_there_is_a_value() {
    #[script]
    fn filled(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        let mut found: Option<Tensor<i64>> = None;
        if x > 0 {
            found = Some(x.clone());
        }
        found.unwrap_or(-x)
    }
    #[script]
    fn moved(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        let mut places = [Some(x.clone()), None];
        for _ in 0..x {
            places.swap(0, 1);
        }
        x + usize::from(places[0].is_some())
    }
    #[script]
    fn flagged(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        let mut flag = Some(());
        if x > 0 {
            flag.take();
        }
        x + usize::from(flag.is_some())
    }
    for export in [filled::export(), moved::export(), flagged::export()] {
        assert_mentions(export.build().unwrap_err(), &["whether an `Option` is `Some`", file!()]);
    }
}
