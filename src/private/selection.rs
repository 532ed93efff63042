//! `a[0].set_at(..)`: a method that changes a selection, which is a copy and must be written back.
//!
//! Indexing a host value gives a reference instead. The write then stands after a call that cannot
//! return, so it only has to type-check.

use std::ops::{Index, IndexMut};

use super::Probe;
use crate::Tensor;
use crate::flow::{Never, Witness};
use crate::tracked::Serial;

/// The proof that an index gave a copy, and that the copy has changed.
#[derive(Clone, Copy)]
pub struct Selected;

impl Selected {
    #[allow(clippy::boxed_local, reason = "indexing gives a box")]
    pub fn put<T>(self, place: &mut Tensor<T>, selection: Box<Tensor<T>>) {
        *place = *selection;
    }
}

impl Never {
    pub fn put<P: ?Sized, S>(self, _: &mut P, _: S) {}
}

/// A selection as it was before the call.
pub struct Before(Serial);
pub struct Borrowed;

impl Before {
    pub fn changed<T>(self, now: &Tensor<T>) -> Option<Witness<Selected>> {
        (now.tracked().serial() != self.0).then_some(Witness(Selected))
    }
}

impl Borrowed {
    pub fn changed<S: ?Sized>(self, _: &S) -> Option<Witness<Never>> {
        None
    }
}

pub trait TensorSelection {
    fn __before(self) -> Before;
}

impl<T> TensorSelection for Probe<'_, Box<Tensor<T>>> {
    fn __before(self) -> Before {
        Before(self.0.tracked().serial())
    }
}

pub trait HostElement {
    fn __before(&self) -> Borrowed {
        Borrowed
    }
}

impl<S> HostElement for Probe<'_, S> {}

/// A proof that lets a write through the host container `C`.
pub trait Reaches<C: Index<I> + ?Sized, I> {
    #[track_caller]
    fn element(self, container: &mut C, index: I) -> &mut C::Output;
}

impl<C: IndexMut<I> + ?Sized, I> Reaches<C, I> for Selected {
    fn element(self, container: &mut C, index: I) -> &mut C::Output {
        &mut container[index]
    }
}

impl<C: Index<I> + ?Sized, I> Reaches<C, I> for Never {
    fn element(self, _: &mut C, _: I) -> &mut C::Output {
        match self {}
    }
}

/// Tensors and sequences have a method of the same name.
pub trait HostWriteBack<I>: Index<I> {
    #[track_caller]
    fn __write_back(
        &mut self,
        proof: impl Reaches<Self, I>,
        index: I,
        change: impl FnOnce(&mut Self::Output),
    ) {
        change(proof.element(self, index));
    }
}

impl<C: Index<I> + ?Sized, I> HostWriteBack<I> for C {}
