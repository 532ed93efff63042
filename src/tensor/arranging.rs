//! Moving axes, and cutting and joining tensors.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Context, Op, attributes, ensure, error};

use crate::tensor::lower::{self, sizes};
use crate::trace::{Handle, apply, at_caller};
use crate::values::{Operands, assemble};
use crate::{Axes, Element, IntoSizes, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// The axes in this order, or with `..` reversed.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// assert_eq!(tensor![[1, 2]].transpose(..), tensor![[1], [2]]);
    /// assert_eq!(tensor![[[1, 2]]].transpose([0, -1, 1]), tensor![[[1], [2]]]);
    /// ```
    #[must_use]
    #[track_caller]
    pub fn transpose(&self, order: impl Axes) -> Self {
        self.arranged(|value| {
            let Some(order) = order.listed() else { return apply!(Transpose(value)) };
            if let Some(rank) = value.rank() {
                ensure!(
                    order.len() == rank,
                    "`transpose` takes the new order of all {rank} axes, but {order:?} names {}; \
                     `swap_axes` exchanges two of them",
                    order.len()
                );
            }
            let resolved = order.iter().map(|&axis| Ok(resolve_axis(axis, order.len())? as i64));
            let resolved = resolved.collect::<Result<Vec<i64>>>().context(
                || "`transpose` takes the new order of all axes, where `swap_axes` exchanges two",
            );
            apply!(Transpose(value), perm = resolved?)
        })
    }

    /// Two axes in each other's place.
    #[must_use]
    #[track_caller]
    pub fn swap_axes(&self, a: i64, b: i64) -> Self {
        self.arranged(|value| {
            let rank = value.known_rank("the tensor")?;
            let mut order: Vec<usize> = (0..rank).collect();
            order.swap(resolve_axis(a, rank)?, resolve_axis(b, rank)?);
            lower::transpose(value, order)
        })
    }

    /// Without these axes, which must have size 1; with `..`, without every such axis.
    #[must_use]
    #[track_caller]
    pub fn squeeze(&self, axes: impl Axes) -> Self {
        self.arranged(|value| match axes.listed() {
            Some(axes) => lower::squeeze(value, axes),
            None => apply!(Squeeze(value)),
        })
    }

    /// With new axes of size 1, at these positions of the result.
    #[must_use]
    #[track_caller]
    pub fn unsqueeze(&self, axes: impl Axes) -> Self {
        self.arranged(|value| {
            lower::unsqueeze(
                value,
                axes.listed().ok_or_else(|| error!("say where the new axes go; `..` does not"))?,
            )
        })
    }

    /// All elements as a vector, in row-major order.
    #[must_use]
    #[track_caller]
    pub fn flatten(&self) -> Self {
        self.reshape([-1])
    }

    /// Repeated so that it broadcasts with these sizes.
    #[must_use]
    #[track_caller]
    pub fn expand(&self, sizes: impl IntoSizes) -> Self {
        self.arranged(|value| sizes::expand(value, &sizes.to_sizes()?))
    }

    /// `N` parts of one size along `axis`. If that size is not whole, the last part is smaller.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let [left, right] = tensor![1, 2, 3, 4].split(0);
    /// assert_eq!(Tensor::stack([right, left], 0), tensor![[3, 4], [1, 2]]);
    /// ```
    #[track_caller]
    pub fn split<const N: usize>(&self, axis: i64) -> [Self; N] {
        let (inputs, attributes) =
            (&mut [Some(self.handle().clone())], attributes![axis = axis, num_outputs = N as i64]);
        at_caller(|| assemble(apply(Op::Split, inputs, attributes, N)?.into_vec()))
    }

    /// `N` parts with these sizes along `axis`.
    #[track_caller]
    pub fn split_sizes<const N: usize>(&self, sizes: impl IntoSizes, axis: i64) -> [Self; N] {
        at_caller(|| {
            let inputs = &mut [Some(self.handle().clone()), Some(sizes.to_sizes()?)];
            assemble(apply(Op::Split, inputs, attributes![axis = axis], N)?.into_vec())
        })
    }

    /// Joins tensors of one shape along a new axis.
    #[track_caller]
    pub fn stack(parts: impl Operands<T>, axis: i64) -> Self {
        Self::wrap(at_caller(|| lower::stack(some(parts.to_handles()?)?, axis)))
    }

    /// Joins tensors along an axis that they have.
    #[track_caller]
    pub fn concat(parts: impl Operands<T>, axis: i64) -> Self {
        Self::wrap(at_caller(|| lower::concat(some(parts.to_handles()?)?, axis)))
    }

    #[track_caller]
    fn arranged(&self, arrange: impl FnOnce(Handle) -> Result<Handle>) -> Self {
        Self::wrap(at_caller(|| arrange(self.handle().clone())))
    }
}

fn some(parts: Vec<Handle>) -> Result<Vec<Handle>> {
    ensure!(!parts.is_empty(), "there are no tensors to join");
    Ok(parts)
}
