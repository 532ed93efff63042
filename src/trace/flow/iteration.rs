//! What `for` goes over.

use std::ops::Range;

use onnxdsl_core::{bail, ensure};

use super::kind::{Host, Traced};
use super::looping::Looping;
use crate::index::{Scalar, Span};
use crate::tensor::lower::{cast, gather, sizes};
use crate::trace::{Handle, apply, at_caller};
use crate::{Element, Integer, Result, Sequence, Tensor, trace};

pub trait Items {
    type Item;
    /// `counter` is the trip's number in a traced body.
    #[track_caller]
    fn next_item(&mut self, counter: Option<&Handle>) -> Option<Self::Item>;
}

impl<I: Iterator> Items for I {
    type Item = I::Item;

    fn next_item(&mut self, _: Option<&Handle>) -> Option<I::Item> {
        self.next()
    }
}

/// Tensors that are made from a trip's number, in the same way eagerly and in a trace.
pub struct Counted<T> {
    trips: Range<i64>,
    source: Handle,
    item: fn(&Handle, &Handle) -> Result<Tensor<T>>,
}

impl<T> Counted<T> {
    /// In an eager call, the sizes of each item. A range's start is a scalar, as its items are.
    pub(super) fn item_sizes(&self) -> Option<Handle> {
        let dims = self.source.constant().filter(|_| !trace::is_active())?.dims();
        Some(dims.iter().skip(1).map(|&size| size as i64).collect::<Vec<_>>().into())
    }
}

impl<T> Items for Counted<T> {
    type Item = Tensor<T>;

    fn next_item(&mut self, counter: Option<&Handle>) -> Option<Tensor<T>> {
        let counter = counter.cloned().or_else(|| self.trips.next().map(Handle::from))?;
        Some(at_caller(|| (self.item)(&self.source, &counter)))
    }
}

/// Something whose length is a tensor.
pub trait Countable {
    type Element;
    /// The number of trips, and the items.
    fn counted(&self) -> Result<(Handle, Counted<Self::Element>)>;
}

fn counted<T>(
    trips: Handle,
    source: Handle,
    item: fn(&Handle, &Handle) -> Result<Tensor<T>>,
) -> Result<(Handle, Counted<T>)> {
    let count = if trace::is_active() { 0 } else { trips.data()?.as_tensor()?.item()? };
    Ok((trips, Counted { trips: 0..count, source, item }))
}

impl<T: Element> Countable for Tensor<T> {
    type Element = T;

    fn counted(&self) -> Result<(Handle, Counted<T>)> {
        ensure!(
            self.handle().rank() != Some(0),
            "a scalar has no rows; write `for i in 0..n` to count"
        );
        counted(sizes::size(self.handle(), 0)?, self.handle().clone(), |rows, trip| {
            gather(rows.clone(), trip.clone(), 0).map(Tensor::wrap)
        })
    }
}

impl<T: Element> Countable for Sequence<T> {
    type Element = T;

    fn counted(&self) -> Result<(Handle, Counted<T>)> {
        let items = self.handle();
        counted(apply!(SequenceLength(items))?, items.clone(), |items, trip| {
            apply!(SequenceAt(items, trip)).map(Tensor::wrap)
        })
    }
}

impl<T: Integer> Countable for Span<T> {
    type Element = T;

    fn counted(&self) -> Result<(Handle, Counted<T>)> {
        let (start, mut trips) = (scalar(&self.start)?, scalar(&self.end)?);
        if self.inclusive {
            trips = apply!(Add(trips, 1))?;
        }
        if matches!(self.start, Scalar::Known(0)) {
            return counted(trips, start, |_, trip| cast(trip.clone(), T::TYPE).map(Tensor::wrap));
        }
        counted(apply!(Sub(trips, &start))?, start, |start, trip| {
            cast(apply!(Add(trip, start))?, T::TYPE).map(Tensor::wrap)
        })
    }
}

fn scalar(bound: &Scalar) -> Result<Handle> {
    let bound = bound.to_handle()?;
    match bound.rank() {
        Some(0) => Ok(bound),
        Some(_) => bail!("a range's ends are scalars, but one has the shape {}", bound.shape()),
        None => apply!(Reshape(bound, Vec::new())),
    }
}

impl<C: Countable> Countable for &C {
    type Element = C::Element;

    fn counted(&self) -> Result<(Handle, Counted<C::Element>)> {
        C::counted(self)
    }
}

pub struct OverTensor;
pub struct OverHost;

impl OverTensor {
    #[track_caller]
    pub fn start<C: Countable>(self, id: u32, iterable: C) -> Looping<Traced, Counted<C::Element>> {
        let (trips, items) = at_caller(|| iterable.counted());
        Looping::over(items, id, Some(trips))
    }
}

impl OverHost {
    pub fn start<I: IntoIterator>(self, id: u32, iterable: I) -> Looping<Host, I::IntoIter> {
        Looping::over(iterable.into_iter(), id, None)
    }
}
