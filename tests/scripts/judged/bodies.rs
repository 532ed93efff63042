//! The operators that take closures.

use onnxdsl::prelude::*;

use super::{assert_gives, check, empty};
use crate::support::{count, int};

#[test]
fn if_chooses_between_closures() {
    #[script]
    fn ordered(#[shape()] a: &Tensor<i64>, #[shape()] b: &Tensor<i64>) -> [Tensor<i64>; 2] {
        op::if_(a < b, || [a.clone(), b.clone()], || [b.clone(), a.clone()])
    }
    check!(ordered(&int(1), &int(2)) == [int(1), int(2)]);
    check!(ordered(&int(2), &int(1)) == [int(1), int(2)]);
}

#[test]
fn loop_stops_at_its_count_or_its_condition() {
    #[script]
    fn doubling(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, (Tensor<i64>, Tensor<i64>)) {
        op::loop_(n, int(1), |i, x| (x < 4, x * 2, (i, x)))
    }
    check!(doubling(&int(2)) == (int(4), (tensor![0, 1], tensor![1, 2])));
    check!(doubling(&int(9)) == (int(8), (tensor![0, 1, 2], tensor![1, 2, 4])));
    check!(doubling(&int(0)) == (int(1), (empty(&[0]), empty(&[0]))));
}

#[test]
fn no_trips_give_an_empty_stack_of_whole_rows() {
    #[script]
    fn multiples(#[shape(k, 3)] x: &Tensor<i64>, #[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        op::loop_(n, (), |i, ()| (Tensor::scalar(true), (), x * i)).1
    }
    check!(multiples(&Tensor::<i64>::ones([2, 3]), &int(0)) == empty(&[0, 2, 3]));
    check!(multiples(&tensor![[1, 2, 3]], &int(2)) == tensor![[[0, 0, 0]], [[1, 2, 3]]]);
}

#[test]
fn a_loops_state_may_grow_and_its_body_may_branch() {
    #[script]
    fn evens(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        let body = |i: Tensor<i64>, list: Tensor<i64>| {
            if i % 2 == 1 {
                return (Tensor::scalar(true), list, ());
            }
            (Tensor::scalar(true), op::concat([list, [i]], axis = 0), ())
        };
        op::loop_(n, empty(&[0]), body).0
    }
    check!(evens(&int(5)) == tensor![0, 2, 4]);
}

#[test]
fn scan_goes_over_several_inputs_along_any_axis() {
    #[script]
    fn sums(
        #[shape(2, n)] x: &Tensor<i64>,
        #[shape(n)] scale: &Tensor<i64>,
    ) -> (Tensor<i64>, Tensor<i64>) {
        op::scan(
            tensor![0, 0],
            (x.clone(), scale.clone()),
            |sum, (column, scale)| (sum + column * scale, sum),
            scan_input_axes = [1, 0],
            scan_input_directions = [1, 0],
            scan_output_axes = [1],
        )
    }
    let (x, scale) = (tensor![[1, 2], [3, 4]], tensor![10, 1]);
    let expected = (tensor![21, 43], tensor![[0, 20], [0, 40]]);
    assert_eq!(count(&check!(sums(&x, &scale) == expected.clone()), "Scan"), 1);
    assert_gives(&sums::export().opset(13).build().unwrap(), (x, scale), expected);
}

#[test]
fn sequence_map_reads_outer_values() {
    #[script]
    fn scaled(#[shape(_)] lists: &Sequence<i64>, #[shape()] factor: &Tensor<i64>) -> Sequence<f32> {
        op::sequence_map(lists, |list| (list * factor).cast())
    }
    let lists = Sequence::<i64>::of([tensor![1], tensor![2, 3]]);
    check!(scaled(&lists, &int(2)) == Sequence::of([tensor![2.0], tensor![4.0, 6.0]]));
}
