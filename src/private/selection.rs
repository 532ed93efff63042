//! `a[0].set_at(..)`: a method that changes a selection, which is a copy and must be written back.
//!
//! The macro writes such a call twice: as it stands, and on a [`Selection`] that is then written
//! back. Each stands after a call that returns only if the method is of its kind, so the other one
//! only has to type-check.
//!
//! Type inference finds the kind. A selection carries an integer of an open type, which a mutable
//! borrow of a tensor fixes as `u8`. If nothing does, it falls back to `i32`.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::Tensor;
use crate::trace::flow::{Never, Witness};

/// What an index gave: a box for a tensor, and a reference for a host value.
pub struct Selection<S, Use>(pub S, pub Use);

impl<S: Deref, Use> Deref for Selection<S, Use> {
    type Target = S::Target;

    fn deref(&self) -> &S::Target {
        &self.0
    }
}

impl<T> DerefMut for Selection<Box<Tensor<T>>, u8> {
    fn deref_mut(&mut self) -> &mut Tensor<T> {
        &mut self.0
    }
}

impl<T, Use> Selection<Box<Tensor<T>>, Use> {
    pub fn put<P>(self, _: P, place: &mut Tensor<T>) {
        *place = *self.0;
    }
}

impl<H: ?Sized, Use> Selection<&H, Use> {
    pub fn put(self, _: Never, _: &mut H) {}
}

/// The proof that the method changes a tensor.
#[derive(Clone, Copy)]
pub struct Changes;

pub trait SelectionUse {
    type Changing;
    type Other;
    fn kind(self) -> Result<Witness<Self::Changing>, Witness<Self::Other>>;
}

impl SelectionUse for u8 {
    type Changing = Changes;
    type Other = Never;

    fn kind(self) -> Result<Witness<Changes>, Witness<Never>> {
        Ok(Witness(Changes))
    }
}

impl SelectionUse for i32 {
    type Changing = Never;
    type Other = ();

    fn kind(self) -> Result<Witness<Never>, Witness<()>> {
        Err(Witness(()))
    }
}

#[diagnostic::on_unimplemented(
    message = "this method changes a selection, which is a copy that cannot be written back here",
    label = "this change would be lost",
    note = "change it in a variable, and assign that: `let mut row = a[i]; row.method(); a[i] = row;`"
)]
pub trait ChangesNothing {}

#[diagnostic::do_not_recommend]
impl ChangesNothing for Never {}

pub fn leave_unwritten(_: impl ChangesNothing) {}

/// A proof that lets an index of the type `I` serve both the read and the write.
pub trait Repeats<I> {
    fn repeat(self, index: &I) -> I;
}

impl<I: Clone> Repeats<I> for Changes {
    fn repeat(self, index: &I) -> I {
        index.clone()
    }
}

impl<I> Repeats<I> for Never {
    fn repeat(self, _: &I) -> I {
        match self {}
    }
}

/// A proof that lets a write through the host container `C`.
pub trait Reaches<C: Index<I> + ?Sized, I> {
    #[track_caller]
    fn element(self, container: &mut C, index: I) -> &mut C::Output;
}

impl<C: IndexMut<I> + ?Sized, I> Reaches<C, I> for Changes {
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
