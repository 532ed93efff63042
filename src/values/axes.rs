//! Axes as arguments.

use std::ops::RangeFull;

use crate::index::HostInteger;

/// An argument that names the axes that a method works on. A negative axis counts from the end.
///
/// | Form | Meaning |
/// |---|---|
/// | `..` | all axes, as NumPy's `axis=None` |
/// | `-1` | one axis |
/// | `[0, 2]`, a slice or a `Vec` | the listed axes; an empty list names none |
/// | `KeepDims(-1)` | the axes inside, which a reduction then keeps with the size 1 |
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![[1, 2], [3, 4]];
/// assert_eq!(x.sum(..).item(), 10);
/// assert_eq!(x.sum(-1), tensor![3, 7]);
/// assert_eq!(x.sum([0, 1]).item(), 10);
/// ```
#[doc(alias = "axis")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "use `..` for all axes, an integer, or an array of integers"
)]
pub trait Axes {
    /// `None` stands for all.
    #[doc(hidden)]
    fn listed(&self) -> Option<Vec<i64>>;

    #[doc(hidden)]
    fn are_kept(&self) -> bool {
        false
    }
}

/// A wrapper round [`Axes`] that makes a reduction keep those axes with the size 1, as NumPy's
/// `keepdims=True` does.
///
/// The result then broadcasts against the original tensor.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![[1, 2], [3, 5]];
/// assert_eq!(x.max(KeepDims(1)), tensor![[2], [5]]);
/// assert_eq!(&x - x.max(KeepDims(1)), tensor![[-1, 0], [-2, 0]]);
/// ```
#[doc(alias = "keepdim")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeepDims<A>(pub A);

impl<A: Axes> Axes for KeepDims<A> {
    fn listed(&self) -> Option<Vec<i64>> {
        self.0.listed()
    }

    fn are_kept(&self) -> bool {
        true
    }
}

macro_rules! axes {
    ($([$($generics:tt)*] $ty:ty: |$axes:pat_param| $listed:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Axes for $ty {
            fn listed(&self) -> Option<Vec<i64>> {
                let $axes = self;
                $listed
            }
        }
    )*};
}

axes! {
    [] RangeFull: |_| None;
    [] i32: |axis| Some(vec![axis.saturated()]);
    [] i64: |axis| Some(vec![*axis]);
    [] usize: |axis| Some(vec![axis.saturated()]);
    [I: HostInteger] &[I]: |axes| Some(axes.iter().map(I::saturated).collect());
    [I: HostInteger, const N: usize] [I; N]: |axes| axes.as_slice().listed();
    [I: HostInteger] Vec<I>: |axes| axes.as_slice().listed();
}
