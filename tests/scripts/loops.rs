//! `while` and `for` on tensors, and the jumps out of them.

use onnxdsl::prelude::*;

use crate::support::{assert_exports_golden, count, int};

#[test]
fn a_loop_with_no_jump_has_no_flags() {
    #[script]
    fn fibonacci(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut x, mut y) = (int(1), int(2));
        for _ in 0..n {
            (x, y) = (y.clone(), x + y);
        }
        (x, y)
    }
    assert_eq!(fibonacci::verify(&int(3)), (int(5), int(8)));
    assert_eq!(fibonacci::verify(&int(0)), (int(1), int(2)));
    assert_eq!(fibonacci::verify(&int(-2)), (int(1), int(2)));
    assert_exports_golden(fibonacci::export(), "plain_loop");
}

#[test]
fn ranges_take_tensors_at_either_end() {
    #[script]
    fn sums(#[shape()] a: &Tensor<i32>, #[shape()] b: &Tensor<i32>) -> Tensor<i32> {
        let mut total = Tensor::scalar(0);
        for i in a..=b {
            total += i;
        }
        for i in a..4 {
            total += i * 100;
        }
        total
    }
    assert_eq!(sums::verify(&Tensor::scalar(2), &Tensor::scalar(4)).item(), 509);
}

#[test]
fn labels_reach_outer_loops() {
    #[script]
    fn search(#[shape(rows, columns)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut total = int(0);
        'rows: for row in x {
            for value in row {
                if value == 0 {
                    continue 'rows;
                }
                if value < 0 {
                    break 'rows;
                }
                total += value;
            }
            total += 100;
        }
        total
    }
    assert_eq!(search::verify(&tensor![[1, 2], [3, 0], [0, 5], [4, -1], [7, 7]]), int(110));
}

#[test]
fn a_value_grows_from_trip_to_trip() {
    #[script]
    fn evens(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut list, mut lengths) = (tensor![0], int(0));
        for i in 1..n {
            list = op::concat([list, [i * 2]], axis = 0);
            lengths += list.dim(0);
        }
        (list, lengths)
    }
    assert_eq!(evens::verify(&int(4)), (tensor![0, 2, 4, 6], int(9)));
    assert_eq!(evens::verify(&int(0)), (tensor![0], int(0)));
}

#[test]
fn a_stacked_sequence_is_a_scan_output() {
    #[script]
    fn squares(#[shape()] n: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let (mut counters, mut squares) = (Sequence::new(), Sequence::new());
        for i in 0..n {
            squares.push(i * i);
            counters.push(i);
        }
        (counters.stack(0), squares.stack(0))
    }
    assert_eq!(squares::verify(&int(3)), (tensor![0, 1, 2], tensor![0, 1, 4]));
    assert_exports_golden(squares::export(), "scan_outputs");
}

#[test]
fn a_sequence_that_is_read_or_pushed_on_some_trips_stays_one() {
    #[script]
    fn rising(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut kept = Sequence::new();
        for i in 0..x.dim(0) {
            if i == 0 {
                kept.push(x[i]);
            } else if x[i] > kept[-1] {
                kept.push(x[i]);
            }
        }
        kept.stack(0)
    }
    assert_eq!(rising::verify(&tensor![2, 1, 3, 3, 5]), tensor![2, 3, 5]);
    assert_eq!(count(&rising::export().build().unwrap(), "ConcatFromSequence"), 1);
}

#[test]
fn a_while_condition_is_not_evaluated_after_a_break() {
    #[script]
    fn run_length(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut i = int(0);
        while x[i] > 0 {
            i += 1;
            if i == x.dim(0) {
                break;
            }
        }
        i
    }
    assert_eq!(run_length::verify(&tensor![1, 1]), int(2));
    assert_eq!(run_length::verify(&tensor![1, 0, 1]), int(1));
}

#[test]
fn an_endless_loop_ends_by_returning() {
    #[script]
    fn root(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        let mut guess = int(0);
        while Tensor::scalar(true) {
            for step in int(1)..3 {
                if (guess + step).pow(2) > n {
                    return guess + step - 1;
                }
            }
            guess += 2;
        }
        int(-1)
    }
    assert_eq!(root::verify(&int(50)), int(7));
    assert_eq!(root::verify(&int(0)), int(0));
}

#[test]
fn rows_are_written_one_by_one() {
    #[script]
    fn table(#[shape(n, 2)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut out = x.zeros_like();
        for i in 0..x.dim(0) {
            out[i] = x[i] * i;
        }
        out
    }
    assert_eq!(table::verify(&tensor![[1, 2], [3, 4], [5, 6]]), tensor![[0, 0], [3, 4], [10, 12]]);
}

#[test]
fn a_struct_of_vectors_is_one_variable() {
    #[derive(Clone, Debug, PartialEq, Values)]
    struct Cache {
        #[shape(past)]
        layers: Vec<Tensor<i64>>,
        #[shape()]
        steps: Tensor<i64>,
    }
    #[script(outputs(present))]
    fn extend(#[input(len = 2)] mut past: Cache, #[shape()] n: &Tensor<i64>) -> Cache {
        for i in 0..n {
            for (depth, layer) in past.layers.iter_mut().enumerate() {
                *layer = op::concat([&*layer, [i + depth]], axis = 0);
            }
            past.steps += 1;
        }
        past
    }
    let past = Cache { layers: vec![tensor![9], tensor![8]], steps: int(1) };
    let present = Cache { layers: vec![tensor![9, 0, 1], tensor![8, 1, 2]], steps: int(3) };
    assert_eq!(extend::verify(past, &int(2)), present);
    let model = extend::export().build().unwrap();
    let inputs: Vec<_> = model.graph().inputs().map(|input| input.name()).collect();
    assert_eq!(inputs, ["past_layers_0", "past_layers_1", "past_steps", "n"]);
    let outputs: Vec<_> = model.graph().outputs().map(|output| output.name()).collect();
    assert_eq!(outputs, ["present_layers_0", "present_layers_1", "present_steps"]);
}

#[test]
fn operators_with_bodies_take_closures() {
    #[script]
    fn suffix_sums(#[shape(2, n)] x: &Tensor<i64>, #[shape()] k: &Tensor<i64>) -> Tensor<i64> {
        let (_, sums) = op::scan(
            tensor![0, 0],
            x,
            |sum, column| (sum + column, (sum + column) * k),
            scan_input_axes = [1],
            scan_input_directions = [1],
        );
        op::if_(k > 0, || sums.clone(), || -sums)
    }
    assert_eq!(suffix_sums::verify(&tensor![[1, 2], [3, 4]], &int(-2)), tensor![[4, 8], [6, 14]]);
    assert_eq!(count(&suffix_sums::export().build().unwrap(), "Scan"), 1);
}
