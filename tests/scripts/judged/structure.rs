//! The forms of graph that runtimes mishandle, and that an export must therefore avoid.

use std::collections::HashSet;

use onnxdsl::Graph;
use onnxdsl::prelude::*;

use super::{assert_gives, check};
use crate::support::{assert_reported, count, int};

#[test]
fn an_arm_may_give_one_value_twice_or_an_outer_value() {
    #[script]
    fn pair(#[shape(2)] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut p, mut q) = (x.clone(), x.clone());
        if x[0] > 0 {
            p = x * 2;
            q = p.clone();
        }
        (p, q)
    }
    check!(pair(&tensor![1, 2]) == (tensor![2, 4], tensor![2, 4]));
    check!(pair(&tensor![0, 2]) == (tensor![0, 2], tensor![0, 2]));
}

#[test]
fn a_loops_counter_may_be_carried_stacked_or_kept_in_a_sequence() {
    #[script]
    fn counters(#[shape()] n: &Tensor<i64>) -> [Tensor<i64>; 4] {
        let (mut last, mut before) = (int(-1), int(-1));
        let (mut stacked, mut kept) = (Sequence::new(), Sequence::of([int(9)]));
        for i in 0..n {
            stacked.push(&i);
            kept.push(&i);
            (before, last) = (last, i);
        }
        [before, last, stacked.stack(0), kept.stack(0)]
    }
    check!(counters(&int(3)) == [int(1), int(2), tensor![0, 1, 2], tensor![9, 0, 1, 2]]);
}

#[test]
fn a_loops_counter_may_pass_through_a_branch_or_a_view() {
    #[script]
    fn first_odd(#[shape()] n: &Tensor<i64>) -> [Tensor<i64>; 3] {
        let (mut found, mut as_list, mut views) = (int(-1), tensor![-1], Sequence::new());
        for i in 0..n {
            views.push(i.unsqueeze(0));
            as_list = i.reshape([1]);
            if found < 0 && i % 2 == 1 {
                found = i;
            }
        }
        [found, as_list, views.stack(0)]
    }
    check!(first_odd(&int(4)) == [int(1), tensor![3], tensor![[0], [1], [2], [3]]]);
}

#[test]
fn a_model_may_return_its_input_or_a_constant_twice_and_ignore_an_input() {
    #[script]
    fn echo(#[shape()] x: &Tensor<i64>, #[shape(n)] _unused: &Tensor<i64>) -> [Tensor<i64>; 4] {
        [x.clone(), x.clone(), int(1), int(1)]
    }
    check!(echo(&int(5), &tensor![0]) == [5, 5, 1, 1].map(int));
}

#[test]
fn names_are_unique_across_all_graphs() {
    fn collect<'a>(graph: Graph<'a>, names: &mut Vec<&'a str>) {
        names.extend(graph.inputs().map(|input| input.name()).chain(graph.initializer_names()));
        for node in graph.nodes() {
            names.extend(node.outputs().chain([node.name()]));
            node.subgraphs().for_each(|inner| collect(inner, names));
        }
    }
    #[script(outputs(if_0))]
    fn siblings(#[shape()] add_0: &Tensor<i64>, #[shape()] input_0: &Tensor<i64>) -> Tensor<i64> {
        let mut y = add_0 + 1;
        for _ in 0..input_0 {
            y = if y > 2 { y + 10 } else { y + 1 };
        }
        y + 1
    }
    let (model, mut names) = (check!(siblings(&int(1), &int(2)) == int(14)), Vec::new());
    collect(model.graph(), &mut names);
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len(), "{names:?}");
}

#[script]
pub(super) fn nested(#[shape()] x: &Tensor<i64>, depth: i64) -> Tensor<i64> {
    if depth == 0 {
        return -x;
    }
    if x == depth { int(0) } else { nested(x, depth - 1) } // here
}

#[test]
fn branches_nest_as_deep_as_runtimes_parse_and_no_deeper() {
    check!(nested(&int(50); 31) == int(-50));
    assert_reported(nested::export(32).build().unwrap_err(), "nested more than 31 deep");
}

