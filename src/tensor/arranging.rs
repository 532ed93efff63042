//! Moving axes, and cutting and joining tensors.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Context, Op, attributes, ensure, error};

use crate::tensor::lower::{self, sizes};
use crate::trace::{Handle, apply, at_caller};
use crate::values::{Operands, assemble};
use crate::{Axes, Element, IntoSizes, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// Reorders the axes, so that axis `k` of the result is axis `order[k]` of this tensor.
    ///
    /// An `order` of `..` reverses the axes, as NumPy's `a.T` does. To exchange two axes, as
    /// PyTorch's `transpose` does, use [`swap_axes`](Self::swap_axes).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2]].transpose(..), tensor![[1], [2]]);
    /// assert_eq!(tensor![[[1, 2]]].transpose([0, -1, 1]), tensor![[[1], [2]]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics unless `order` names each axis exactly once.
    #[doc(alias("permute", "permute_dims", "T"))]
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

    /// Exchanges the axes `a` and `b`. A negative axis counts from the end.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].swap_axes(-2, -1), tensor![[1], [2], [3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range.
    #[doc(alias("swapaxes", "swapdims", "matrix_transpose", "mT"))]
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

    /// Removes the given axes of size 1. With `..`, it removes every axis of size 1.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[[1], [2]]].squeeze(0), tensor![[1], [2]]);
    /// assert_eq!(tensor![[[1], [2]]].squeeze(..), tensor![1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if an axis is out of range, is named twice, or has a size other than 1.
    #[must_use]
    #[track_caller]
    pub fn squeeze(&self, axes: impl Axes) -> Self {
        self.arranged(|value| match axes.listed() {
            Some(axes) => lower::squeeze(value, axes),
            None => apply!(Squeeze(value)),
        })
    }

    /// Inserts axes of size 1. `axes` gives the positions that the new axes have in the result.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].unsqueeze(0), tensor![[1, 2]]);
    /// assert_eq!(tensor![1, 2].unsqueeze([0, -1]), tensor![[[1], [2]]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `axes` is `..`, or if an axis is named twice or is out of range for the result.
    #[doc(alias("expand_dims", "newaxis"))]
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

    /// Returns all elements as a vector, in row-major order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].flatten(), tensor![1, 2, 3, 4]);
    /// ```
    #[doc(alias = "ravel")]
    #[must_use]
    #[track_caller]
    pub fn flatten(&self) -> Self {
        self.reshape([-1])
    }

    /// Broadcasts the tensor against `sizes`, as if it were combined with a tensor of that shape.
    ///
    /// Where `sizes` has a 1, the tensor keeps its own size. Unlike in PyTorch, -1 is not allowed.
    /// [`broadcast_to`](Self::broadcast_to) gives exactly the sizes that you ask for.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2].expand([2, 1]), tensor![[1, 2], [1, 2]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a size is negative, or if the shapes do not broadcast.
    #[doc(alias("expand_as", "broadcast_arrays"))]
    #[must_use]
    #[track_caller]
    pub fn expand(&self, sizes: impl IntoSizes) -> Self {
        self.arranged(|value| sizes::expand(value, &sizes.to_sizes()?))
    }

    /// Cuts the tensor into `N` parts of equal size along `axis`.
    ///
    /// If the size of the axis is not a multiple of `N`, the size of the parts is rounded up, and
    /// the last part takes what remains. The compiler can infer `N` from a pattern.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [left, right] = tensor![1, 2, 3, 4].split(0);
    /// assert_eq!(Tensor::stack([right, left], 0), tensor![[3, 4], [1, 2]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, if `N` is 0, or if the axis is too short for the first
    /// `N - 1` parts. For example, 5 elements cannot be cut into 4 parts.
    #[doc(alias = "chunk")]
    #[track_caller]
    pub fn split<const N: usize>(&self, axis: i64) -> [Self; N] {
        let (inputs, attributes) =
            (&mut [Some(self.handle().clone())], attributes![axis = axis, num_outputs = N as i64]);
        at_caller(|| assemble(apply(Op::Split, inputs, attributes, N)?.into_vec()))
    }

    /// Cuts the tensor into `N` parts that have the given sizes along `axis`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let [head, tail] = tensor![1, 2, 3].split_sizes([1, 2], 0);
    /// assert_eq!((head, tail), (tensor![1], tensor![2, 3]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, if there are not `N` sizes, if a size is negative, or if
    /// the sizes do not add up to the size of the axis.
    #[doc(alias("split_with_sizes", "Split"))]
    #[track_caller]
    pub fn split_sizes<const N: usize>(&self, sizes: impl IntoSizes, axis: i64) -> [Self; N] {
        at_caller(|| {
            let inputs = &mut [Some(self.handle().clone()), Some(sizes.to_sizes()?)];
            assemble(apply(Op::Split, inputs, attributes![axis = axis], N)?.into_vec())
        })
    }

    /// Joins tensors of one shape along a new axis, which is axis `axis` of the result.
    ///
    /// `parts` is an array, slice, `Vec` or tuple of tensors or other [operands](crate::Operand).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let parts = [tensor![1, 2], tensor![3, 4]];
    /// assert_eq!(Tensor::stack(&parts, 0), tensor![[1, 2], [3, 4]]);
    /// assert_eq!(Tensor::stack(&parts, 1), tensor![[1, 3], [2, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if there are no parts, if their shapes differ, or if the axis is out of range for the
    /// result.
    #[track_caller]
    pub fn stack(parts: impl Operands<T>, axis: i64) -> Self {
        Self::wrap(at_caller(|| lower::stack(some(parts.to_handles()?)?, axis)))
    }

    /// Joins tensors end to end along an existing axis.
    ///
    /// `parts` is an array, slice, `Vec` or tuple of tensors or other [operands](crate::Operand).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::concat([tensor![1, 2], tensor![3]], 0), tensor![1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if there are no parts, if the axis is out of range, or if the parts differ in rank or
    /// in the size of another axis.
    #[doc(alias("cat", "concatenate", "hstack", "vstack"))]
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
