//! NumPy's indexing, for reading and writing.

mod advanced;
mod basic;
mod convert;
mod slice;
mod splice;
mod strided;
mod view;
mod write;

use std::fmt;

use onnxdsl_core::{DataType, ensure};
use smallvec::SmallVec;

pub use self::convert::IntoIndex;
pub(crate) use self::convert::{Bound, HostInteger, IntoItem, Span, to_i64};
pub(crate) use self::slice::Extent;
pub use self::strided::StridedSlice;
pub(crate) use self::write::write;
use crate::Result;
use crate::trace::{Handle, apply, is_unwatched};

/// An index expression in NumPy's syntax, held as a value.
///
/// [`ix!`](crate::ix) creates an index, and [`Tensor::at`](crate::Tensor::at) or
/// [`Tensor::set_at`](crate::Tensor::set_at) applies it. An index prints in NumPy's syntax.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let last_column: onnxdsl::Index = ix![:, -1];
/// assert_eq!(tensor![[1, 2], [3, 4]].at(&last_column), tensor![2, 4]);
/// assert_eq!(last_column.to_string(), ":, -1");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub(crate) items: SmallVec<[IndexItem; 2]>,
}

/// What stands between two commas of an index.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq)]
pub enum IndexItem {
    Integer(i64),
    Slice(Slice),
    Ellipsis,
    NewAxis,
    /// Integers of any rank, or a boolean mask.
    Tensor(Box<Handle>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slice {
    pub(crate) start: Option<Scalar>,
    pub(crate) stop: Option<Scalar>,
    pub(crate) step: Option<Scalar>,
}

/// A slice's bound or step.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Known(i64),
    Tensor(Box<Handle>),
}

pub(crate) fn read(value: &Handle, items: &[IndexItem]) -> Result<Handle> {
    let array = value.constant().filter(|_| is_unwatched());
    match array.and_then(|array| view::view(array, items)) {
        Some(view) => Ok(view.into()),
        None => read_with_operators(value, items),
    }
}

fn read_with_operators(value: &Handle, items: &[IndexItem]) -> Result<Handle> {
    let (selected, arrays) = basic::select(value, items)?;
    match selected {
        selected if !arrays.is_empty() => advanced::gather(
            selected.unwrap_or_else(|| value.clone()),
            arrays,
            advanced::are_adjacent(items),
        ),
        Some(selected) => Ok(selected),
        None => apply!(Identity(value)),
    }
}

impl IndexItem {
    /// How many axes of the indexed tensor this takes, not counting those of an ellipsis.
    fn axis_count(&self) -> Result<usize> {
        match self {
            Self::Ellipsis | Self::NewAxis => Ok(0),
            Self::Tensor(mask) if self.is_mask() => mask.known_rank("the mask"),
            _ => Ok(1),
        }
    }

    fn is_mask(&self) -> bool {
        matches!(self, Self::Tensor(tensor) if tensor.dtype() == Ok(DataType::Bool))
    }

    fn is_scalar(&self) -> bool {
        match self {
            Self::Integer(_) => true,
            Self::Tensor(tensor) => tensor.rank() == Some(0) && !self.is_mask(),
            _ => false,
        }
    }

    fn keeps_everything(&self) -> bool {
        match self {
            Self::Slice(slice) => slice.keeps_everything(),
            other => matches!(other, Self::Ellipsis),
        }
    }
}

/// The first axis that each item takes. After an ellipsis it counts from the end, unless the
/// rank is known.
fn first_axes(value: &Handle, items: &[IndexItem]) -> Result<SmallVec<[i64; 4]>> {
    let ellipses = items.iter().filter(|item| matches!(item, IndexItem::Ellipsis)).count();
    ensure!(ellipses <= 1, "an index has at most one ellipsis, but this has {ellipses}");
    let taken = items.iter().map(IndexItem::axis_count).sum::<Result<usize>>()?;
    let rank = value.rank();
    if let Some(rank) = rank {
        ensure!(
            taken <= rank,
            "too many indices: {taken} for the shape {}, of rank {rank}",
            value.shape()
        );
    }
    let mut axis = 0;
    let mut axes = SmallVec::new();
    for item in items {
        axes.push(axis);
        axis += match item {
            IndexItem::Ellipsis => rank.unwrap_or(0) as i64 - taken as i64,
            _ => item.axis_count()? as i64,
        };
    }
    Ok(axes)
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let items: Vec<_> = self.items.iter().map(IndexItem::to_string).collect();
        f.write_str(&items.join(", "))
    }
}

impl fmt::Display for IndexItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |part: &Option<Scalar>| match part {
            None => String::new(),
            Some(Scalar::Known(value)) => value.to_string(),
            Some(Scalar::Tensor(tensor)) => format!("<{}>", tensor.ty()),
        };
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Slice(Slice { start, stop, step: None }) => {
                write!(f, "{}:{}", show(start), show(stop))
            }
            Self::Slice(Slice { start, stop, step }) => {
                write!(f, "{}:{}:{}", show(start), show(stop), show(step))
            }
            Self::Ellipsis => f.write_str("..."),
            Self::NewAxis => f.write_str("None"),
            Self::Tensor(tensor) => write!(f, "<{}>", tensor.ty()),
        }
    }
}
