//! Wraps an existing model, Xenova/all-MiniLM-L6-v2, in mean pooling and normalisation.
//!
//! Here `--weights` names that `.onnx` file.

use std::process::ExitCode;

use onnxdsl::prelude::*;

/// A unit vector for each tokenised sentence.
#[script(outputs(embedding = [batch, 384]))]
fn sentence_embedding(
    #[shape(batch, seq)] input_ids: &Tensor<i64>,
    #[shape(batch, seq)] attention_mask: &Tensor<i64>,
    #[shape(batch, seq)] token_type_ids: &Tensor<i64>,
    encoder: &Model,
) -> Tensor<f32> {
    let tokens: Tensor<f32> = encoder.call((input_ids, attention_mask, token_type_ids));
    let present = attention_mask.cast::<f32>()[ix![..., None]];
    let mean = (tokens * present).sum(1) / present.sum(1).maximum(1e-9);
    mean / mean.norm(KeepDims(-1)).maximum(1e-12)
}

fn main() -> ExitCode {
    onnxdsl_models::run(|options| {
        let encoder = Model::load(
            options.weights_or_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")?,
        )?;
        if options.verify {
            // "The kettle is boiling.", and one token of padding.
            let ids = tensor![[101, 1996, 22421, 2003, 16018, 1012, 102, 0]];
            let embedding =
                sentence_embedding::verify(&ids, &ids.sign(), &ids.zeros_like(), &encoder);
            println!("{:?}", embedding.to_vec());
        }
        Ok(sentence_embedding::export(&encoder).save(&options.out)?)
    })
}
