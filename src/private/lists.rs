//! `x.reshape((rows, 2))`: a list that the library's own method only borrows the items of.
//!
//! The macro knows such methods by name, and the receiver's type says whether it is really one. It
//! tells that to a [`Lending`], whose open integer type becomes `u8` for the library and `i32` for
//! the host. The items then ask it, so that no item's own type need be inferred yet.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use crate::op::Custom;
use crate::trace::flow::{Never, Witness};
use crate::{GraphBuilder, Model, Sequence, Tensor};

#[derive(Clone, Copy)]
pub struct Lending<Kind>(pub Kind);

/// A type whose methods take lists, behind any pointers.
pub trait Library {}

impl<T> Library for Tensor<T> {}
impl<T> Library for Sequence<T> {}
impl Library for Model {}
impl Library for Custom {}
impl Library for GraphBuilder {}
impl<L: Library> Library for &L {}
impl<L: Library> Library for &mut L {}
impl<L: Library> Library for Box<L> {}
impl<L: Library> Library for Rc<L> {}
impl<L: Library> Library for Arc<L> {}

/// A method's receiver, or a function such as `Tensor::concat`, on its way to its call.
pub struct Callee<C>(Option<C>);

impl<C> Callee<C> {
    pub fn new(callee: C) -> Self {
        Self(Some(callee))
    }

    fn take(&mut self) -> C {
        self.0.take().expect("it is passed on once")
    }
}

pub trait LibraryReceiver<C> {
    fn __receiver(self, _: Lending<u8>) -> C;
}

impl<C: Library> LibraryReceiver<C> for Callee<C> {
    fn __receiver(mut self, _: Lending<u8>) -> C {
        self.take()
    }
}

/// `Signature` only keeps the impls apart.
pub trait LibraryFunction<C, Signature> {
    fn __function(self, _: Lending<u8>) -> C;
}

macro_rules! functions {
    ($(($($A:ident),+) -> $Made:ident,)*) => {$(
        impl<C, T, $($A),+> LibraryFunction<C, fn($($A),+) -> $Made<T>> for Callee<C>
        where
            C: FnOnce($($A),+) -> $Made<T>,
        {
            fn __function(mut self, _: Lending<u8>) -> C {
                self.take()
            }
        }
    )*};
}

functions! {
    (A) -> Sequence,
    (A) -> Tensor,
    (A, B) -> Tensor,
    (A, B, D) -> Tensor,
}

impl<C, T, A, const N: usize> LibraryFunction<C, fn(A) -> [Tensor<T>; N]> for Callee<C>
where
    C: FnOnce(A) -> [Tensor<T>; N],
{
    fn __function(mut self, _: Lending<u8>) -> C {
        self.take()
    }
}

pub trait HostCallee<C> {
    fn __receiver(&mut self, _: Lending<i32>) -> C;
    fn __function(&mut self, _: Lending<i32>) -> C;
}

impl<C> HostCallee<C> for Callee<C> {
    fn __receiver(&mut self, _: Lending<i32>) -> C {
        self.take()
    }

    fn __function(&mut self, _: Lending<i32>) -> C {
        self.take()
    }
}

pub struct Item<'a, Kind, X>(&'a X, PhantomData<Kind>);

impl<Kind> Lending<Kind> {
    pub fn item<X>(self, variable: &X) -> Item<'_, Kind, X> {
        Item(variable, PhantomData)
    }
}

pub trait LentItem<X> {
    /// The error would prove a move. rustc knows that there is none, and ignores it.
    fn __lend(self) -> Result<X, Witness<Never>>;
}

impl<X: Clone> LentItem<X> for Item<'_, u8, X> {
    fn __lend(self) -> Result<X, Witness<Never>> {
        Ok(self.0.clone())
    }
}

pub trait MovedItem {
    fn __lend<Moved>(&self) -> Result<Moved, Witness<()>> {
        Err(Witness(()))
    }
}

impl<Kind, X> MovedItem for Item<'_, Kind, X> {}

/// Guards code that is there only to be type-checked. The borrow checker skips it.
pub fn never() -> Option<Witness<Never>> {
    None
}
