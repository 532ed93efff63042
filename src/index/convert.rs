//! The Rust values that serve as an index, an item of one, or a bound.

use std::borrow::Cow;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use onnxdsl_core::{Array, DataType};

use super::{Index, IndexItem, Scalar, Slice};
use crate::tensor::lower::cast;
use crate::trace::{Handle, apply};
use crate::{Bits, Integer, Result, Tensor};

/// A value that can index a tensor, in [`Tensor::at`] or in a script's `x[index]`.
///
/// The index may be an integer, a range, a list of integers, a tensor of integers or booleans, or
/// an [`Index`] from [`ix!`](crate::ix). Negative positions count from the end.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![10, 20, 30];
/// assert_eq!(x.at(-1).item(), 30);
/// assert_eq!(x.at(1..), tensor![20, 30]);
/// assert_eq!(x.at([2, 0]), tensor![30, 10]);
/// assert_eq!(x.at(x.less(25)), tensor![10, 20]);
/// assert_eq!(x.at(ix![::-1]), tensor![30, 20, 10]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot index a tensor",
    note = "use an integer, a range, a tensor of integers or booleans, or `ix![..]`"
)]
pub trait IntoIndex {
    #[doc(hidden)]
    fn items(&self) -> Result<Cow<'_, [IndexItem]>>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot index a tensor",
    note = "use an integer, a list of integers, or a tensor of integers or booleans"
)]
pub trait IntoItem {
    fn to_item(&self) -> Result<IndexItem>;
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a bound or a step",
    note = "use an integer, or a scalar tensor of integers"
)]
pub trait Bound {
    fn to_scalar(&self) -> Scalar;
}

/// A range with a tensor at one end or both.
#[derive(Clone, Debug)]
pub struct Span<T> {
    pub(crate) start: Scalar,
    pub(crate) end: Scalar,
    pub(crate) inclusive: bool,
    pub(crate) element: std::marker::PhantomData<T>,
}

impl IntoIndex for Index {
    fn items(&self) -> Result<Cow<'_, [IndexItem]>> {
        Ok(Cow::Borrowed(&self.items))
    }
}

impl<I: IntoIndex + ?Sized> IntoIndex for &I {
    fn items(&self) -> Result<Cow<'_, [IndexItem]>> {
        I::items(self)
    }
}

impl<I: IntoItem + ?Sized> IntoItem for &I {
    fn to_item(&self) -> Result<IndexItem> {
        I::to_item(self)
    }
}

impl<B: Bound> Bound for &B {
    fn to_scalar(&self) -> Scalar {
        B::to_scalar(self)
    }
}

impl Bound for Scalar {
    fn to_scalar(&self) -> Scalar {
        self.clone()
    }
}

impl<T: Integer> Bound for Tensor<T> {
    fn to_scalar(&self) -> Scalar {
        Scalar::of(self.handle())
    }
}

/// Makes each type an item, and an index of that one item.
macro_rules! items {
    ($([$($generics:tt)*] $ty:ty: |$value:pat_param| $item:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IntoItem for $ty {
            fn to_item(&self) -> Result<IndexItem> {
                let $value = self;
                $item
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IntoIndex for $ty {
            fn items(&self) -> Result<Cow<'_, [IndexItem]>> {
                Ok(Cow::Owned(vec![self.to_item()?]))
            }
        }
    )*};
}

items! {
    [T: Bits] Tensor<T>: |tensor| Ok(IndexItem::of(tensor.handle()));
    [B: HostInteger] [B]: |list| Ok(list_item(list.iter().map(B::saturated).collect()));
    [B: HostInteger, const N: usize] [B; N]: |list| list[..].to_item();
    [B: HostInteger] Vec<B>: |list| list[..].to_item();
    [] RangeFull: |_| Ok(IndexItem::Slice(Slice::default()));
    [B: Bound] Range<B>: |range| range_item(Some(range.start.to_scalar()), Some(range.end.to_scalar()));
    [B: Bound] RangeFrom<B>: |range| range_item(Some(range.start.to_scalar()), None);
    [B: Bound] RangeTo<B>: |range| range_item(None, Some(range.end.to_scalar()));
    [B: Bound] RangeInclusive<B>: |range| range_item(Some(range.start().to_scalar()), after(range.end().to_scalar())?);
    [B: Bound] RangeToInclusive<B>: |range| range_item(None, after(range.end.to_scalar())?);
    [T] Span<T>: |Span { start, end, inclusive, .. }| {
        range_item(Some(start.clone()), if *inclusive { after(end.clone())? } else { Some(end.clone()) })
    };
}

pub trait HostInteger {
    fn saturated(&self) -> i64;
}

macro_rules! host_integers {
    ($($host:ty),*) => {$(
        impl HostInteger for $host {
            fn saturated(&self) -> i64 {
                (*self as i128).clamp(i64::MIN.into(), i64::MAX.into()) as i64
            }
        }

        impl Bound for $host {
            fn to_scalar(&self) -> Scalar {
                Scalar::Known(self.saturated())
            }
        }

        items!([] $host: |integer| Ok(IndexItem::Integer(integer.saturated())););
    )*};
}

host_integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

fn list_item(positions: Vec<i64>) -> IndexItem {
    IndexItem::Tensor(Box::new(positions.into()))
}

fn range_item(start: Option<Scalar>, stop: Option<Scalar>) -> Result<IndexItem> {
    Ok(IndexItem::Slice(Slice { start, stop, step: None }))
}

/// The stop that takes in `last`. After -1 comes the end, not 0.
fn after(last: Scalar) -> Result<Option<Scalar>> {
    Ok(match last {
        Scalar::Known(-1) => None,
        Scalar::Known(last) => Some(Scalar::Known(last.saturating_add(1))),
        Scalar::Tensor(last) => {
            let last = apply!(Min(to_i64(*last)?, i64::MAX - 1))?;
            let stop = apply!(Where(apply!(Equal(&last, -1))?, i64::MAX, apply!(Add(last, 1))?))?;
            Some(Scalar::of(&stop))
        }
    })
}

/// Positions of any integer type as `i64`. One that is too large stays out of range.
pub(crate) fn to_i64(mut positions: Handle) -> Result<Handle> {
    if positions.dtype()? == DataType::U64 {
        positions = apply!(Min(positions, Array::scalar(i64::MAX as u64)))?;
    }
    cast(positions, DataType::I64)
}

fn known_integer(tensor: &Handle) -> Option<i64> {
    let scalar =
        tensor.constant().filter(|array| array.rank() == 0 && array.dtype().is_integer())?;
    scalar.to_i64s().ok()?.pop()
}

impl Scalar {
    pub(super) fn of(tensor: &Handle) -> Self {
        known_integer(tensor).map_or_else(|| Self::Tensor(Box::new(tensor.clone())), Self::Known)
    }

    pub(crate) fn to_handle(&self) -> Result<Handle> {
        match self {
            Self::Known(value) => Ok((*value).into()),
            Self::Tensor(tensor) => to_i64((**tensor).clone()),
        }
    }
}

impl IndexItem {
    fn of(tensor: &Handle) -> Self {
        known_integer(tensor).map_or_else(|| Self::Tensor(Box::new(tensor.clone())), Self::Integer)
    }
}
