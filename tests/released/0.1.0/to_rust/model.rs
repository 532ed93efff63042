// Written by `onnxdsl to-rust`. To make the model again:
// dense::export(&Weights::load(path)?).save("model.onnx")?

use onnxdsl::prelude::*;

#[script(outputs(y = [n, 128]))]
pub fn dense(#[shape(n, 2)] x: &Tensor<f32>, weights: &Weights) -> onnxdsl::Result<Tensor<f32>> {
    let ramp = weights.get::<f32>("ramp")?;
    Ok(x.matmul(&ramp) + 0.5)
}
