//! The scripts whose exports the released files hold.

use onnxdsl::prelude::*;

#[script(function, domain = "example")]
fn scaled(x: &Tensor<f32>, #[default(0.5)] factor: Attr<f32>) -> Tensor<f32> {
    x * factor
}

/// Triples a number several times, and names the sign of the result.
#[script(outputs(total = [], sign = []))]
pub(crate) fn flow(
    #[shape()] x: &Tensor<f32>,
    #[shape()] times: &Tensor<i64>,
) -> (Tensor<f32>, Tensor<String>) {
    let mut total = x.clone();
    for _ in 0..times {
        total = scaled(&total, 3.0.into());
    }
    let sign = if total < 0 { word("négatif") } else { word("\"plus\"") };
    (total, sign)
}

pub(crate) fn word(text: &str) -> Tensor<String> {
    Tensor::scalar(text.to_owned())
}

/// 0, 1, 2 and so on, in 1 KiB: enough for a data file, and for a digest in a golden file.
pub(crate) fn ramp() -> Tensor<f32> {
    Tensor::from_vec([2, 128], (0..=255_u8).map(f32::from).collect()).unwrap()
}

#[script(outputs(y = [n, 128]))]
pub(crate) fn dense(#[shape(n, 2)] x: &Tensor<f32>) -> Tensor<f32> {
    x.matmul(ramp().named("ramp")) + 0.5
}
