//! `v[i].push(x)`: a method that may change an element of a host container.
//!
//! The macro writes such a call twice: with Rust's own indexing, and as it does for a tensor. The
//! containers' types choose one, and the other only has to type-check.

use std::ops::{Index, IndexMut};

use super::cells::Interior;
use super::{Probe, Selection};
use crate::trace::flow::{Never, Witness};
use crate::{Sequence, Tensor};

/// Rust's own indexing will do.
#[derive(Clone, Copy, Default)]
pub struct Native;

/// It will not: the container is a tensor, or the element is a cell that the tracer must hear of.
#[derive(Clone, Copy, Default)]
pub struct Rewritten;

impl<T> Selection<Box<Tensor<T>>, ()> {
    pub fn indexing(self) -> Rewritten {
        Rewritten
    }
}

impl<H: ?Sized> Selection<&H, ()> {
    pub fn indexing(self) -> Native {
        Native
    }
}

pub trait CellElement: Sized {
    fn __indexing(self) -> Rewritten {
        Rewritten
    }
}

impl<C: Interior + ?Sized> CellElement for Probe<'_, C> {}

pub trait PlainElement {
    fn __indexing(&self) -> Native {
        Native
    }
}

impl<X: ?Sized> PlainElement for Probe<'_, X> {}

impl Native {
    pub fn index<I>(self, index: I) -> I {
        index
    }

    pub fn and<Other>(self, other: Other) -> Other {
        other
    }

    pub fn choose(self) -> Result<Witness<()>, Witness<Never>> {
        Ok(Witness(()))
    }
}

impl Rewritten {
    pub fn index<I>(self, _: I) -> Unreached {
        unreachable!("only native indexing evaluates this")
    }

    pub fn and<Other>(self, _: Other) -> Self {
        self
    }

    pub fn choose(self) -> Result<Witness<Never>, Witness<()>> {
        Err(Witness(()))
    }
}

/// Lets Rust's own indexing type-check on a tensor. There is no such value.
pub enum Unreached {}

macro_rules! containers {
    ($($Container:ident),*) => {$(
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<T> Index<Unreached> for $Container<T> {
            type Output = Tensor<T>;

            fn index(&self, index: Unreached) -> &Tensor<T> {
                match index {}
            }
        }

        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<T> IndexMut<Unreached> for $Container<T> {
            fn index_mut(&mut self, index: Unreached) -> &mut Tensor<T> {
                match index {}
            }
        }
    )*};
}

containers!(Tensor, Sequence);