#[test]
fn the_deepest_loop_may_carry_a_sequence() {
    #[script]
    fn deepest(#[shape()] x: &Tensor<i64>, depth: i64) -> Tensor<i64> {
        if depth > 0 {
            return if x == depth { int(0) } else { deepest(x, depth - 1) };
        }
        let mut items = Sequence::of([tensor![1, 2]]);
        for i in 0..x {
            items.push(items[0] * i);
        }
        items[-1].sum(..)
    }
    check!(deepest(&int(40); 30) == int(117));
}

#[test]
fn a_counted_loop_runs_all_its_trips_or_none() {
    #[script]
    fn trips(#[shape()] n: &Tensor<i32>) -> Tensor<i64> {
        let mut total = int(0);
        for _ in 0..n {
            total += 1;
        }
        total
    }
    check!(trips(&Tensor::scalar(3)) == int(3));
    let model = check!(trips(&Tensor::scalar(-3)) == int(0));
    let repeat = model.graph().nodes().find(|node| node.op_type() == "Loop").unwrap();
    assert!(repeat.inputs().all(|name| !name.is_empty()), "runtimes differ with no condition");
}

#[test]
fn stacked_rows_gain_one_axis() {
    #[script]
    fn stacks(#[shape(n, 1, 2)] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut sums, mut rows) = (Sequence::new(), Sequence::new());
        for row in x {
            sums.push(row.sum(..));
            rows.push(-row);
        }
        (sums.stack(0), rows.stack(0))
    }
    let model = check!(
        stacks(&tensor![[[1, 2]], [[3, 4]]]) == (tensor![3, 7], tensor![[[-1, -2]], [[-3, -4]]])
    );
    assert_eq!(count(&model, "ConcatFromSequence"), 0);
}

#[test]
fn a_carried_value_may_change_its_size_and_rank() {
    #[script]
    fn grown(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut list, mut cube, mut lengths) = (tensor![1, 2], int(1), Sequence::new());
        for _ in 0..n {
            lengths.push(list.dim(0));
            list = op::concat([list, tensor![1, 2]], axis = 0);
            cube = Tensor::stack([&cube, &cube], 0);
        }
        (lengths.stack(0), cube.flatten())
    }
    check!(grown(&int(3)) == (tensor![2, 4, 6], Tensor::ones([8])));
}

#[test]
fn arms_may_differ_in_shape_and_a_condition_may_be_a_list_of_one() {
    #[script]
    fn sizes(#[shape(1)] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let list = if x > 0 { tensor![1, 2, 3] } else { x.clone() };
        let any_rank = if x > 0 { tensor![[1], [2]] } else { int(7) };
        (list.shape(), any_rank.flatten())
    }
    check!(sizes(&tensor![1]) == (tensor![3], tensor![1, 2]));
    check!(sizes(&tensor![0]) == (tensor![1], tensor![7]));
}

#[test]
fn a_branch_guards_a_division() {
    #[script]
    fn share(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        if x == 0 { int(0) } else { 6 / x }
    }
    check!(share(&int(0)) == int(0));
    check!(share(&int(3)) == int(2));
}

#[test]
fn an_arm_that_a_known_size_rules_out_is_not_exported() {
    #[script]
    fn squeezed(#[shape(2, n)] x: &Tensor<i64>) -> Tensor<i64> {
        if x.dim(0) == 1 { x.squeeze(0) } else { -x }
    }
    let model = check!(squeezed(&tensor![[1], [2]]) == tensor![[-1], [-2]]);
    assert_eq!(count(&model, "Squeeze"), 0);
}

#[test]
fn a_returned_matrix_leaves_nested_loops_at_every_opset() {
    #[script]
    fn first_large(#[shape(a, b, c)] x: &Tensor<f32>) -> Tensor<f32> {
        for block in x {
            for row in &block {
                if row.sum(..) > 5.0 {
                    return block * row;
                }
            }
        }
        x[0]
    }
    for opset in [13, 17, 21, 25] {
        let model = first_large::export().opset(opset).build().unwrap();
        assert_gives(&model, tensor![[[1.0_f32, 2.0]], [[3.0, 4.0]]], tensor![[9.0_f32, 16.0]]);
        assert_gives(&model, tensor![[[1.0_f32, 2.0]]], tensor![[1.0_f32, 2.0]]);
    }
}
