//! Runs the random scripts of `judge_scripts.py`, which adds `INPUTS` and `CASES` at the end.

#![allow(warnings)]

/// The helpers of a body, on tensors.
mod tensors {
    pub use onnxdsl::prelude::*;

    pub type Int = Tensor<i64>;
    pub type Vector = Tensor<i64>;
    pub type Items = Sequence<i64>;

    pub fn int(value: i64) -> Int {
        Tensor::scalar(value)
    }

    pub fn always() -> Tensor<bool> {
        Tensor::scalar(true)
    }

    pub fn wrap(x: Int) -> Int {
        x % 19
    }

    pub fn slot(x: &Int) -> Int {
        x % 3
    }

    pub fn near(x: &Int) -> Int {
        x % 11 - 5
    }

    pub fn far(x: &Int) -> Int {
        tensor![i64::MIN, i64::MAX, i32::MAX as i64].at(slot(x))
    }

    pub fn stride(x: &Int) -> Int {
        tensor![-2, -1, 1].at(slot(x))
    }

    pub fn length(v: &Vector) -> Int {
        v.dim(0)
    }

    pub fn total(v: &Vector) -> Int {
        wrap(v.sum(..))
    }

    pub fn scalars() -> Items {
        Sequence::with_item_shape(())
    }

    pub fn append(v: &Vector, x: Int) -> Vector {
        Tensor::concat([v.clone(), x.unsqueeze(0)], 0)
    }

    #[script]
    pub fn bump(x: &mut Int) {
        if x > 4 {
            return;
        }
        *x += 5;
    }

    pub fn finish([a, b, c]: [Int; 3], v: Vector, w: Vector, s: Items) -> (Int, Vector) {
        let ends = Tensor::stack([b, c, length(&v), length(&w)], 0);
        (a, Tensor::concat([v, w, s.stack(0), ends], 0))
    }
}

/// The same helpers on integers.
mod plain {
    pub type Int = i64;
    pub type Items = Vec<i64>;

    #[derive(Clone)]
    pub struct Vector(pub Vec<i64>);

    impl Vector {
        pub fn masked(&self, source: &Self, limit: Int) -> Vec<usize> {
            assert!(source.0.len() == self.0.len(), "mask");
            (0..self.0.len()).filter(|&at| source.0[at] > limit).collect()
        }

        /// The positions of Python's `start:stop:step`.
        pub fn sliced(&self, start: Option<Int>, stop: Option<Int>, step: Int) -> Vec<usize> {
            let size = length(self);
            let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
            let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
            let resolve = |at: Int| (if at < 0 { at + size } else { at }).clamp(lowest, highest);
            let (start, stop) = (start.map_or(first, resolve), stop.map_or(last, resolve));
            let all = (0..).map(|count| start + count * step);
            all.take_while(|at| (stop - at) * step > 0).map(|at| at as usize).collect()
        }

        pub fn read(&self, positions: Vec<usize>) -> Self {
            Self(positions.into_iter().map(|at| self.0[at]).collect())
        }

        pub fn write(&mut self, positions: Vec<usize>, change: impl Fn(Int) -> Int) {
            positions.into_iter().for_each(|at| self.0[at] = change(self.0[at]));
        }
    }

    impl IntoIterator for Vector {
        type Item = Int;
        type IntoIter = std::vec::IntoIter<Int>;

        fn into_iter(self) -> Self::IntoIter {
            self.0.into_iter()
        }
    }

    impl std::ops::Index<i64> for Vector {
        type Output = i64;

        fn index(&self, at: i64) -> &i64 {
            self.0.get(at as usize).expect("index")
        }
    }

    impl std::ops::IndexMut<i64> for Vector {
        fn index_mut(&mut self, at: i64) -> &mut i64 {
            &mut self.0[at as usize]
        }
    }

    pub fn int(value: i64) -> Int {
        value
    }

    pub fn always() -> bool {
        true
    }

    pub fn wrap(x: Int) -> Int {
        x.rem_euclid(19)
    }

    pub fn slot(x: &Int) -> Int {
        x.rem_euclid(3)
    }

    pub fn near(x: &Int) -> Int {
        x.rem_euclid(11) - 5
    }

    pub fn far(x: &Int) -> Int {
        [i64::MIN, i64::MAX, i32::MAX as i64][slot(x) as usize]
    }

    pub fn stride(x: &Int) -> Int {
        [-2, -1, 1][slot(x) as usize]
    }

    pub fn length(v: &Vector) -> Int {
        v.0.len() as i64
    }

    pub fn total(v: &Vector) -> Int {
        wrap(v.0.iter().sum())
    }

    pub fn scalars() -> Items {
        Vec::new()
    }

    pub fn append(v: &Vector, x: Int) -> Vector {
        Vector([&v.0[..], &[x]].concat())
    }

    pub fn bump(x: &mut Int) {
        if *x <= 4 {
            *x += 5;
        }
    }

    pub fn finish([a, b, c]: [Int; 3], v: Vector, w: Vector, s: Items) -> (Int, Vector) {
        let ends = vec![b, c, length(&v), length(&w)];
        (a, Vector([v.0, w.0, s, ends].concat()))
    }
}

use std::panic::{self, AssertUnwindSafe};

use tensors::{Export, Int, Model, Tensor, int};

struct Case {
    name: &'static str,
    plain: fn(i64, i64, i64, plain::Vector, plain::Vector) -> (i64, plain::Vector),
    eager: fn(Int, Int, Int, Int, Int) -> (Int, Int),
    export: fn() -> Export<'static>,
}

fn vector(items: &[i64]) -> Tensor<i64> {
    Tensor::from_vec([items.len()], items.to_vec()).unwrap()
}

/// The result, or the message of the error or panic.
fn outcome<R>(code: impl FnOnce() -> onnxdsl::Result<R>) -> Result<R, String> {
    match panic::catch_unwind(AssertUnwindSafe(code)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(payload) => Err(match payload.downcast_ref::<&str>() {
            Some(message) => message.to_string(),
            None => payload.downcast_ref::<String>().unwrap().clone(),
        }),
    }
}

/// One line of JSON: the case, the way it ran, and its results or its failure.
fn show(case: &Case, way: &str, outcome: Result<(Int, Int), String>) {
    let results = match outcome {
        Ok((scalar, vector)) => format!("[{}, {:?}]", scalar.item(), vector.to_vec()),
        Err(message) => format!("{message:?}"),
    };
    println!("[{:?}, {way:?}, {results}]", case.name);
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    for case in CASES {
        let path = format!("{}.onnx", case.name);
        let export = || (case.export)().deny_warnings(true).save(&path);
        let model = outcome(|| export().and_then(|()| Model::load(&path)));
        let optimised = model.clone().and_then(|model| outcome(|| model.optimize()));
        for &([a, b, c], v, xs) in INPUTS {
            let [own_v, own_xs] = [v, xs].map(|items| plain::Vector(items.to_vec()));
            let plain = outcome(|| Ok((case.plain)(a, b, c, own_v, own_xs)));
            show(case, "plain", plain.map(|(first, rest)| (int(first), vector(&rest.0))));
            let inputs = (int(a), int(b), int(c), vector(v), vector(xs));
            let (a, b, c, v, xs) = inputs.clone();
            show(case, "eager", outcome(|| Ok((case.eager)(a, b, c, v, xs))));
            for (way, model) in [("evaluator", &model), ("evaluator, optimised", &optimised)] {
                show(case, way, model.clone().and_then(|model| outcome(|| model.run(&inputs))));
            }
        }
    }
}
