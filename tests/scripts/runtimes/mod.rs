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
use onnxdsl::{FromValues, Result};

/// The result of each runtime that this build has.
fn everywhere<O: FromValues>(model: &Model, inputs: impl Values + Clone) -> Vec<Result<O>> {
    vec![
        #[cfg(feature = "ort")]
        model.run_in_onnxruntime(inputs.clone()),
        model.run(inputs),
    ]
}

#[track_caller]
fn assert_gives<T: Element>(model: &Model, inputs: impl Values + Clone, expected: &Tensor<T>) {
    for result in everywhere::<Tensor<T>>(model, inputs) {
        assert_eq!(&result.unwrap(), expected, "from {model}");
    }
}

fn vector<T: Element>(elements: impl IntoIterator<Item = T>) -> Tensor<T> {
    let elements = Vec::from_iter(elements);
    Tensor::from_vec([elements.len()], elements).unwrap()
}

/// The operators of the main graph, in order.
fn operators(export: Export<'_>) -> Vec<String> {
    let model = export.build().unwrap();
    model.graph().nodes().map(|node| node.op_type().to_owned()).collect()
}
