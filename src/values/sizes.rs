//! Shapes as arguments.

use crate::index::{Bound, Scalar};
use crate::tensor::lower::concat;
use crate::tensor::lower::sizes::as_vector;
use crate::trace::Handle;
use crate::{Result, Tensor};

/// An argument that gives the sizes of a tensor, as in [`Tensor::zeros`] and [`Tensor::reshape`].
///
/// A size may be a scalar tensor, whose value is known only when the model runs.
///
/// | Form | Example |
/// |---|---|
/// | an array, slice or `Vec` of integers, or of scalar tensors | `[2, 3]`, `x.dims()` |
/// | a tuple that mixes the two; `()` for a scalar | `(x.dim(0), 2, -1)` |
/// | a `Tensor<i64>` of rank 1 | `x.shape()` |
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![[1, 2, 3], [4, 5, 6]];
/// assert_eq!(x.reshape([3, 2]).dims(), [3, 2]);
/// assert_eq!(x.reshape((x.dim(0), 1, -1)).dims(), [2, 1, 3]);
/// assert_eq!(Tensor::<f32>::zeros(x.shape()).dims(), [2, 3]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of sizes",
    note = "use an array of integers, a tuple of integers and scalar tensors, or a `Tensor<i64>`"
)]
pub trait IntoSizes {
    /// The sizes as an `int64` vector.
    #[doc(hidden)]
    fn to_sizes(&self) -> Result<Handle>;
}

impl IntoSizes for Tensor<i64> {
    fn to_sizes(&self) -> Result<Handle> {
        Ok(self.handle().clone())
    }
}

#[diagnostic::do_not_recommend]
impl<S: IntoSizes + ?Sized> IntoSizes for &S {
    fn to_sizes(&self) -> Result<Handle> {
        S::to_sizes(self)
    }
}

#[diagnostic::do_not_recommend]
impl<B: Bound> IntoSizes for [B] {
    fn to_sizes(&self) -> Result<Handle> {
        joined(&self.iter().map(B::to_scalar).collect::<Vec<_>>())
    }
}

#[diagnostic::do_not_recommend]
impl<B: Bound, const N: usize> IntoSizes for [B; N] {
    fn to_sizes(&self) -> Result<Handle> {
        self[..].to_sizes()
    }
}

#[diagnostic::do_not_recommend]
impl<B: Bound> IntoSizes for Vec<B> {
    fn to_sizes(&self) -> Result<Handle> {
        self[..].to_sizes()
    }
}

macro_rules! tuples {
    ($(($($B:ident $at:tt)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($B: Bound),*> IntoSizes for ($($B,)*) {
            fn to_sizes(&self) -> Result<Handle> {
                joined(&[$(self.$at.to_scalar()),*])
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

/// Known sizes that are neighbours share one constant.
fn joined(sizes: &[Scalar]) -> Result<Handle> {
    let (mut parts, mut known) = (Vec::new(), Vec::new());
    for size in sizes {
        if let Scalar::Known(size) = size {
            known.push(*size);
            continue;
        }
        if !known.is_empty() {
            parts.push(std::mem::take(&mut known).into());
        }
        parts.push(as_vector(size.to_handle()?, "a size")?);
    }
    if !known.is_empty() || parts.is_empty() {
        parts.push(known.into());
    }
    concat(parts, 0)
}
