//! Samples tokens with a temperature, top-k and top-p, and saves `sampling.onnx`.

use onnxdsl::prelude::*;

/// Draws a token for each row of logits. `uniform` has a random number from 0 to 1 for each row.
#[script(outputs(token = [batch]))]
fn sample(
    #[shape(batch, vocabulary)] logits: &Tensor<f32>,
    #[shape(batch)] uniform: &Tensor<f32>,
    #[shape()] temperature: &Tensor<f32>,
    #[shape()] top_k: &Tensor<i64>,
    #[shape()] top_p: &Tensor<f32>,
) -> Tensor<i64> {
    assert!(temperature > 0 && top_k > 0 && top_p > 0, "the settings must be positive");

    let (best, tokens) = logits.top_k(top_k.minimum(logits.dim(1)), 1);
    let mut chances = (best / temperature).softmax(1);
    // A token is dropped once the tokens before it reach `top_p`, so the first always stays.
    let before = chances.cumsum(1) - chances;
    chances[before >= top_p] = 0;

    // The draw goes to the first token whose running total reaches that share of the whole.
    let totals = chances.cumsum(1);
    let target = uniform.unsqueeze(1) * totals[ix![:, -1:]];
    let rank = (totals < target).count_nonzero(KeepDims(1));
    tokens.take_along_axis(rank, 1).squeeze(1)
}

fn main() -> onnxdsl::Result<()> {
    // Three draws from the same five tokens.
    let logits = tensor![0.05, 0.4, 0.1, 0.3, 0.15].log().broadcast_to([3, 5]);
    let uniform = tensor![0.1, 0.6, 0.99];
    let (temperature, top_k, top_p) = (Tensor::scalar(1.0), Tensor::scalar(4), Tensor::scalar(0.8));
    println!("tokens: {}", sample::verify(&logits, &uniform, &temperature, &top_k, &top_p));

    sample::export().save("sampling.onnx")
}
