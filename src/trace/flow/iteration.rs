//! What `for` goes over.

use super::kind::{Host, Traced};
use super::looping::Looping;
use crate::Trips;
use crate::trace::{Handle, at_caller};
use crate::values::Countable;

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

/// The trips of a loop that an export traces.
pub struct Counted<I>(pub(super) Trips<I>);

impl<I: 'static> Items for Counted<I> {
    type Item = I;

    fn next_item(&mut self, counter: Option<&Handle>) -> Option<I> {
        match counter {
            Some(counter) => Some(at_caller(|| self.0.item(counter))),
            None => self.0.next(),
        }
    }
}

pub struct OverTensor;
pub struct OverHost;

impl OverTensor {
    #[track_caller]
    pub fn start<C: Countable>(self, id: u32, iterable: C) -> Looping<Traced, Counted<C::Item>> {
        let trips = at_caller(|| iterable.trips());
        let count = at_caller(|| trips.trip_count());
        Looping::over(Counted(trips), id, Some(count))
    }
}

impl OverHost {
    pub fn start<I: IntoIterator>(self, id: u32, iterable: I) -> Looping<Host, I::IntoIter> {
        Looping::over(iterable.into_iter(), id, None)
    }
}
