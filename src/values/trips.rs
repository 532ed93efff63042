//! What a `for` loop with a tensor for its length goes over.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeInclusive};
use std::sync::Arc;

use onnxdsl_core::{DataType, bail, ensure, error};

use crate::index::{HostInteger, Scalar, Span};
use crate::tensor::lower::{Term, cast, gather, require_at_least, sizes};
use crate::trace::{self, Handle, apply, at_caller};
use crate::{Element, Integer, Operand, Result, Sequence, Tensor};

/// An iterator whose length may be known only when the model runs.
///
/// [`Tensor::rows`] and [`Sequence::iter`] return one, and a script's range with a tensor at one
/// end has the same adapters. The name comes from ONNX, which calls one pass through a loop a trip.
///
/// In a script, a `for` over this iterator is exported as one Loop node. That also holds after the
/// adapters on this page, such as [`rev`](Self::rev) and [`zip`](Self::zip). The other methods of
/// [`Iterator`] run as plain Rust, so they fail the export unless the number of items is fixed.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script]
/// fn weighted(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
///     let mut total = Tensor::scalar(0);
///     for (i, item) in x.rows().rev().enumerate().skip(1) {
///         total += i * item;
///     }
///     for (a, i) in x.rows().zip((0..x.dim(0)).step_by(2)).take(2) {
///         total += a * x[i];
///     }
///     total
/// }
///
/// assert_eq!(weighted::verify(&tensor![1, 2, 3]).item(), (2 + 2 * 1) + (1 + 2 * 3));
/// ```
#[doc(alias = "Loop")]
#[must_use = "nothing happens until a loop goes over these"]
pub struct Trips<I> {
    /// A scalar. A negative one means none.
    count: Handle,
    /// Makes the item of a trip from its number, in the same way eagerly and in a trace.
    item: Arc<MakeItem<I>>,
    /// How many have been taken on the host.
    taken: i64,
    /// In an eager call, the sizes of each tensor in an item. A `0` or `1` leads into each pair.
    item_sizes: Vec<(String, Handle)>,
}

type MakeItem<I> = dyn Fn(&Handle) -> Result<I> + Send + Sync;

impl<T: Element> Trips<Tensor<T>> {
    /// `source` has a row for each item, or is a scalar as they are.
    fn of(
        count: Handle,
        source: Handle,
        item: fn(&Handle, &Handle, DataType) -> Result<Handle>,
    ) -> Self {
        let dims = source.constant().filter(|_| !trace::is_active()).map(|array| array.dims());
        let sizes = dims.map(|dims| Vec::from_iter(dims.iter().skip(1).map(|&size| size as i64)));
        let item_sizes = Vec::from_iter(sizes.map(|sizes| (String::new(), sizes.into())));
        let item = Arc::new(move |trip: &Handle| item(&source, trip, T::TYPE).map(Tensor::wrap));
        Self { count, item, taken: 0, item_sizes }
    }
}

