//! Networks of each float type, with and without a wrong node.

use onnxdsl::DataType;
use onnxdsl::prelude::*;
use onnxdsl::testing::Verify;

use super::{Fault, failure_of, noise};

struct Block<T> {
    scale: Tensor<T>,
    attention: Tensor<T>,
    up: Tensor<T>,
    down: Tensor<T>,
}

fn blocks<T: Float>(depth: usize, width: usize) -> Vec<Block<T>> {
    let block = |layer: usize| {
        let gain = 1.0 + layer as f64 / 1024.0;
        let matrix = |rows: usize, columns| noise(&[rows, columns], gain / (rows as f64).sqrt());
        Block {
            scale: noise::<T>(&[width], gain / 8.0) + 1,
            attention: matrix(width, 3 * width),
            up: matrix(width, 2 * width),
            down: matrix(2 * width, width),
        }
    };
    (0..depth).map(block).collect()
}

/// At opset 13, each normalisation and activation is an expansion, and so is the attention.
#[script]
fn transformer<T: Float>(
    #[shape(1, n, _)] mut x: Tensor<T>,
    blocks: &[Block<T>],
    fault: &Fault,
) -> Tensor<T> {
    fault.begin();
    x *= fault.gain();
    for block in blocks {
        let normal = op::rms_normalization(&x, &block.scale) * fault.gain();
        let [q, k, v] = normal.matmul(&block.attention).split(2);
        let mixed = op::attention(q, k, v, q_num_heads = 2, kv_num_heads = 2, is_causal = true);
        x += mixed * fault.gain();
        let hidden = op::layer_normalization(&x, &block.scale).matmul(&block.up);
        x += (op::swish(op::gelu(hidden)) * fault.gain()).matmul(&block.down);
    }
    op::rms_normalization(x, &blocks[0].scale)
}

#[script]
fn convolutional<T: Float>(
    #[shape(1, _, h, w)] mut x: Tensor<T>,
    kernels: &[Tensor<T>],
) -> Tensor<T> {
    for kernel in kernels {
        let channels = [kernel.dims()[0]];
        let (scale, bias) = (Tensor::<T>::ones(channels), Tensor::<T>::zeros(channels));
        let features = op::conv(&x, kernel, pads = [1, 1, 1, 1]);
        let normal = op::group_normalization(features, scale, bias, 2);
        x = op::hard_swish(x + op::mish(normal));
    }
    x
}

fn kernels<T: Float>(depth: usize, channels: usize) -> Vec<Tensor<T>> {
    (0..depth)
        .map(|layer| noise(&[channels, channels, 3, 3], 0.1 + layer as f64 / 1024.0))
        .collect()
}

fn correct_networks_pass<T: Float>() {
    let (tokens, image) = (noise::<T>(&[1, 6, 16], 1.0), noise::<T>(&[1, 4, 6, 6], 1.0));
    for opset in [13, 21] {
        Verify::new().opset(opset).run(|| {
            let y = transformer::verify(tokens.clone(), &blocks(3, 16), &Fault::default());
            assert_eq!(y.dims(), tokens.dims());
        });
    }
    // Conv takes `bf16` from opset 22.
    let oldest = Verify::new().opset(if T::TYPE == DataType::BF16 { 22 } else { 13 });
    let y = oldest.run(|| convolutional::verify(image.clone(), &kernels(3, 4)));
    assert_eq!(y.dims(), image.dims());
}

fn a_wrong_node_is_named<T: Float>(subtle: f64) {
    let (tokens, blocks) = (noise::<T>(&[1, 4, 8], 1.0), blocks(3, 8));
    let verify = |fault: &Fault| {
        Verify::new().opset(13).run(|| transformer::verify(tokens.clone(), &blocks, fault))
    };
    verify(&Fault::default());
    // Before the blocks, then each line of a block in the first, the middle or the last run.
    for (call, gain) in
        [(0, 1.0 + subtle), (1, -2.0), (5, 1.0 + subtle), (9, 1.0 + subtle), (9, -2.0)]
    {
        let fault = Fault::at(call, gain);
        fault.assert_named_in(&failure_of(|| verify(&fault)));
    }
}

macro_rules! for_each_float {
    ($($module:ident: $float:ty, $subtle:expr;)*) => {$(
        mod $module {
            #[test]
            fn correct_networks_pass() {
                super::correct_networks_pass::<$float>();
            }

            #[test]
            fn a_wrong_node_is_named() {
                super::a_wrong_node_is_named::<$float>($subtle);
            }
        }
    )*};
}

// A subtle fault is two or three times the relative tolerance of `assert_close`.
for_each_float! {
    in_f64: f64, 3e-10;
    in_f32: f32, 3e-5;
    in_f16: onnxdsl::f16, 4e-3;
    in_bf16: onnxdsl::bf16, 3.2e-2;
}
