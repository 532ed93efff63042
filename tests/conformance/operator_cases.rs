//! Writes a model for each operator and element type, for `judge_operators.py`.
//!
//! Each line of output is JSON: the operator, the element type, the opset, the model's path, and
//! the elements of the two inputs and of the eager result.

use std::path::PathBuf;

use onnxdsl::prelude::*;

struct Cases<T> {
    folder: PathBuf,
    /// A column and a row, so that every pair meets.
    a: Tensor<T>,
    b: Tensor<T>,
}

impl<T: Element> Cases<T> {
    fn new(a: Vec<T>, b: Vec<T>) -> Self {
        Self {
            folder: std::env::args_os().nth(1).expect("the folder to write to").into(),
            a: Tensor::from_vec([a.len(), 1], a).unwrap(),
            b: Tensor::from_vec([b.len()], b).unwrap(),
        }
    }

    fn write<R: Element>(
        &self,
        name: &str,
        oldest: i64,
        script: fn(&Tensor<T>, &Tensor<T>) -> Tensor<R>,
    ) {
        let values = [texts(&self.a), texts(&self.b), texts(&script(&self.a, &self.b))];
        for opset in [oldest, 21, 28] {
            let export = Export::new("case", |graph| {
                let (a, b) = (graph.input("a", shape![m, 1]), graph.input("b", shape![n]));
                graph.output("c", script(&a, &b));
            });
            let path = self.folder.join(format!("{name}-{}-{opset}.onnx", T::TYPE));
            export.opset(opset).save(&path).unwrap();
            println!("[{name:?}, {:?}, {opset}, {path:?}, {values:?}]", T::TYPE.name());
        }
    }
}

fn texts<T: Element>(tensor: &Tensor<T>) -> Vec<String> {
    tensor.to_vec().iter().map(|element| format!("{element:?}")).collect()
}

macro_rules! cases {
    ($cases:expr, $bound:ident, from $oldest:literal: $($name:ident: |$a:ident, $b:pat_param| -> $result:ty $body:block)+) => {$({
        #[script]
        fn $name<T: $bound>($a: &Tensor<T>, $b: &Tensor<T>) -> Tensor<$result> $body
        $cases.write(stringify!($name), $oldest, $name);
    })+};
}

fn numbers<T: Number>(values: &[T], divisors: &[T], bases: &[T], exponents: &[T]) {
    let all = Cases::new(values.to_vec(), values.to_vec());
    cases! { all, Number, from 13:
        add: |a, b| -> T { a + b }
        subtract: |a, b| -> T { a - b }
        multiply: |a, b| -> T { a * b }
        outer_product: |a, b| -> T { a.matmul(b[ix![None]]) }
        less: |a, b| -> bool { a < b }
        less_equal: |a, b| -> bool { a <= b }
        equal: |a, b| -> bool { a == b }
        not_equal: |a, b| -> bool { a != b }
        greater_equal: |a, b| -> bool { a >= b }
        greater: |a, b| -> bool { a > b }
    }
    let divisions = Cases::new(values.to_vec(), divisors.to_vec());
    cases! { divisions, Number, from 13:
        divide: |a, b| -> T { a / b }
        times_reciprocal: |a, b| -> T { (1 / b) * a }
        remainder: |a, b| -> T { a % b }
        fmod: |a, b| -> T { a.fmod(b) }
        floor_divide: |a, b| -> T { a.floor_div(b) }
    }
    cases! { Cases::new(bases.to_vec(), exponents.to_vec()), Number, from 13:
        power: |a, b| -> T { a.pow(b) }
    }
}

fn signed<T: Signed>(values: &[T]) {
    cases! { Cases::new(values.to_vec(), vec![]), Signed, from 13: negative: |a, _| -> T { -a } }
}

fn bits<T: Bits>(values: &[T]) {
    let all = Cases::new(values.to_vec(), values.to_vec());
    cases! { all, Bits, from 18:
        bitwise_and: |a, b| -> T { a & b }
        bitwise_or: |a, b| -> T { a | b }
        bitwise_xor: |a, b| -> T { a ^ b }
        invert: |a, _| -> T { !a }
    }
}

fn shifts<T: Integer>(values: &[T], amounts: &[T]) {
    let all = Cases::new(values.to_vec(), amounts.to_vec());
    cases! { all, Integer, from 13:
        left_shift: |a, b| -> T { a << b }
        right_shift: |a, b| -> T { a >> b }
    }
}

macro_rules! integers {
    ($($T:ty),+: $negatives:expr) => {$(
        let negatives: &[$T] = &$negatives;
        let values = [&[0, 1, 2, 7, 100, <$T>::MAX - 2, <$T>::MAX, <$T>::MIN], negatives].concat();
        // MIN / -1 kills onnxruntime's process.
        let divisors = [&[1, 2, 3, 100, <$T>::MAX], negatives.get(1..).unwrap_or_default()].concat();
        numbers::<$T>(&values, &divisors, &[&[0, 1, 2, 7], negatives].concat(), &[0, 1, 2, 5]);
        bits(&values);
        let width = <$T>::BITS as $T;
        shifts(&values, &[&[0, 1, 3, width - 1, width, width + 1, 100], negatives].concat());
    )+};
}

macro_rules! floats {
    ($($T:ty: $convert:expr),+) => {$(
        let list = |values: &[f32]| values.iter().copied().map($convert).collect::<Vec<$T>>();
        let values = list(&[0.0, 0.1, 1.0, -1.0, 3.0, -7.5, 1000.25, f32::INFINITY, f32::NAN]);
        numbers(&values, &values, &values, &list(&[0.0, 0.5, 1.0, 2.0, -3.0]));
        signed(&values);
    )+};
}

fn main() {
    integers!(u8, u16, u32, u64: []);
    integers!(i8, i16, i32, i64: [-1, -2, -7]);
    floats!(f16: f16::from_f32, bf16: bf16::from_f32, f32: f32::from, f64: f64::from);
    signed(&[i8::MIN, -1, 0, i8::MAX]);
    signed(&[i16::MIN, -1, 0, i16::MAX]);
    signed(&[i32::MIN, -1, 0, i32::MAX]);
    signed(&[i64::MIN, -1, 0, i64::MAX]);

    let truths = Cases::new(vec![false, true], vec![false, true]);
    bits(&[false, true]);
    cases! { truths, Element, from 13:
        equal: |a, b| -> bool { a == b }
        not_equal: |a, b| -> bool { a != b }
    }
    truths.write("logical_and", 13, both);
    truths.write("logical_or", 13, either);
}

#[script]
fn both(a: &Tensor<bool>, b: &Tensor<bool>) -> Tensor<bool> {
    a && b
}

#[script]
fn either(a: &Tensor<bool>, b: &Tensor<bool>) -> Tensor<bool> {
    a || b
}
