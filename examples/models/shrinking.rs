//! Cuts, fuses and quantises an existing model, Xenova/all-MiniLM-L6-v2.
//!
//! Here `--weights` names that `.onnx` file, and `--verify` measures the error on a new sentence.

use std::process::ExitCode;

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions};

/// The result of the third of the encoder's six layers.
const CUT_AT: &str = "/encoder/layer.2/output/LayerNorm/Add_1_output_0";
/// How far quantising may move that result, as a share of its length.
const MAX_ERROR: f64 = 0.05;

/// The first half of the encoder, with weights of 8 bits. Each sample is a tokenised sentence.
fn shrink(encoder: &Model, samples: &[&[i64]]) -> onnxdsl::Result<Model> {
    print_size("original", encoder)?;

    let cut = encoder.with_only_outputs([CUT_AT])?.renamed(CUT_AT, "hidden_state")?;
    print_size("cut", &cut)?;

    // Fusing keeps the opset, and Attention needs opset 23.
    let fused = cut.to_opset(23)?.fuse()?;
    print_size("fused", &fused)?;

    // The bound holds only on the samples, so leave some room for other sentences.
    let mut options = QuantizeOptions::new(Precision::Int8).max_error(0.8 * MAX_ERROR);
    for ids in samples {
        options = options.sample(encoder_inputs(ids));
    }
    let (small, report) = fused.quantize(&options)?;
    print!("{report}");
    Ok(small)
}

/// The token ids, the attention mask and the token types for a batch of one sentence.
fn encoder_inputs(ids: &[i64]) -> [Tensor<i64>; 3] {
    let ids = Tensor::from(ids).unsqueeze(0);
    let (mask, types) = (ids.ones_like(), ids.zeros_like());
    [ids, mask, types]
}

fn print_size(step: &str, model: &Model) -> onnxdsl::Result<()> {
    let megabytes = model.to_bytes()?.len() as f64 / 1e6;
    println!("{step}: {megabytes:.1} MB, {} nodes", model.graph().nodes().len());
    Ok(())
}

const SAMPLES: &[&[i64]] = &[
    // "The museum opens at nine on Sundays."
    &[101, 1996, 2688, 7480, 2012, 3157, 2006, 14803, 1012, 102],
    // "How do I reset my password?"
    &[101, 2129, 2079, 1045, 25141, 2026, 20786, 1029, 102],
    // "Prices rose by 3% last year."
    &[101, 7597, 3123, 2011, 1017, 1003, 2197, 2095, 1012, 102],
    // "She scored twice, and the crowd went wild!"
    &[101, 2016, 3195, 3807, 1010, 1998, 1996, 4306, 2253, 3748, 999, 102],
];

fn main() -> ExitCode {
    onnxdsl_models::run(|options| {
        let encoder = Model::load(
            options.weights_or_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")?,
        )?;
        let small = shrink(&encoder, SAMPLES)?;
        if options.verify {
            // "The kettle is boiling."
            let inputs = encoder_inputs(&[101, 1996, 22421, 2003, 16018, 1012, 102]);
            let expected: Tensor<f32> = encoder.with_only_outputs([CUT_AT])?.run(&inputs)?;
            let found: Tensor<f32> = small.run(&inputs)?;
            let error = (found - &expected).norm(..) / expected.norm(..);
            println!("error on a new sentence: {:.4}", error.item());
        }
        Ok(small.save(&options.out)?)
    })
}