impl<I: 'static> Trips<I> {
    /// Reverses the order of the items.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items: Tensor<i32> = tensor![1, 2, 3].rows().rev().collect();
    /// assert_eq!(items, tensor![3, 2, 1]);
    /// ```
    #[doc(alias = "reversed")]
    #[track_caller]
    pub fn rev(self) -> Self {
        let count = self.remaining();
        let last = &count - 1;
        self.renumbered(count, move |trip| &last - trip)
    }

    /// Keeps the first item and every `step`-th item after it.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items: Tensor<i32> = tensor![1, 2, 3].rows().step_by(2).collect();
    /// assert_eq!(items, tensor![1, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `step` is not a positive scalar.
    #[track_caller]
    pub fn step_by(self, step: impl Operand<i64>) -> Self {
        let step = amount(step, 1, "the step of `step_by` must be positive");
        let count = (self.remaining() - 1) + &step;
        self.renumbered(count / &step, move |trip| trip * &step)
    }

    /// Leaves out the first `count` items.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items: Tensor<i32> = tensor![1, 2, 3].rows().skip(1).collect();
    /// assert_eq!(items, tensor![2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `count` is negative or is not a scalar.
    #[track_caller]
    pub fn skip(self, count: impl Operand<i64>) -> Self {
        let skipped = amount(count, 0, "`skip` cannot take a negative count");
        let count = self.remaining() - &skipped;
        self.renumbered(count, move |trip| trip + &skipped)
    }

    /// Keeps the first `count` items, or all items if there are fewer.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items: Tensor<i32> = tensor![1, 2, 3].rows().take(2).collect();
    /// assert_eq!(items, tensor![1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `count` is negative or is not a scalar.
    #[track_caller]
    pub fn take(self, count: impl Operand<i64>) -> Self {
        let most = amount(count, 0, "`take` cannot take a negative count");
        let count = self.remaining().min(most);
        self.renumbered(count, |trip| trip)
    }

    /// Turns each item into a pair `(position, item)`. The position is a scalar tensor that counts
    /// from 0.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let (position, row) = tensor![[1, 2], [3, 4]].rows().enumerate().last().unwrap();
    /// assert_eq!((position.item(), row), (1, tensor![3, 4]));
    /// ```
    #[track_caller]
    pub fn enumerate(self) -> Trips<(Tensor<i64>, I)> {
        let count = at_caller(|| self.remaining().finish());
        Trips::of(count.clone(), 0.into(), |_, trip, _| Ok(trip.clone())).paired(self, count.into())
    }

    /// Pairs each item with the corresponding item of `other`, until the shorter side ends.
    ///
    /// `other` is another `Trips`, a tensor, a sequence or a range. A tensor gives its rows.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let pairs = tensor![1, 2, 3].rows().zip(tensor![10, 20]);
    /// assert_eq!(pairs.map(|(a, b)| a + b).collect::<Tensor<i32>>(), tensor![11, 22]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if `other` is a scalar tensor, which has no rows.
    #[track_caller]
    pub fn zip<O: Zipped>(self, other: O) -> Trips<(I, O::Item)> {
        let other = at_caller(|| other.zipped());
        let (own, others) = (self.remaining(), other.remaining());
        self.paired(other, if own.value().is(&others.value()) { own } else { own.min(others) })
    }

    fn remaining(&self) -> Term {
        if self.taken == 0 { Term::from(&self.count) } else { Term::from(&self.count) - self.taken }
    }

    /// `old` gives the number that a trip had among those that remained.
    #[track_caller]
    fn renumbered(self, count: Term, old: impl Fn(Term) -> Term + Send + Sync + 'static) -> Self {
        let item_sizes = self.item_sizes.clone();
        let item = Arc::new(move |trip: &Handle| self.item(old(trip.into()).handle()?));
        Self { count: at_caller(|| count.finish()), item, taken: 0, item_sizes }
    }

    #[track_caller]
    fn paired<J: 'static>(self, other: Trips<J>, count: Term) -> Trips<(I, J)> {
        let sides = [('0', &self.item_sizes), ('1', &other.item_sizes)].into_iter();
        let item_sizes = sides
            .flat_map(|(side, all)| {
                all.iter().map(move |(at, it)| (format!("{side}{at}"), it.clone()))
            })
            .collect();
        let item = Arc::new(move |trip: &Handle| Ok((self.item(trip)?, other.item(trip)?)));
        Trips { count: at_caller(|| count.finish()), item, taken: 0, item_sizes }
    }

    /// The item of a trip, counted among those that remain.
    pub(crate) fn item(&self, trip: &Handle) -> Result<I> {
        match self.taken {
            0 => (self.item)(trip),
            taken => (self.item)(&apply!(Add(trip, taken))?),
        }
    }

    pub(crate) fn trip_count(&self) -> Result<Handle> {
        self.remaining().finish()
    }

    pub(crate) fn item_sizes(&self, path: &str) -> Option<&Handle> {
        self.item_sizes.iter().find(|(at, _)| at == path).map(|(_, sizes)| sizes)
    }
}

/// A scalar that must be `least` or more.
#[track_caller]
fn amount(given: impl Operand<i64>, least: i64, message: &str) -> Term {
    at_caller(|| {
        let amount = scalar(given.into_handle()?, "an adapter takes a scalar, but this")?.into();
        require_at_least(message, &amount, least).map(|()| amount)
    })
}

fn scalar(value: Handle, rule: &str) -> Result<Handle> {
    match value.rank() {
        Some(0) => Ok(value),
        Some(_) => bail!("{rule} has the shape {}", value.shape()),
        None => apply!(Reshape(value, Vec::new())),
    }
}

impl<I> Iterator for Trips<I> {
    type Item = I;

    #[track_caller]
    fn next(&mut self) -> Option<I> {
        at_caller(|| {
            let count = self.count.constant().ok_or_else(|| {
                error!(
                    "the number of these items is known only when the model runs; go over them with \
                     `for` in a script, with no adapter but `rev`, `step_by`, `skip`, `take`, \
                     `enumerate` and `zip`"
                )
            })?;
            if self.taken >= count.item()? {
                return Ok(None);
            }
            self.taken += 1;
            (self.item)(&(self.taken - 1).into()).map(Some)
        })
    }
}

impl<I> Clone for Trips<I> {
    fn clone(&self) -> Self {
        let (count, item_sizes) = (self.count.clone(), self.item_sizes.clone());
        Self { count, item: self.item.clone(), taken: self.taken, item_sizes }
    }
}

impl<I> fmt::Debug for Trips<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = fmt::from_fn(|f| crate::tensor::display::display(&self.count, f));
        f.debug_struct("Trips").field("count", &count).finish_non_exhaustive()
    }
}

/// Something whose length is a tensor.
pub trait Countable {
    type Item: 'static;
    fn trips(&self) -> Result<Trips<Self::Item>>;
}

impl<T: Element> Countable for Tensor<T> {
    type Item = Self;

