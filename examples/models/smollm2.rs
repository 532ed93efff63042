//! HuggingFaceTB/SmolLM2-135M-Instruct, as one step of decoding with a key-value cache.
//!
//! The inputs, outputs and files have the names that Optimum and transformers.js expect.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use onnxdsl::nn::{
    Attention, Embedding, GatedMlp, KeyValueCache, Linear, RmsNorm, Rotary, Rotation, causal_mask,
    padding_mask,
};
use onnxdsl::prelude::*;
use onnxdsl::{Result, SaveOptions};
use onnxdsl_models::{Options, Outcome};

const REPOSITORY: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Exports SmolLM2. `config.json` must lie beside the weights.
#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,

    /// Store and compute in half precision. The logits stay float32
    #[arg(long)]
    f16: bool,
}

#[derive(serde::Deserialize)]
struct Config {
    num_hidden_layers: usize,
    num_attention_heads: usize,
    rms_norm_eps: f32,
    rope_theta: f64,
    tie_word_embeddings: bool,
    rope_scaling: Option<serde::de::IgnoredAny>,
}

#[derive(Clone, Values)]
struct Cache<T: Float> {
    key: Tensor<T>,
    value: Tensor<T>,
}

struct Block<T: Float> {
    attention_norm: RmsNorm<T>,
    attention: Attention<T>,
    mlp_norm: RmsNorm<T>,
    mlp: GatedMlp<T>,
}

#[script]
impl<T: Float> Block<T> {
    fn load(weights: &Weights, config: &Config) -> Result<Self> {
        let norm = |name| RmsNorm::load(&weights.prefix(name), config.rms_norm_eps);
        Ok(Self {
            attention_norm: norm("input_layernorm")?,
            attention: Attention::load(&weights.prefix("self_attn"), config.num_attention_heads)?,
            mlp_norm: norm("post_attention_layernorm")?,
            mlp: GatedMlp::load(&weights.prefix("mlp"))?,
        })
    }

    fn forward(
        &self,
        x: &mut Tensor<T>,
        mask: &Tensor<T>,
        turn: &Rotation<T>,
        past: Cache<T>,
    ) -> Cache<T> {
        let mut cache = KeyValueCache { keys: past.key, values: past.value };
        let normed = self.attention_norm.forward(&x);
        *x += self.attention.forward_cached(normed, Some(mask), Some(turn), &mut cache);
        *x += self.mlp.forward(self.mlp_norm.forward(&x));
        Cache { key: cache.keys, value: cache.values }
    }
}

struct Llama<T: Float> {
    tokens: Embedding<T>,
    rotary: Rotary,
    blocks: Vec<Block<T>>,
    norm: RmsNorm<T>,
    head: Linear<T>,
}

impl<T: Float> Llama<T> {
    fn load(weights: &Weights, config: &Config) -> Outcome<Self> {
        if config.rope_scaling.is_some() {
            return Err("`rope_scaling` is not supported".into());
        }
        let tokens = Embedding::load(&weights.prefix("model.embed_tokens"))?;
        let block = |n| Block::load(&weights.prefix("model.layers").prefix(n), config);
        let blocks: Vec<_> = (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?;
        let head_size = blocks.first().ok_or("the model has no layers")?.attention.head_size();
        let head = match config.tie_word_embeddings {
            true => tokens.tied_linear(),
            false => Linear::load(&weights.prefix("lm_head"))?,
        };
        let norm = RmsNorm::load(&weights.prefix("model.norm"), config.rms_norm_eps)?;
        Ok(Self { tokens, rotary: Rotary::new(head_size, config.rope_theta)?, blocks, norm, head })
    }

    fn attention(&self) -> &Attention<T> {
        &self.blocks[0].attention
    }
}

/// The scores of the token after each position. `attention_mask` covers the cached positions and
/// the new ones, and is 0 for padding.
#[script(separator = ".", outputs(logits, present))]
fn smollm2<T: Float>(
    #[shape(batch_size, sequence_length)] input_ids: &Tensor<i64>,
    #[shape(batch_size, total_sequence_length)] attention_mask: &Tensor<i64>,
    #[shape(batch_size, sequence_length)] position_ids: &Tensor<i64>,
    #[input(len = llama.blocks.len())]
    #[shape(batch_size, {llama.attention().key_value_heads()}, past_sequence_length, {llama.attention().head_size()})]
    past_key_values: Vec<Cache<T>>,
    llama: &Llama<T>,
) -> (Tensor<f32>, Vec<Cache<T>>) {
    let causal = causal_mask::<T>(input_ids.dim(1), attention_mask.dim(1));
    let mask = causal.minimum(padding_mask::<T, _>(attention_mask));
    let turn = llama.rotary.at(position_ids);
    let (mut x, mut present) = (llama.tokens.forward(input_ids), Vec::new());
    for (block, past) in llama.blocks.iter().zip(past_key_values) {
        present.push(block.forward(&mut x, &mask, &turn, past));
    }
    (llama.head.forward(llama.norm.forward(x)).cast(), present)
}

fn export<T: Float>(options: &Options) -> Outcome {
    let weights = options.weights_or_download(REPOSITORY, "model.safetensors")?;
    let config = options.beside_weights_or_download(REPOSITORY, "config.json")?;
    let llama = Llama::<T>::load(&Weights::load(weights)?.cast::<T>(), &read_config(&config)?)?;
    if options.verify {
        // "The three primary colors are"
        let ids = tensor![[504, 1296, 3003, 4683, 359]];
        let KeyValueCache { keys: key, values: value } = llama.attention().empty_cache(1);
        let (past, positions) =
            (vec![Cache { key, value }; llama.blocks.len()], tensor![[0, 1, 2, 3, 4]]);
        let (logits, _) = smollm2::verify(&ids, &ids.ones_like(), &positions, past, &llama);
        println!("{:?}", logits.at(ix![0, -1]).top_k(5, 0).1.to_vec());
    }
    let data_file = format!("{}_data", options.out.file_name().unwrap_or_default().display());
    Ok(smollm2::export(&llama).save_with(&options.out, SaveOptions::new().data_file(data_file))?)
}

fn read_config(path: &Path) -> Outcome<Config> {
    let read = || -> Outcome<Config> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
    read().map_err(|cause| format!("cannot read `{}`: {cause}", path.display()).into())
}

fn main() -> ExitCode {
    let Arguments { options, f16 } = Arguments::parse();
    onnxdsl_models::report(if f16 { export::<f16>(&options) } else { export::<f32>(&options) })
}
