//! Axes as arguments.

use std::ops::RangeFull;

use crate::index::HostInteger;

/// The axes that a method works on. Negative ones count from the end.
///
/// | Form | Means |
/// |---|---|
/// | `..` | all of them, which is NumPy's default |
/// | `-1` | one |
/// | `[0, 2]`, a slice or a `Vec` | several, or none |
/// | `KeepDims(-1)` | those, which a reduction then keeps with size 1 |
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

/// [`Axes`] that a reduction leaves in place with size 1, as NumPy's `keepdims=True`.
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
