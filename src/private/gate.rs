//! `&&` and `||`: lazy on host values, elementwise if either side is a tensor.

use std::marker::PhantomData;

use crate::Tensor;

/// One side of `&&` or `||`.
#[diagnostic::on_unimplemented(
    message = "`&&` and `||` take `bool` or `Tensor<bool>`, not `{Self}`",
    label = "compare it first, as in `x != 0`"
)]
pub trait Truth {
    type Owned;
    fn owned(&self) -> Self::Owned;
}

impl Truth for bool {
    type Owned = Self;
    fn owned(&self) -> Self {
        *self
    }
}

impl Truth for Tensor<bool> {
    type Owned = Self;
    fn owned(&self) -> Self {
        self.clone()
    }
}

impl<T: Truth> Truth for &T {
    type Owned = T::Owned;
    fn owned(&self) -> T::Owned {
        T::owned(self)
    }
}

pub trait Combine<R> {
    type Output;

    /// The result, if this side alone decides it and the other is a host value too.
    fn decided(&self, _decisive: bool) -> Option<Self::Output> {
        None
    }

    #[track_caller]
    fn combine(self, right: R, decisive: bool) -> Self::Output;
}

impl Combine<bool> for bool {
    type Output = Self;

    fn decided(&self, decisive: bool) -> Option<Self> {
        (*self == decisive).then_some(decisive)
    }

    fn combine(self, right: bool, _: bool) -> Self {
        right
    }
}

macro_rules! elementwise {
    ($($left:ty, $right:ty;)*) => {$(
        impl Combine<$right> for $left {
            type Output = Tensor<bool>;

            fn combine(self, right: $right, decisive: bool) -> Tensor<bool> {
                if decisive { self | right } else { self & right }
            }
        }
    )*};
}

elementwise! {
    bool, Tensor<bool>;
    Tensor<bool>, bool;
    Tensor<bool>, Tensor<bool>;
}

/// Holds the left side. It knows the right side's type before that side is evaluated.
pub struct Gate<L, R> {
    left: L,
    /// The value that decides the result alone: `false` for `&&`, `true` for `||`.
    decisive: bool,
    right: PhantomData<R>,
}

impl<L: Combine<R>, R> Gate<L, R> {
    pub fn and(left: &impl Truth<Owned = L>) -> Self {
        Self { left: left.owned(), decisive: false, right: PhantomData }
    }

    pub fn or(left: &impl Truth<Owned = L>) -> Self {
        Self { decisive: true, ..Self::and(left) }
    }

    pub fn needs_right(&self) -> bool {
        self.left.decided(self.decisive).is_none()
    }

    pub fn short_circuit(self) -> L::Output {
        self.left.decided(self.decisive).expect("the right side is not needed")
    }

    #[track_caller]
    pub fn finish(self, right: &impl Truth<Owned = R>) -> L::Output {
        self.left.combine(right.owned(), self.decisive)
    }
}
