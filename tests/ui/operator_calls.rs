use onnxdsl::prelude::*;

#[script]
fn misspelt_operator(x: &Tensor<f32>) -> Tensor<f32> {
    op::sofmax(x)
}

#[script]
fn misspelt_attribute(x: &Tensor<f32>) -> Tensor<f32> {
    op::softmax(x, axes = 0)
}

#[script]
fn attribute_of_another_kind(x: &Tensor<f32>) -> Tensor<f32> {
    op::softmax(x, axis = "last")
}

#[script]
fn element_type(x: &Tensor<i32>) -> Tensor<i32> {
    op::sqrt(x)
}

fn main() {}
