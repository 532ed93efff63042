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

    pub fn length(v: &Vector) -> Int {
        v.dim(0)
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

    pub fn finish(a: Int, b: Int, c: Int, v: Vector, mut s: Items) -> (Int, Vector) {
        s.push(b);
        s.push(c);
        (a, Tensor::concat([v, s.stack(0)], 0))
    }
}

/// The same helpers on integers.
mod plain {
    pub type Int = i64;
    pub type Items = Vec<i64>;

    #[derive(Clone)]
    pub struct Vector(pub Vec<i64>);

    impl std::ops::Index<i64> for Vector {
        type Output = i64;

        fn index(&self, at: i64) -> &i64 {
            &self.0[at as usize]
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

    pub fn length(v: &Vector) -> Int {
        v.0.len() as i64
    }

    pub fn append(v: &Vector, x: Int) -> Vector {
        Vector([&v.0[..], &[x]].concat())
    }

    pub fn bump(x: &mut Int) {
        if *x <= 4 {
            *x += 5;
        }
    }

    pub fn finish(a: Int, b: Int, c: Int, v: Vector, s: Items) -> (Int, Vector) {
        (a, Vector([v.0, s, vec![b, c]].concat()))
    }
}

use tensors::{Export, Int, Model, Tensor, int};

struct Case {
    name: &'static str,
    plain: fn(i64, i64, i64, plain::Vector, Vec<i64>) -> (i64, plain::Vector),
    eager: fn(Int, Int, Int, Int, Int) -> (Int, Int),
    export: fn() -> Export<'static>,
}

fn vector(items: &[i64]) -> Tensor<i64> {
    Tensor::from_vec([items.len()], items.to_vec()).unwrap()
}

/// One line of JSON: the case, the way it ran, and its results or its error.
fn show(case: &Case, way: &str, outcome: onnxdsl::Result<(Int, Int)>) {
    let results = match outcome {
        Ok((scalar, vector)) => format!("[{}, {:?}]", scalar.item(), vector.to_vec()),
        Err(error) => format!("{:?}", error.to_string()),
    };
    println!("[{:?}, {way:?}, {results}]", case.name);
}

fn main() {
    for case in CASES {
        let path = format!("{}.onnx", case.name);
        let model = (case.export)().save(&path).and_then(|()| Model::load(&path));
        for &([a, b, c], v, xs) in INPUTS {
            let plain = (case.plain)(a, b, c, plain::Vector(v.to_vec()), xs.to_vec());
            show(case, "plain", Ok((int(plain.0), vector(&plain.1.0))));
            let eager = || (case.eager)(int(a), int(b), int(c), vector(v), vector(xs));
            show(case, "eager", onnxdsl::attempt(eager));
            let inputs = (int(a), int(b), int(c), vector(v), vector(xs));
            show(case, "evaluator", model.clone().and_then(|model| model.run(inputs)));
        }
    }
}
