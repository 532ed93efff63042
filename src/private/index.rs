//! `ix![..]`, and `[..]` on host values.

use std::ops;

use crate::Index;
use crate::index::{Bound, IndexItem, IntoItem, Scalar, Slice};
use crate::trace::at_caller;

pub fn index<const N: usize>(items: [IndexItem; N]) -> Index {
    Index { items: items.into_iter().collect() }
}

#[track_caller]
pub fn index_item(item: &(impl IntoItem + ?Sized)) -> IndexItem {
    at_caller(|| item.to_item())
}

pub fn slice_bound(bound: &impl Bound) -> Option<Scalar> {
    Some(bound.to_scalar())
}

pub fn slice(start: Option<Scalar>, stop: Option<Scalar>, step: Option<Scalar>) -> IndexItem {
    IndexItem::Slice(Slice { start, stop, step })
}

/// Tensors have methods of the same names.
pub trait HostIndex<I>: ops::Index<I> {
    #[track_caller]
    fn __index(&self, index: I) -> &Self::Output {
        &self[index]
    }
}

impl<C: ops::Index<I> + ?Sized, I> HostIndex<I> for C {}

pub trait HostIndexMut<I>: ops::IndexMut<I> {
    #[track_caller]
    fn __assign(&mut self, index: I, value: Self::Output)
    where
        Self::Output: Sized,
    {
        self[index] = value;
    }

    #[track_caller]
    fn __update(&mut self, index: I, update: impl FnOnce(&mut Self::Output)) {
        update(&mut self[index]);
    }

    #[track_caller]
    fn __update_in_order<O>(&mut self, index: I, update: impl FnOnce(&mut Self::Output) -> O) -> O {
        update(&mut self[index])
    }
}

impl<C: ops::IndexMut<I> + ?Sized, I> HostIndexMut<I> for C {}
