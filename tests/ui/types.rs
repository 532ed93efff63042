//! Nothing is promoted implicitly.

use onnxdsl::prelude::*;

#[script]
fn mixed_element_types(x: &Tensor<f32>, mut n: Tensor<i64>) {
    let _ = x + n;
    let _ = x < n;
    n[0] = x;
}

#[script]
fn a_float_with_an_integer_tensor(mut n: Tensor<i64>) {
    let _ = n * 2.5;
    let _ = 2.5 * n;
    let _ = n > 0.5;
    n[0] = 0.5;
}

#[script]
fn operators_that_a_type_lacks(x: &Tensor<f32>, n: &Tensor<u8>) {
    let _ = -n;
    let _ = x && n > 0;
}

#[script]
fn not_an_index(x: &Tensor<f32>) {
    let _ = x[0.5];
    let _ = x[x];
    let _ = x[ix![:0.5]];
}

#[script]
fn an_operand_that_cannot_be_shared(x: &mut Tensor<f32>) {
    let _ = x * 2;
}

fn main() {}
