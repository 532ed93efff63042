//! Layers for inference, loaded from [`Weights`] under PyTorch's names.
//!
//! ```
//! use onnxdsl::nn::Linear;
//! use onnxdsl::prelude::*;
//!
//! #[script]
//! fn classify(#[shape(batch, 2)] x: &Tensor<f32>, head: &Linear) -> Tensor<i64> {
//!     head.forward(x).argmax(-1)
//! }
//!
//! let mut weights = Weights::new();
//! weights.insert("head.weight", &tensor![[1.0_f32, 0.0], [0.0, 1.0], [1.0, 1.0]])?;
//! weights.insert("head.bias", &tensor![0.0_f32, 0.0, -2.0])?;
//! let head = Linear::load(&weights.prefix("head"))?;
//! assert_eq!(classify::verify(&tensor![[1.0, 0.5], [3.0, 4.0]], &head), tensor![0, 2]);
//! # Ok::<(), onnxdsl::Error>(())
//! ```

mod attention;
mod convolution;
mod linear;
mod normalization;

use onnxdsl_core::ensure;

pub use self::attention::{KeyValueCache, SelfAttention, causal_mask, padding_mask};
pub use self::convolution::Conv;
pub use self::linear::{Embedding, Linear};
pub use self::normalization::{BatchNorm, LayerNorm};
use crate::{Element, Result, Tensor, Weights};

/// The `bias` of a layer with this many outputs, if it has one.
#[track_caller]
fn bias<T: Element>(weights: &Weights, outputs: usize) -> Result<Option<Tensor<T>>> {
    if weights.contains("bias") {
        weights.get_shaped("bias", [outputs]).map(Some)
    } else {
        Ok(None)
    }
}

#[track_caller]
fn weight<T: Element>(
    weights: &Weights,
    ranks: std::ops::RangeInclusive<usize>,
) -> Result<Tensor<T>> {
    let weight = weights.get::<T>("weight")?;
    let (name, dims) = (name_of(&weight), weight.dims());
    ensure!(
        ranks.contains(&dims.len()),
        "the weight `{name}` has the shape {dims:?}, which does not suit this layer"
    );
    Ok(weight)
}

fn name_of<T>(weight: &Tensor<T>) -> &str {
    weight.array().ok().and_then(|array| array.name()).map_or("", |name| name.as_str())
}
