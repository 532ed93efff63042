//! sentence-transformers/all-MiniLM-L6-v2: a BERT encoder with mean pooling.

use std::process::ExitCode;

use onnxdsl::Result;
use onnxdsl::nn::{Embedding, LayerNorm, Linear, SelfAttention, padding_mask};
use onnxdsl::prelude::*;

const LAYERS: usize = 6;
const HEADS: usize = 12;
const EPSILON: f32 = 1e-12;

struct Embeddings {
    words: Embedding,
    positions: Embedding,
    token_types: Embedding,
    norm: LayerNorm,
}

#[script]
impl Embeddings {
    fn load(weights: &Weights) -> Result<Self> {
        Ok(Self {
            words: Embedding::load(&weights.prefix("word_embeddings"))?,
            positions: Embedding::load(&weights.prefix("position_embeddings"))?,
            token_types: Embedding::load(&weights.prefix("token_type_embeddings"))?,
            norm: LayerNorm::load(&weights.prefix("LayerNorm"), EPSILON)?,
        })
    }

    fn forward(&self, ids: &Tensor<i64>, token_types: &Tensor<i64>) -> Tensor<f32> {
        let positions = Tensor::<i64>::arange(0, ids.dim(1), 1);
        let tokens = self.words.forward(ids) + self.token_types.forward(token_types);
        self.norm.forward(tokens + self.positions.forward(positions))
    }
}

struct Layer {
    attention: SelfAttention,
    attention_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
    output_norm: LayerNorm,
}

#[script]
impl Layer {
    fn load(weights: &Weights) -> Result<Self> {
        let linear = |name| Linear::load(&weights.prefix(name));
        let norm = |name| LayerNorm::load(&weights.prefix(name), EPSILON);
        let projections = Linear::concat(&[
            linear("attention.self.query")?,
            linear("attention.self.key")?,
            linear("attention.self.value")?,
        ])?;
        Ok(Self {
            attention: SelfAttention::new(projections, linear("attention.output.dense")?, HEADS)?,
            attention_norm: norm("attention.output.LayerNorm")?,
            expand: linear("intermediate.dense")?,
            contract: linear("output.dense")?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, x: &Tensor<f32>, mask: &Tensor<f32>) -> Tensor<f32> {
        let x = self.attention_norm.forward(self.attention.forward(x, Some(mask)) + x);
        self.output_norm.forward(self.contract.forward(self.expand.forward(&x).gelu()) + x)
    }
}

struct Bert {
    embeddings: Embeddings,
    layers: Vec<Layer>,
}

impl Bert {
    fn load(weights: &Weights) -> Result<Self> {
        let layers = (0..LAYERS).map(|n| Layer::load(&weights.prefix("encoder.layer").prefix(n)));
        Ok(Self {
            embeddings: Embeddings::load(&weights.prefix("embeddings"))?,
            layers: layers.collect::<Result<_>>()?,
        })
    }
}

/// A unit vector for each tokenised sentence.
#[script(outputs(embedding = [batch, 384]))]
fn minilm(
    #[shape(batch, seq)] input_ids: &Tensor<i64>,
    #[shape(batch, seq)] attention_mask: &Tensor<i64>,
    #[shape(batch, seq)] token_type_ids: &Tensor<i64>,
    bert: &Bert,
) -> Tensor<f32> {
    let mask = padding_mask(attention_mask);
    let mut x = bert.embeddings.forward(input_ids, token_type_ids);
    for layer in &bert.layers {
        x = layer.forward(&x, &mask);
    }
    let present = attention_mask.cast::<f32>()[ix![..., None]];
    let mean = (x * present).sum(1) / present.sum(1).maximum(1e-9);
    mean / mean.norm(KeepDims(-1)).maximum(1e-12)
}

fn main() -> ExitCode {
    onnxdsl_models::run(|options| {
        let path = options
            .weights_or_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")?;
        let bert = Bert::load(&Weights::load(path)?)?;
        if options.verify {
            // "The kettle is boiling.", and one token of padding.
            let ids = tensor![[101, 1996, 22421, 2003, 16018, 1012, 102, 0]];
            let embedding = minilm::verify(&ids, &ids.sign(), &ids.zeros_like(), &bert);
            println!("{:?}", embedding.to_vec());
        }
        Ok(minilm::export(&bert).save(&options.out)?)
    })
}