    fn trips(&self) -> Result<Trips<Self>> {
        let rows = self.handle();
        ensure!(rows.rank() != Some(0), "a scalar has no rows; write `for i in 0..n` to count");
        Ok(Trips::of(sizes::size(rows, 0)?, rows.clone(), |rows, trip, _| {
            gather(rows.clone(), trip.clone(), 0)
        }))
    }
}

impl<T: Element> Countable for Sequence<T> {
    type Item = Tensor<T>;

    fn trips(&self) -> Result<Trips<Tensor<T>>> {
        let items = self.handle();
        Ok(Trips::of(apply!(SequenceLength(items))?, items.clone(), |items, trip, _| {
            apply!(SequenceAt(items, trip))
        }))
    }
}

impl<T: Integer> Countable for Span<T> {
    type Item = Tensor<T>;

    fn trips(&self) -> Result<Trips<Tensor<T>>> {
        let end = |end: &Scalar| scalar(end.to_handle()?, "a range's ends are scalars, but one");
        let (start, mut count) = (end(&self.start)?, end(&self.end)?);
        if self.inclusive {
            count = apply!(Add(count, 1))?;
        }
        Ok(match self.start {
            Scalar::Known(0) => Trips::of(count, start, |_, trip, dtype| cast(trip.clone(), dtype)),
            _ => Trips::of(apply!(Sub(count, &start))?, start, |start, trip, dtype| {
                cast(apply!(Add(trip, start))?, dtype)
            }),
        })
    }
}

impl<I: 'static> Countable for Trips<I> {
    type Item = I;

    fn trips(&self) -> Result<Self> {
        Ok(self.clone())
    }
}

impl<C: Countable> Countable for &C {
    type Item = C::Item;

    fn trips(&self) -> Result<Trips<C::Item>> {
        C::trips(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be zipped with items that a graph counts",
    note = "zip with `rows()`, a tensor, a sequence or a range; to unroll the loop, put the host iterator first"
)]
pub trait Zipped {
    type Item: 'static;
    fn zipped(self) -> Result<Trips<Self::Item>>;
}

#[diagnostic::do_not_recommend]
impl<C: Countable> Zipped for C {
    type Item = C::Item;

    fn zipped(self) -> Result<Trips<C::Item>> {
        self.trips()
    }
}

macro_rules! host_ranges {
    ($($Range:ident: |$range:ident| $start:expr, $end:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<H: HostInteger> Zipped for $Range<H> {
            type Item = Tensor<i64>;

            fn zipped(self) -> Result<Trips<Tensor<i64>>> {
                let $range = self;
                let (start, end) = (Scalar::Known($start), Scalar::Known($end));
                Span { start, end, inclusive: false, element: PhantomData }.trips()
            }
        }
    )*};
}

host_ranges! {
    Range: |range| range.start.saturated(), range.end.saturated();
    RangeInclusive: |range| range.start().saturated(), range.end().saturated().saturating_add(1);
    RangeFrom: |range| range.start.saturated(), range.start.saturated().saturating_add(i64::MAX);
}

macro_rules! adapters {
    ($($name:ident$(<$O:ident: $bound:ident>)?($($argument:ident: $ty:ty)?) -> $item:ty;)*) => {
        impl<T: Integer> Span<T> {$(
            #[track_caller]
            pub fn $name$(<$O: $bound>)?(self $(, $argument: $ty)?) -> Trips<$item> {
                at_caller(|| self.trips()).$name($($argument)?)
            }
        )*}
    };
}

adapters! {
    rev() -> Tensor<T>;
    step_by(step: impl Operand<i64>) -> Tensor<T>;
    skip(count: impl Operand<i64>) -> Tensor<T>;
    take(count: impl Operand<i64>) -> Tensor<T>;
    enumerate() -> (Tensor<i64>, Tensor<T>);
    zip<O: Zipped>(other: O) -> (Tensor<T>, O::Item);
}

impl<T: Element> Tensor<T> {
    /// Returns an iterator over the parts of the tensor along its first axis.
    ///
    /// In a script, a `for` over the rows is exported as a Loop node, so the number of rows need
    /// not be fixed. [`Trips`] has the details.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let rows: Vec<_> = tensor![[1, 2], [3, 4]].rows().collect();
    /// assert_eq!(rows, [tensor![1, 2], tensor![3, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor is a scalar.
    #[track_caller]
    pub fn rows(&self) -> Trips<Self> {
        at_caller(|| self.trips())
    }
}

impl<T: Element> Sequence<T> {
    /// Returns an iterator over the items of the sequence.
    ///
    /// In a script, a `for` over the items is exported as a Loop node. [`Trips`] has the details.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items = Sequence::of([tensor![1], tensor![2, 3]]);
    /// assert_eq!(items.iter().rev().next(), Some(tensor![2, 3]));
    /// ```
    #[track_caller]
    pub fn iter(&self) -> Trips<Tensor<T>> {
        at_caller(|| self.trips())
    }
}
