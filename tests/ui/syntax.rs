//! Mistakes in what the macros parse.

use onnxdsl::prelude::*;

fn indices() {
    let _ = ix![..., 0, ...];
    let _ = ix![0, , 1];
    let _ = ix![1:2:3:4];
    let _ = ix![::0];
    let _ = ix![1..2];
    let _ = ix![0 1];
    let _ = ix![std::i64::MAX];
}

#[script]
fn negative_size(#[shape(-1, 3)] _x: &Tensor<f32>) {}

#[script]
fn size_without_braces(#[shape(2 * n)] _x: &Tensor<f32>) {}

#[script]
fn quoted_size(#[shape("batch")] _x: &Tensor<f32>) {}

#[script]
fn partly_unknown_rank(#[shape(.., 3)] _x: &Tensor<f32>) {}

#[script]
fn no_sizes(#[shape] _x: &Tensor<f32>) {}

#[script]
fn two_shapes(#[shape(1)] #[shape(2)] _x: &Tensor<f32>) {}

#[script(output(y))]
fn unknown_option() {}

#[script(outputs = "y")]
fn outputs_without_parentheses() {}

#[script(outputs(y, y))]
fn repeated_output() {}

#[script(outputs(y = (batch, 3)))]
fn output_shape_without_brackets() {}

#[script]
async fn qualified() {}

#[script]
struct NotAFunction;

fn main() {}
