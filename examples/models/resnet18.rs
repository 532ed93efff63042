//! timm/resnet18.a1_in1k, from bytes to the five likeliest ImageNet classes.

use std::process::ExitCode;

use onnxdsl::Result;
use onnxdsl::nn::{BatchNorm, Conv, Linear};
use onnxdsl::prelude::*;

/// A convolution and the normalisation after it.
struct ConvNorm(Conv, BatchNorm);

#[script]
impl ConvNorm {
    fn load(
        weights: &Weights,
        [conv, norm]: [&str; 2],
        stride: usize,
        padding: usize,
    ) -> Result<Self> {
        let conv = Conv::load(&weights.prefix(conv))?.stride(stride).padding(padding);
        Ok(Self(conv, BatchNorm::load(&weights.prefix(norm), 1e-5)?))
    }

    fn forward(&self, x: &Tensor<f32>) -> Tensor<f32> {
        self.1.forward(self.0.forward(x))
    }
}

struct Block {
    first: ConvNorm,
    second: ConvNorm,
    downsample: Option<ConvNorm>,
}

#[script]
impl Block {
    fn load(weights: &Weights, stride: usize) -> Result<Self> {
        let downsample = || ConvNorm::load(weights, ["downsample.0", "downsample.1"], stride, 0);
        Ok(Self {
            first: ConvNorm::load(weights, ["conv1", "bn1"], stride, 1)?,
            second: ConvNorm::load(weights, ["conv2", "bn2"], 1, 1)?,
            downsample: (stride > 1).then(downsample).transpose()?,
        })
    }

    fn forward(&self, x: &Tensor<f32>) -> Tensor<f32> {
        let residual = self.second.forward(&self.first.forward(x).relu());
        match &self.downsample {
            Some(downsample) => (residual + downsample.forward(x)).relu(),
            None => (residual + x).relu(),
        }
    }
}

struct ResNet {
    stem: ConvNorm,
    blocks: Vec<Block>,
    head: Linear,
}

impl ResNet {
    fn load(weights: &Weights) -> Result<Self> {
        let mut blocks = Vec::new();
        for (stage, stride) in [("layer1", 1), ("layer2", 2), ("layer3", 2), ("layer4", 2)] {
            blocks.push(Block::load(&weights.prefix(stage).prefix(0), stride)?);
            blocks.push(Block::load(&weights.prefix(stage).prefix(1), 1)?);
        }
        let stem = ConvNorm::load(weights, ["conv1", "bn1"], 2, 3)?;
        Ok(Self { stem, blocks, head: Linear::load(&weights.prefix("fc"))? })
    }
}

/// The score of each ImageNet class, and the five best classes, for RGB images.
#[script(outputs(logits = [batch, 1000], top5 = [batch, 5]))]
fn resnet18(
    #[shape(batch, 224, 224, 3)] image: &Tensor<u8>,
    net: &ResNet,
) -> (Tensor<f32>, Tensor<i64>) {
    let (mean, deviation) = (tensor![0.485_f32, 0.456, 0.406], tensor![0.229_f32, 0.224, 0.225]);
    let pixels = ((image.cast::<f32>() / 255 - mean) / deviation).transpose([0, 3, 1, 2]);
    let stem = net.stem.forward(&pixels).relu();
    let mut x = op::max_pool(stem, kernel_shape = [3, 3], strides = [2, 2], pads = [1; 4]);
    for block in &net.blocks {
        x = block.forward(&x);
    }
    let logits = net.head.forward(x.mean([2, 3]));
    let (_, top5) = op::top_k(logits, [5]);
    (logits, top5)
}

fn main() -> ExitCode {
    onnxdsl_models::run(|options| {
        let path = options.weights_or_download("timm/resnet18.a1_in1k", "model.safetensors")?;
        let net = ResNet::load(&Weights::load(path)?)?;
        if options.verify {
            let ramp = |size: i64, step: i64| Tensor::<i64>::arange(0, size * step, step);
            let stripes = ramp(224, 3).unsqueeze([1, 2]) + ramp(224, 5).unsqueeze(1) + ramp(3, 71);
            let (logits, _) = resnet18::verify(&(stripes % 256).unsqueeze(0).cast(), &net);
            println!("{:?}", logits.to_vec());
        }
        Ok(resnet18::export(&net).save(&options.out)?)
    })
}
