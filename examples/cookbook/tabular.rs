//! Classifies rows of numbers and strings, and saves `tabular.onnx`.

use onnxdsl::prelude::*;

/// What training has found.
struct Pipeline {
    /// Each of these three has an element for each column of numbers.
    medians: Tensor<f32>,
    means: Tensor<f32>,
    deviations: Tensor<f32>,
    /// The known cities, in lower case.
    cities: Tensor<String>,
    /// A row for each label. The columns are for the numbers, and then for the cities.
    coefficients: Tensor<f32>,
    intercepts: Tensor<f32>,
    labels: Tensor<String>,
}

/// Predicts when each parcel arrives, from its distance, its weight and the city that it goes to.
#[script(outputs(label = [rows], probabilities = [rows, _]))]
fn classify(
    #[shape(rows, 2)] numbers: &Tensor<f32>,
    #[shape(rows)] city: &Tensor<String>,
    pipeline: &Pipeline,
) -> (Tensor<String>, Tensor<f32>) {
    let imputed = numbers.is_nan().select(&pipeline.medians, numbers);
    let scaled = (imputed - pipeline.means) / pipeline.deviations;

    let city = op::string_normalizer(city, case_change_action = "LOWER", locale = "C.UTF-8");
    // An unknown city equals none of the known ones, so its row has only zeros.
    let one_hot = (city.unsqueeze(1) == pipeline.cities).cast::<f32>();

    let features = Tensor::concat([scaled, one_hot], 1);
    let scores = features.matmul(pipeline.coefficients.transpose(..)) + pipeline.intercepts;
    (pipeline.labels[scores.argmax(1)], scores.softmax(1))
}

fn main() -> onnxdsl::Result<()> {
    let pipeline = Pipeline {
        medians: tensor![250.0, 2.0],
        means: tensor![300.0, 3.5],
        deviations: tensor![200.0, 2.5],
        cities: tensor!["lyon", "paris", "zürich"],
        coefficients: tensor![
            [-1.5, -0.5, 0.25, 0.75, -1.0],
            [0.25, 0.0, 0.5, -0.25, 0.0],
            [1.25, 0.5, -0.75, -0.5, 1.0],
        ],
        intercepts: tensor![-0.5, 1.0, -0.5],
        labels: tensor!["early", "on time", "late"],
    };

    let numbers = tensor![[40.0, 1.0], [f32::NAN, 4.0], [700.0, f32::NAN]];
    let city = tensor!["Paris", "Atlantis", "ZÜRICH"];
    let (label, probabilities) = classify::verify(&numbers, &city, &pipeline);
    println!("label: {label}\nprobabilities: {probabilities:#.2}");

    classify::export(&pipeline).save("tabular.onnx")
}
