//! Tells tensors from host values by their types, with no move.
//!
//! Method lookup tries a receiver as it is before it adds or removes a `&`. So an impl for tensors
//! that matches the receiver exactly wins over one for all types that needs such a step.

use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use crate::index::{Bound, HostInteger, Span};
use crate::trace::flow::{OverHost, OverTensor, Witness};
use crate::values::Countable;
use crate::{Element, Number, Operand, Tensor};

/// A tensor, behind any number of references.
#[diagnostic::on_unimplemented(
    message = "this operand was taken for a tensor because its type was not inferred yet, but it is `{Self}`",
    label = "the types of the operands must be known here",
    note = "write the type where the variable is declared, as in `|n: usize|`, or wrap host code in `host!(..)`"
)]
pub trait AsTensor {
    type Element;
    fn as_tensor(&self) -> &Tensor<Self::Element>;
}

impl<T> AsTensor for Tensor<T> {
    type Element = T;
    fn as_tensor(&self) -> &Self {
        self
    }
}

impl<A: AsTensor> AsTensor for &A {
    type Element = A::Element;
    fn as_tensor(&self) -> &Tensor<A::Element> {
        A::as_tensor(self)
    }
}

impl<A: AsTensor> AsTensor for &mut A {
    type Element = A::Element;
    fn as_tensor(&self) -> &Tensor<A::Element> {
        A::as_tensor(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "operands in a script are cloned, and `{Self}` is not `Clone`: dereference it with `*`, or wrap the expression in `host!(..)`"
)]
pub trait Duplicate {
    fn duplicate(&self) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Clone> Duplicate for T {
    fn duplicate(&self) -> Self {
        self.clone()
    }
}

pub struct Probe<'a, A: ?Sized>(pub &'a A);
pub struct IsTensor<'a, A>(pub(crate) &'a A);
pub struct IsHost<'a, A: ?Sized>(&'a A);

// rustc blames an unmet bound on a method's name, which has the user's span; the `&` does not.
impl<A> Probe<'_, A> {
    pub fn operand(self) -> A
    where
        A: Duplicate,
    {
        self.0.duplicate()
    }
}

pub trait TensorKind<'a, A> {
    fn __kind(self) -> IsTensor<'a, A>;
}

impl<'a, A: AsTensor + Clone> TensorKind<'a, A> for Probe<'a, A> {
    fn __kind(self) -> IsTensor<'a, A> {
        IsTensor(self.0)
    }
}

pub trait HostKind<'a, A: ?Sized> {
    fn __kind(&self) -> IsHost<'a, A>;
}

impl<'a, A: ?Sized> HostKind<'a, A> for Probe<'a, A> {
    fn __kind(&self) -> IsHost<'a, A> {
        IsHost(self.0)
    }
}

impl<A: Clone> IsTensor<'_, A> {
    pub fn integer(self, literal: i128) -> i128 {
        literal
    }

    pub fn float(self, literal: f64) -> f64 {
        literal
    }

    /// The error would prove a host value. rustc knows that there is none, and ignores its moves.
    pub fn share(self) -> Result<A, Witness<Infallible>> {
        Ok(self.0.clone())
    }
}

impl<A: ?Sized> IsHost<'_, A> {
    pub fn integer<L>(self, literal: L) -> L {
        literal
    }

    pub fn float<L>(self, literal: L) -> L {
        literal
    }

    pub fn share<Moved>(self) -> Result<Moved, Witness<()>> {
        Err(Witness(()))
    }
}

pub struct Pair<'a, A: ?Sized, B: ?Sized>(pub &'a A, pub &'a B);
pub struct Left<'a, T, B>(&'a Tensor<T>, &'a B);
pub struct Right<'a, A, T>(&'a A, &'a Tensor<T>);
pub struct Neither<'a, A: ?Sized, B: ?Sized>(&'a A, &'a B);

pub trait TensorOnLeft<'a, T, B> {
    fn __operands(&self) -> Left<'a, T, B>;
}

impl<'a, A: AsTensor, B> TensorOnLeft<'a, A::Element, B> for &Pair<'a, A, B> {
    fn __operands(&self) -> Left<'a, A::Element, B> {
        Left(self.0.as_tensor(), self.1)
    }
}

pub trait TensorOnRight<'a, A, T> {
    fn __operands(&self) -> Right<'a, A, T>;
}

