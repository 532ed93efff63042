//! Writes through integers and slices: their results on open sizes, and how few nodes they take.

use onnxdsl::prelude::*;
use onnxdsl::{Index, Shape};

use crate::support::{everywhere, in_each_runtime, int, operators};

/// What Python's `list(range(size))[start:stop]` holds.
fn selected(size: i64, start: i64, stop: i64) -> std::ops::Range<i64> {
    let resolved = |bound: i64| if bound < 0 { bound + size } else { bound }.clamp(0, size);
    resolved(start)..resolved(stop)
}

fn table(rows: i64, columns: i64, cell: impl Fn(i64, i64) -> i64) -> Tensor<i64> {
    let cells = (0..rows * columns).map(|at| cell(at / columns, at % columns));
    cells.collect::<Tensor<i64>>().reshape([rows, columns])
}

/// The model of `x[index(a, b)] = value`.
fn write(value: Shape, index: impl Fn(Tensor<i64>, Tensor<i64>) -> Index) -> Model {
    let export = Export::new("write", |graph| {
        let (mut x, value) = (graph.input::<i64>("x", shape![_, n]), graph.input("value", value));
        x.set_at(index(graph.input("a", shape![]), graph.input("b", shape![])), value);
        graph.output("y", x);
    });
    export.build().unwrap()
}

#[test]
fn every_pair_of_bounds_writes_what_it_would_in_python() {
    let bounds = [i64::MIN, -4, -2, -1, 0, 1, 2, 4, i64::MAX];
    let traced = write(shape![_, _], |start, stop| ix![:, start:stop]);
    for (start, stop) in bounds.iter().flat_map(|&start| bounds.map(|stop| (start, stop))) {
        let constant = write(shape![_, _], |_, _| ix![:, start:stop]);
        for size in [0, 1, 3, 5] {
            let (x, run) = (table(2, size, |row, at| row * 10 + at), selected(size, start, stop));
            let value = table(1, run.clone().count() as i64, |_, at| -1 - at);
            let cell = |row, at| if run.contains(&at) { run.start - at - 1 } else { row * 10 + at };
            for model in [&traced, &constant] {
                let inputs = (&x, &value, int(start), int(stop));
                for written in in_each_runtime::<Tensor<i64>>(model, inputs) {
                    assert_eq!(written.unwrap(), table(2, size, cell), "{start}:{stop} of {size}");
                }
            }
        }
    }
}

#[test]
fn a_column_that_is_out_of_range_fails_the_model() {
    let traced = write(shape![], |column, _| ix![:, column]);
    for (column, size) in (-4..4).flat_map(|column| [0, 1, 3].map(|size| (column, size))) {
        let cell = |_, at| i64::from(at == column || at == column + size);
        let expected = (-size..size).contains(&column).then(|| table(2, size, cell));
        for model in [&traced, &write(shape![], |_, _| ix![:, column])] {
            let inputs = (Tensor::<i64>::zeros([2, size]), int(1), int(column), int(0));
            for outcome in everywhere::<Tensor<i64>>(model, inputs) {
                assert_eq!(outcome.ok(), expected, "{column} of {size}");
            }
        }
    }
}

#[test]
fn a_value_that_is_too_wide_fails_the_model() {
    let model = write(shape![_, _], |_, _| ix![:, 1:]);
    for (size, width) in [(2, 3), (4, 2), (1, 2)] {
        let inputs = (table(2, size, |_, _| 0), table(2, width, |_, _| 1), int(0), int(0));
        assert!(in_each_runtime::<Tensor<i64>>(&model, inputs).iter().all(Result::is_err));
    }
}

#[test]
fn a_value_that_is_cut_alike_needs_no_broadcast() {
    #[script]
    fn smoothed(#[shape(_, _)] mut x: Tensor<f32>) -> Tensor<f32> {
        x[ix![:, 1:]] = x[ix![:, :-1]] * 2;
        x[ix![:2]] += 1;
        x
    }
    assert_eq!(smoothed::verify(tensor![[1.0, 2.0, 3.0]]), tensor![[2.0, 3.0, 5.0]]);

    #[script]
    fn named(#[shape(rows, columns)] mut x: Tensor<f32>) -> Tensor<f32> {
        x[ix![:, 1:]] = x[ix![:, :-1]] * 2;
        x[ix![:2]] += 1;
        x
    }
    let steps = ["Slice", "Mul", "Slice", "Concat", "Slice", "Add", "Slice", "Concat"];
    assert_eq!(operators(named::export()), steps);
}

#[test]
fn fixed_sizes_take_only_slices_and_a_concat() {
    #[script]
    fn channel(
        #[shape(batch, 3, 8)] mut x: Tensor<u8>,
        #[shape(batch, 8)] new: &Tensor<u8>,
    ) -> Tensor<u8> {
        x[ix![:, 1]] = new;
        x
    }
    assert_eq!(operators(channel::export()), ["Unsqueeze", "Slice", "Slice", "Concat"]);
    assert!(channel::export().build().unwrap().to_string().contains("uint8[batch,3,8] output"));
}
