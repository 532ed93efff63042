//! Neural network layers for inference, such as [`Linear`], [`Conv`] and [`Attention`].
//!
//! A layer's `new` takes tensors in PyTorch's layout. Most layers also have `load`, which reads
//! those tensors from [`Weights`] under PyTorch's names. If a checkpoint has another float type
//! than the layer, convert it with [`Weights::cast`] first.
//!
//! A layer's `forward` works both eagerly and in an export, and reports mistakes
//! [as tensor operations do](Tensor#mistakes). Pass a layer to a script as a parameter, and the
//! export stores the layer's tensors in the model.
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

/// Methods that borrow a layer's parts.
macro_rules! accessors {
    ($($(#[$doc:meta])* $name:ident: $ty:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> &$ty {
            &self.$name
        }
    )*};
}

mod attention;
mod convolution;
mod grouped_attention;
mod linear;
mod mlp;
mod normalization;
mod rotary;

use std::ops::RangeInclusive;

use onnxdsl_core::{Dims, Shape, ensure, error};

pub use self::attention::{KeyValueCache, SelfAttention, causal_mask, padding_mask};
pub use self::convolution::Conv;
pub use self::grouped_attention::Attention;
pub use self::linear::{Embedding, Linear};
pub use self::mlp::{Activation, GatedMlp};
pub use self::normalization::{BatchNorm, LayerNorm, RmsNorm};
pub use self::rotary::{Rotary, Rotation};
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
fn weight<T: Element>(weights: &Weights, ranks: RangeInclusive<usize>) -> Result<Tensor<T>> {
    let weight = weights.get::<T>("weight")?;
    dims_of(&weight, ranks)?;
    Ok(weight)
}

/// The sizes of a layer's weight, which must be fixed.
fn dims_of<T: Element>(weight: &Tensor<T>, ranks: RangeInclusive<usize>) -> Result<Dims> {
    let shape = weight.handle().shape();
    shape.to_fixed().filter(|dims| ranks.contains(&dims.len())).ok_or_else(|| {
        let name = Some(name_of(weight)).filter(|name| !name.is_empty());
        let name = name.map(|name| format!(" `{name}`")).unwrap_or_default();
        error!("the weight{name} has the shape {shape}, which does not suit this layer")
    })
}

/// Checks a bias or the like, which has an element for each output.
fn check_vector<T: Element>(what: &str, vector: Option<&Tensor<T>>, outputs: usize) -> Result<()> {
    let (Some(vector), wanted) = (vector, Shape::fixed(&[outputs])) else { return Ok(()) };
    let shape = vector.handle().shape();
    ensure!(shape == wanted, "the {what} has the shape {shape}, but the weight needs {wanted}");
    Ok(())
}

fn name_of<T>(weight: &Tensor<T>) -> &str {
    weight.array().ok().and_then(|array| array.name()).map_or("", |name| name.as_str())
}
