//! `Model::quantize`.

mod bounds;
mod half;
mod integers;
mod samples;

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions, QuantizeReport, Reason};
use onnxdsl::{DataType, Result, Value};

use crate::support::{inputs_for, model, with_weights};

const ALL: [Precision; 4] =
    [Precision::F16, Precision::Int8, Precision::Int4, Precision::Int8Static];

/// `W[2,3] name` is a weight of that shape.
fn network(opset: i64, text: &str) -> Model {
    model(opset, &with_weights(text))
}

fn with_weight(model: &Model, name: &str, tensor: Tensor<f32>) -> Model {
    let mut weights = Weights::new();
    weights.insert(name, &tensor).unwrap();
    model.with_weights(&weights).unwrap()
}

fn sampled(precision: Precision, original: &Model) -> QuantizeOptions {
    QuantizeOptions::new(precision).sample(inputs_for(original, 8))
}

/// The new model must be valid, keep the ports, and stay within `most_error` in every runtime.
#[track_caller]
fn quantized(
    original: &Model,
    options: &QuantizeOptions,
    most_error: f64,
) -> (Model, QuantizeReport) {
    let (small, report) = original.quantize(options).unwrap();
    assert!(small.check().iter().all(|it| !it.is_error()), "{:?}", small.check());
    let ports = |model: &Model| {
        let ports = model.graph().inputs().chain(model.graph().outputs());
        Vec::from_iter(ports.map(|port| (port.name().to_owned(), port.dtype())))
    };
    assert_eq!(ports(&small), ports(original));
    let error = error_on(&inputs_for(original, 8), &small, original);
    assert!(error <= most_error, "the error is {error}\n{report}");
    (small, report)
}

/// That of the worst output, in the worst runtime.
#[track_caller]
fn error_on(inputs: &[Value], small: &Model, original: &Model) -> f64 {
    let loaded = Model::from_bytes(&small.to_bytes().unwrap()).unwrap();
    let results: Vec<Result<Vec<Value>>> = vec![
        #[cfg(feature = "ort")]
        loaded.run_in_onnxruntime(inputs),
        loaded.run(inputs),
    ];
    let expected: Vec<Value> = original.run(inputs).unwrap();
    let doubles =
        |value: &Value| value.cast(DataType::F64).unwrap().downcast::<Tensor<f64>>().unwrap();
    let error = |(found, expected): (Value, &Value)| {
        let error = (doubles(&found) - doubles(expected)).norm(..).item();
        if error.is_nan() { f64::INFINITY } else { error / doubles(expected).norm(..).item() }
    };
    results
        .into_iter()
        .flat_map(|found| found.unwrap().into_iter().zip(&expected))
        .map(error)
        .fold(0.0, f64::max)
}

fn kept_for(report: &QuantizeReport, reason: Reason) -> Vec<&str> {
    report.kept().iter().filter(|node| node.reason == reason).map(|node| &*node.name).collect()
}

/// The element types of the weights that have at least 256 elements, in the order of their names.
fn stored_types(model: &Model) -> String {
    let summary = model.summary();
    let mut large = Vec::from_iter(
        summary.weights.iter().filter(|it| it.dims.iter().product::<usize>() >= 256),
    );
    large.sort_by_key(|weight| &weight.name);
    Vec::from_iter(large.iter().map(|weight| weight.dtype.to_string())).join(" ")
}
