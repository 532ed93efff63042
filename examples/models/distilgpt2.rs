//! distilbert/distilgpt2, with greedy decoding and its key-value cache inside the graph.

use std::process::ExitCode;

use onnxdsl::Result;
use onnxdsl::nn::{Embedding, KeyValueCache, LayerNorm, Linear, SelfAttention, causal_mask};
use onnxdsl::prelude::*;

const LAYERS: usize = 6;
const HEADS: usize = 12;
const EPSILON: f32 = 1e-5;
const END_OF_TEXT: i64 = 50256;

struct Block {
    attention_norm: LayerNorm,
    attention: SelfAttention,
    mlp_norm: LayerNorm,
    expand: Linear,
    contract: Linear,
}

#[script]
impl Block {
    fn load(weights: &Weights) -> Result<Self> {
        let linear = |name| Linear::load_transposed(&weights.prefix(name));
        Ok(Self {
            attention_norm: LayerNorm::load(&weights.prefix("ln_1"), EPSILON)?,
            attention: SelfAttention::new(linear("attn.c_attn")?, linear("attn.c_proj")?, HEADS)?,
            mlp_norm: LayerNorm::load(&weights.prefix("ln_2"), EPSILON)?,
            expand: linear("mlp.c_fc")?,
            contract: linear("mlp.c_proj")?,
        })
    }

    fn forward(
        &self,
        mut x: Tensor<f32>,
        mask: &Tensor<f32>,
        cache: &mut KeyValueCache,
    ) -> Tensor<f32> {
        x += self.attention.forward_cached(self.attention_norm.forward(&x), Some(mask), cache);
        let hidden = self.expand.forward(self.mlp_norm.forward(&x));
        x + self.contract.forward(op::gelu(hidden, approximate = "tanh"))
    }
}

struct Gpt2 {
    tokens: Embedding,
    positions: Embedding,
    blocks: Vec<Block>,
    norm: LayerNorm,
    head: Linear,
}

#[script]
impl Gpt2 {
    fn load(weights: &Weights) -> Result<Self> {
        let tokens = Embedding::load(&weights.prefix("wte"))?;
        let blocks = (0..LAYERS).map(|n| Block::load(&weights.prefix("h").prefix(n)));
        Ok(Self {
            head: tokens.tied_linear(),
            tokens,
            positions: Embedding::load(&weights.prefix("wpe"))?,
            blocks: blocks.collect::<Result<_>>()?,
            norm: LayerNorm::load(&weights.prefix("ln_f"), EPSILON)?,
        })
    }

    /// The scores of the token that follows `ids`, which follow what `caches` have seen.
    fn forward(&self, ids: &Tensor<i64>, caches: &mut [KeyValueCache]) -> Tensor<f32> {
        let seen = caches[0].keys.dim(2);
        let total = seen + ids.dim(0);
        let positions = Tensor::<i64>::arange(&seen, &total, 1);
        let mask = causal_mask(ids.dim(0), total);
        let mut x = (self.tokens.forward(ids) + self.positions.forward(positions))[ix![None]];
        for (block, cache) in self.blocks.iter().zip(caches) {
            x = block.forward(x, &mask, cache);
        }
        self.head.forward(self.norm.forward(x[ix![:, -1]]))
    }
}

/// The likeliest continuation, token by token, up to the end-of-text token or the limit.
#[script(outputs(tokens = [generated]))]
fn distilgpt2(
    #[shape(n)] input_ids: &Tensor<i64>,
    #[shape()] max_new_tokens: &Tensor<i64>,
    gpt: &Gpt2,
) -> Tensor<i64> {
    let mut caches: Vec<_> =
        gpt.blocks.iter().map(|block| block.attention.empty_cache(1)).collect();
    let mut latest = input_ids.clone();
    let mut tokens = Tensor::zeros([0]);
    for _ in 0..max_new_tokens {
        latest = gpt.forward(&latest, &mut caches).argmax(-1);
        tokens = op::concat([tokens, latest], axis = 0);
        if latest == END_OF_TEXT {
            break;
        }
    }
    tokens
}

fn main() -> ExitCode {
    onnxdsl_models::run(|options| {
        let path = options.weights_or_download("distilbert/distilgpt2", "model.safetensors")?;
        let gpt = Gpt2::load(&Weights::load(path)?.prefix("transformer"))?;
        if options.verify {
            // "The old lighthouse keeper said that"
            let prompt = tensor![464, 1468, 46371, 28356, 531, 326];
            println!("{:?}", distilgpt2::verify(&prompt, &Tensor::scalar(20), &gpt).to_vec());
        }
        Ok(distilgpt2::export(&gpt).save(&options.out)?)
    })
}
