//! An export gives its eager result in the evaluator and, with the feature `ort`, in onnxruntime.

#[cfg(feature = "ort")]
mod differences;
mod lists;
mod masks;
mod methods;
mod powers;
mod random;
mod ranges;
mod resizing;
mod slices;

use onnxdsl::prelude::*;

use crate::support::{in_each_runtime, operators};

#[track_caller]
fn assert_gives<T: Element>(model: &Model, inputs: impl Values + Clone, expected: &Tensor<T>) {
    for result in in_each_runtime::<Tensor<T>>(model, inputs) {
        assert_eq!(&result.unwrap(), expected, "from {model}");
    }
}

fn vector<T: Element>(elements: impl IntoIterator<Item = T>) -> Tensor<T> {
    let elements = Vec::from_iter(elements);
    Tensor::from_vec([elements.len()], elements).unwrap()
}