impl<'a, A, B: AsTensor> TensorOnRight<'a, A, B::Element> for &&Pair<'a, A, B> {
    fn __operands(&self) -> Right<'a, A, B::Element> {
        Right(self.0, self.1.as_tensor())
    }
}

pub trait HostOperands<'a, A: ?Sized, B: ?Sized> {
    fn __operands(&self) -> Neither<'a, A, B>;
}

impl<'a, A: ?Sized, B: ?Sized> HostOperands<'a, A, B> for Pair<'a, A, B> {
    fn __operands(&self) -> Neither<'a, A, B> {
        Neither(self.0, self.1)
    }
}

// The bounds are on the methods, so that a mismatch is reported instead of falling back to the host.
macro_rules! comparisons {
    ($($name:ident, $mirrored:ident: $bound:ident, $host:ident $op:tt;)*) => {
        impl<T, B> Left<'_, T, B> {$(
            #[track_caller]
            pub fn $name(self) -> Tensor<bool> where T: $bound, B: Operand<T> {
                self.0.$name(self.1)
            }
        )*}

        impl<A, T> Right<'_, A, T> {$(
            #[track_caller]
            pub fn $name(self) -> Tensor<bool> where T: $bound, A: Operand<T> {
                self.1.$mirrored(self.0)
            }
        )*}

        impl<A: ?Sized, B: ?Sized> Neither<'_, A, B> {$(
            #[track_caller]
            pub fn $name(self) -> bool where A: $host<B> {
                *self.0 $op *self.1
            }
        )*}
    };
}

comparisons! {
    equal, equal: Element, PartialEq ==;
    not_equal, not_equal: Element, PartialEq !=;
    less, greater: Number, PartialOrd <;
    less_or_equal, greater_or_equal: Number, PartialOrd <=;
    greater, less: Number, PartialOrd >;
    greater_or_equal, less_or_equal: Number, PartialOrd >=;
}

macro_rules! tensor_ranges {
    ($($side:ty, $start:ty, $end:ty;)*) => {$(
        impl<T, H> $side {
            pub fn range(self) -> Span<T> where $start: Bound, $end: Bound {
                Span { start: self.0.to_scalar(), end: self.1.to_scalar(), inclusive: false, element: PhantomData }
            }

            pub fn inclusive_range(self) -> Span<T> where $start: Bound, $end: Bound {
                Span { inclusive: true, ..self.range() }
            }
        }
    )*};
}

tensor_ranges! {
    Left<'_, T, H>, Tensor<T>, H;
    Right<'_, H, T>, H, Tensor<T>;
}

impl<A: Clone> Neither<'_, A, A> {
    pub fn range(self) -> Range<A> {
        self.0.clone()..self.1.clone()
    }

    pub fn inclusive_range(self) -> RangeInclusive<A> {
        self.0.clone()..=self.1.clone()
    }
}

/// The ends of a range that an adapter such as `rev` is called on. One whose type is not inferred
/// yet is taken for a host integer.
pub trait HostEnds<'a, I> {
    fn __ends(self) -> Neither<'a, I, I>;
}

impl<'a, I: HostInteger> HostEnds<'a, I> for Pair<'a, I, I> {
    fn __ends(self) -> Neither<'a, I, I> {
        Neither(self.0, self.1)
    }
}

pub trait OtherEnds<'a, A, B> {
    fn __ends(&self) -> Pair<'a, A, B>;
}

impl<'a, A, B> OtherEnds<'a, A, B> for Pair<'a, A, B> {
    fn __ends(&self) -> Self {
        Pair(self.0, self.1)
    }
}

impl<A> Neither<'_, A, A> {
    pub fn __operands(&self) -> Self {
        Self(self.0, self.1)
    }
}

pub trait HostCondition<'a> {
    fn __condition(self) -> &'a bool;
}

impl<'a> HostCondition<'a> for Probe<'a, bool> {
    fn __condition(self) -> &'a bool {
        self.0
    }
}

pub trait OtherCondition<'a, C: ?Sized> {
    fn __condition(&self) -> &'a C;
}

impl<'a, C: ?Sized> OtherCondition<'a, C> for Probe<'a, C> {
    fn __condition(&self) -> &'a C {
        self.0
    }
}

pub trait TensorIteration: Sized {
    fn __iteration(self) -> OverTensor {
        OverTensor
    }
}

impl<C: Countable> TensorIteration for Probe<'_, C> {}

pub trait HostIteration {
    fn __iteration(&self) -> OverHost {
        OverHost
    }
}

impl<I> HostIteration for Probe<'_, I> {}
