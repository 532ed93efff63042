//! The order in which `a[f()] += g()` calls its two functions.
//!
//! Rust calls `g` first if both sides are primitive, and `f` first if the operator is overloaded.
//! The macro writes both orders, and the types choose.

use super::Pair;
use crate::{Element, IntoIndex, Tensor};

#[derive(Clone, Copy)]
pub struct Order<const INDEX_FIRST: bool>;

impl<const INDEX_FIRST: bool> Order<INDEX_FIRST> {
    pub fn is_index_first(self) -> bool {
        INDEX_FIRST
    }

    /// Lets rustc infer the order from an update that comes later in the source.
    pub fn is_that_of(self, _: Self) {}
}

pub trait Primitive {}

macro_rules! primitives {
    ($($host:ty),+) => {$(impl Primitive for $host {})+};
}

primitives!(bool, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

pub trait BuiltIn: Sized {
    fn __order(self) -> Order<false> {
        Order
    }
}

impl<A: Primitive, B: Primitive> BuiltIn for Pair<'_, A, B> {}

pub trait Overloaded {
    fn __order(&self) -> Order<true> {
        Order
    }
}

impl<A: ?Sized, B: ?Sized> Overloaded for Pair<'_, A, B> {}

impl<T: Element> Tensor<T> {
    #[doc(hidden)]
    #[track_caller]
    pub fn __update_in_order<O>(
        &mut self,
        index: impl IntoIndex,
        update: impl FnOnce(&mut Self) -> O,
    ) -> Order<false> {
        self.__update(index, |selection| drop(update(selection)));
        Order
    }
}
