//! Slices whose parts are known only when the model runs, against Python's rules.

use onnxdsl::prelude::*;
use onnxdsl::{Index, StridedSlice};

use super::{assert_gives, vector};
use crate::support::{count, int};

const BOUNDS: [i64; 9] =
    [i64::MIN, -4, -2, 0, 1, 3, i32::MAX as i64, i32::MAX as i64 + 1, i64::MAX];
const STEPS: [i64; 5] = [i64::MIN, -2, -1, 1, i64::MAX];

/// `range(length)[start:stop:step]`.
fn positions(length: i64, [start, stop, step]: [i64; 3]) -> Vec<i64> {
    let (first, last) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let [start, stop] =
        [start, stop].map(|at| if at < 0 { at + length } else { at }.clamp(first, last));
    std::iter::successors(Some(start), |at| at.checked_add(step))
        .take_while(|&at| if step > 0 { at < stop } else { at > stop })
        .collect()
}

/// What the slice reads of `x`, and then `x` with -1 written there.
fn read_and_write(mut x: Tensor<i64>, index: &Index) -> Tensor<i64> {
    let read = x.at(index);
    x.set_at(index, -1);
    Tensor::concat([read, x], 0)
}

/// A part that is `None` is an input.
fn slicing(parts: [Option<i64>; 3]) -> Model {
    let export = Export::new("slicing", |graph| {
        let x = graph.input("x", shape![n]);
        let [start, stop, step] = std::array::from_fn(|k| {
            let input = graph.input(["start", "stop", "step"][k], shape![]);
            parts[k].map_or(input, int)
        });
        graph.output("both", read_and_write(x, &ix![start:stop:step]));
    });
    export.build().unwrap()
}

#[track_caller]
fn check(model: &Model, parts: [i64; 3]) {
    for length in [0, 3] {
        let picked = positions(length, parts);
        let written = (0..length).map(|at| if picked.contains(&at) { -1 } else { at });
        let expected = vector(picked.iter().copied().chain(written));
        let (x, [start, stop, step]) = (vector(0..length), parts);
        assert_eq!(read_and_write(x.clone(), &ix![start:stop:step]), expected, "{parts:?}");
        assert_gives(model, (x, parts.map(int)), &expected);
    }
}

#[test]
fn every_part_may_be_traced() {
    let model = slicing([None; 3]);
    for step in STEPS {
        let known_step = slicing([None, None, Some(step)]);
        for (start, stop) in BOUNDS.into_iter().flat_map(|start| BOUNDS.map(|stop| (start, stop))) {
            check(&model, [start, stop, step]);
            check(&known_step, [start, stop, step]);
        }
    }
}

#[test]
fn known_bounds_mix_with_traced_parts() {
    for bound in BOUNDS {
        let known_start = slicing([Some(bound), None, Some(-1)]);
        let known_stop = slicing([None, Some(bound), Some(-1)]);
        for other in BOUNDS {
            check(&known_start, [bound, other, -1]);
            check(&known_stop, [other, bound, -1]);
        }
        for start in [-4, -1, 0] {
            let known_bounds = slicing([Some(start), Some(bound), None]);
            STEPS.into_iter().for_each(|step| check(&known_bounds, [start, bound, step]));
        }
    }
}

#[test]
fn a_stop_may_be_the_largest_of_any_type() {
    fn down_to<T: Integer>(stop: T) {
        let export = Export::new("down_to", |graph| {
            let x = graph.input::<i64>("x", shape![3]);
            let stop = graph.input::<T>("stop", shape![]);
            graph.output("y", x.at(ix![:stop:-1]));
        });
        let inputs = (vector(0..3_i64), Tensor::scalar(stop));
        assert_gives(&export.build().unwrap(), inputs, &Tensor::<i64>::zeros([0]));
    }
    down_to(i16::MAX);
    down_to(i32::MAX);
    down_to(u32::MAX / 2);
    down_to(u64::MAX);
}

#[test]
fn a_strided_slice_may_stop_past_the_end() {
    #[script]
    fn sliced(#[shape(n)] x: &Tensor<i64>, index: &Index) -> Tensor<i64> {
        x[index]
    }
    for end in [i32::MAX.into(), i64::MAX] {
        let lists = StridedSlice {
            begin: vec![-1],
            end: vec![end],
            strides: vec![-1],
            ..Default::default()
        };
        assert_eq!(sliced::verify(&vector(0..3), &Index::try_from(&lists).unwrap()).dims(), [0]);
    }
}

#[test]
fn a_stop_is_limited_only_where_it_could_be_misread() {
    #[script]
    fn harmless(
        #[shape(n)] x: &Tensor<i64>,
        #[shape(m)] y: &Tensor<i64>,
        #[shape()] any: &Tensor<i64>,
        #[shape()] short: &Tensor<i16>,
    ) -> [Tensor<i64>; 7] {
        [
            x[ix![:any:2]],
            x[ix![:any:{y.dim(0) + 1}]],
            x[ix![any::-1]],
            x[ix![any:1:any]],
            x[ix![:short:-1]],
            x[ix![:{y.dim(0) - 1}:-1]],
            x[ix![:{-y.dim(0)}:-1]],
        ]
    }
    assert_eq!(count(&harmless::export().build().unwrap(), "Min"), 0);
}
