//! Sequences, optionals and structures in branches and loops.

use onnxdsl::prelude::*;

use super::{assert_gives, check};
use crate::support::int;

#[test]
fn a_sequence_is_an_input_an_iterable_and_an_output() {
    #[script]
    fn long_ones(#[shape(_)] lists: &Sequence<i64>) -> (Sequence<i64>, Tensor<i64>) {
        let mut kept = Sequence::new();
        for list in lists {
            if list.dim(0) > 1 {
                kept.push(list);
            }
        }
        (kept.clone(), kept.len())
    }
    let lists = Sequence::<i64>::of([tensor![1, 2], tensor![3], tensor![4, 5, 6]]);
    let expected = (Sequence::of([tensor![1, 2], tensor![4, 5, 6]]), int(2));
    check!(long_ones(&lists) == expected.clone());
    check!(long_ones(&Sequence::<i64>::of([tensor![3]])) == (Sequence::new(), int(0)));
    assert_gives(&long_ones::export().opset(14).build().unwrap(), lists, expected);
}

#[test]
fn a_sequence_may_be_emptied_in_a_loop() {
    #[script]
    fn since_zero(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut run = Sequence::of([int(9)]);
        for item in x {
            if item == 0 {
                run = Sequence::new();
            }
            run.push(item);
        }
        run.stack(0)
    }
    check!(since_zero(&tensor![1, 0, 2]) == tensor![0, 2]);
    check!(since_zero(&tensor![1]) == tensor![9, 1]);
}

#[test]
fn a_push_after_a_break_is_not_stacked() {
    #[script]
    fn until_zero(#[shape(n)] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut before, mut after) = (Sequence::new(), Sequence::new());
        for item in x {
            before.push(&item);
            if item == 0 {
                break;
            }
            after.push(&item);
        }
        (before.stack(0), after.stack(0))
    }
    check!(until_zero(&tensor![1, 2, 0, 3]) == (tensor![1, 2, 0], tensor![1, 2]));
}

#[test]
fn an_optional_input_may_be_absent() {
    #[script]
    fn biased(
        #[shape(n)] x: &Tensor<i64>,
        #[shape(n)] bias: &Optional<Tensor<i64>>,
    ) -> Tensor<i64> {
        if bias.is_some() { x + bias.get() } else { x.clone() }
    }
    check!(biased(&tensor![1], &Optional::some(&tensor![2_i64])) == tensor![3]);
    check!(biased(&tensor![1], &Optional::<Tensor<i64>>::none()) == tensor![1]);
}

#[test]
fn a_loop_fills_an_optional() {
    #[script]
    fn largest(#[shape(n)] x: &Tensor<i64>) -> Optional<Tensor<i64>> {
        let mut best = Optional::<Tensor<i64>>::none();
        for item in x {
            if !best.is_some() {
                best = Optional::some(&item);
                continue;
            }
            if item > best.get() {
                best = Optional::some(&item);
            }
        }
        best
    }
    check!(largest(&tensor![2, 5, 3]) == Optional::some(&int(5)));
    check!(largest(&super::empty(&[0])) == Optional::none());
}

#[test]
fn a_struct_is_an_input_a_loops_state_and_an_early_result() {
    #[derive(Clone, Values)]
    struct Cache {
        #[shape(_)]
        layers: [Tensor<i64>; 2],
        #[shape()]
        steps: Tensor<i64>,
    }
    #[script]
    fn extend(#[input] mut past: Cache, #[shape()] n: &Tensor<i64>) -> Cache {
        for i in 0..n {
            if past.steps == 3 {
                return past;
            }
            past.layers = past.layers.clone().map(|layer| op::concat([layer, [i]], axis = 0));
            past.steps += 1;
        }
        Cache { steps: -past.steps, ..past }
    }
    let past = Cache { layers: [tensor![9], tensor![7, 8]], steps: int(1) };
    check!(
        extend(past.clone(), &int(5))
            == Cache { layers: [tensor![9, 0, 1], tensor![7, 8, 0, 1]], steps: int(3) }
    );
    check!(
        extend(past.clone(), &int(1))
            == Cache { layers: [tensor![9, 0], tensor![7, 8, 0]], steps: int(-2) }
    );
}
