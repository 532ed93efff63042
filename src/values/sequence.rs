//! Lists of tensors whose length is known only at run time.

use std::fmt;
use std::marker::PhantomData;

use onnxdsl_core::Op;

use super::Operands;
use crate::tensor::lower::stacking::{Join, count, join};
use crate::trace::{Handle, OrRaise, Tracked, apply, apply_in_place, at_caller};
use crate::{Element, IntoSizes, Operand, OptionalItem, Tensor};

/// A list of tensors whose length may be known only when the model runs.
///
/// This is ONNX's sequence type. Unlike a `Vec`, a sequence can grow in a loop that depends on a
/// tensor. The items have one element type, but may differ in shape. The methods report mistakes
/// [as those of a tensor do](Tensor#mistakes).
///
/// ```
/// # use onnxdsl::prelude::*;
/// let mut rows = Sequence::new();
/// rows.push(tensor![1, 2]);
/// rows.push(tensor![3, 4]);
/// assert_eq!(rows.at(-1), tensor![3, 4]);
/// assert_eq!(rows.stack(0), tensor![[1, 2], [3, 4]]);
/// ```
#[doc(alias = "list")]
pub struct Sequence<T> {
    pub(crate) handle: Tracked,
    /// What [`with_item_shape`](Self::with_item_shape) was given.
    pub(crate) item_sizes: Option<Handle>,
    /// In an eager call, the sizes of what a loop would have pushed. An export infers them.
    pub(crate) expected_sizes: Option<Handle>,
    element: PhantomData<T>,
}

impl<T> Sequence<T> {
    pub(crate) fn wrap(handle: Handle) -> Self {
        Self {
            handle: Tracked::new(handle),
            item_sizes: None,
            expected_sizes: None,
            element: PhantomData,
        }
    }

    pub(crate) fn handle(&self) -> &Handle {
        self.handle.get()
    }
}

impl<T: Element> Sequence<T> {
    /// Creates an empty sequence.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Sequence::<f32>::new().len().item(), 0);
    /// ```
    #[doc(alias = "SequenceEmpty")]
    pub fn new() -> Self {
        Self::wrap(onnxdsl_core::Value::sequence(&Tensor::<T>::ty(), Vec::new()).into())
    }

    /// Creates an empty sequence for items of the given sizes.
    ///
    /// Because the shape of its items is known, the sequence can be [stacked](Self::stack) or
    /// [concatenated](Self::concat) even if nothing is pushed. The sizes are checked against the
    /// items at that point.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// #[script]
    /// fn positive_rows(#[shape(n, width)] x: &Tensor<i64>) -> Tensor<i64> {
    ///     let mut kept = Sequence::with_item_shape([x.dim(1)]);
    ///     for row in x {
    ///         if row.sum(..) > 0 {
    ///             kept.push(&row);
    ///         }
    ///     }
    ///     kept.stack(0)
    /// }
    ///
    /// assert_eq!(positive_rows::verify(&tensor![[1, -5], [0, 0]]).dims(), [0, 2]);
    /// ```
    #[track_caller]
    pub fn with_item_shape(sizes: impl IntoSizes) -> Self {
        Self { item_sizes: Some(at_caller(|| sizes.to_sizes())), ..Self::new() }
    }

    /// Creates a sequence from an array, slice, `Vec` or tuple of tensors.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items = Sequence::of([tensor![1], tensor![2, 3]]);
    /// assert_eq!(items.at(1), tensor![2, 3]);
    /// ```
    #[doc(alias = "SequenceConstruct")]
    #[track_caller]
    pub fn of(items: impl Operands<T>) -> Self {
        let items = at_caller(|| items.to_handles());
        if items.is_empty() {
            Self::new()
        } else {
            Self::wrap(at_caller(|| crate::tensor::lower::sequence(items)))
        }
    }

    /// Adds a tensor at the end of the sequence.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut items = Sequence::of([tensor![1]]);
    /// items.push(tensor![2, 3]);
    /// assert_eq!(items.to_vec(), [tensor![1], tensor![2, 3]]);
    /// ```
    #[doc(alias("append", "SequenceInsert"))]
    #[track_caller]
    pub fn push(&mut self, item: impl Operand<T>) {
        at_caller(|| {
            let (item, items) = (item.into_handle()?, self.handle.get_mut());
            if items.is_empty_sequence() {
                // This way the first item's shape is not lost.
                *items = apply!(SequenceConstruct(item))?;
                return Ok(());
            }
            apply_in_place(items, Op::SequenceInsert, [item])
        });
    }

    /// Returns the number of items, as a scalar tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Sequence::of([tensor![1], tensor![2, 3]]).len().item(), 2);
    /// ```
    #[doc(alias = "SequenceLength")]
    #[track_caller]
    pub fn len(&self) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| count(self.handle(), T::TYPE)))
    }

    /// Tests whether the sequence has no items. The result is a scalar tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert!(Sequence::<f32>::new().is_empty().item());
    /// ```
    #[track_caller]
    pub fn is_empty(&self) -> Tensor<bool> {
        self.len().equal(0)
    }

    /// Returns the item at `position`. A script can write `self[position]`.
    ///
    /// A negative position counts from the end.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Sequence::of([tensor![1], tensor![2, 3]]).at(-1), tensor![2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the position is out of range.
    #[doc(alias = "SequenceAt")]
    #[track_caller]
    pub fn at(&self, position: impl Operand<i64>) -> Tensor<T> {
        Tensor::wrap(at_caller(|| apply!(SequenceAt(self.handle(), position.into_handle()?))))
    }

    /// Joins the items into one tensor along a new axis, which is axis `axis` of the result.
    ///
    /// If the sequence may be empty, create it with [`with_item_shape`](Self::with_item_shape).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items = Sequence::of([tensor![1, 2], tensor![3, 4]]);
    /// assert_eq!(items.stack(1), tensor![[1, 3], [2, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range for the result, or if the items differ in shape from each
    /// other or from the declared item shape. It also panics if the sequence is empty and the shape
    /// of its items is unknown.
    #[doc(alias = "ConcatFromSequence")]
    #[track_caller]
    pub fn stack(&self, axis: i64) -> Tensor<T> {
        self.join(Join::Stack, axis)
    }

    /// Joins the items end to end into one tensor, along an existing axis.
    ///
    /// If the sequence may be empty, create it with [`with_item_shape`](Self::with_item_shape). The
    /// size that you declare there for `axis` is ignored.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Sequence::of([tensor![1], tensor![2, 3]]).concat(0), tensor![1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range, or if the items differ in rank or in the size of another
    /// axis. It also panics if the sequence is empty and the shape of its items is unknown.
    #[doc(alias("cat", "concatenate", "ConcatFromSequence"))]
    #[track_caller]
    pub fn concat(&self, axis: i64) -> Tensor<T> {
        self.join(Join::Concat, axis)
    }

    #[track_caller]
    fn join(&self, how: Join, axis: i64) -> Tensor<T> {
        let expected = self.expected_sizes.as_ref().filter(|_| self.handle().is_empty_sequence());
        let sizes = self.item_sizes.as_ref().or(expected);
        Tensor::wrap(at_caller(|| join(self.handle(), T::TYPE, sizes, how, axis)))
    }

    /// Returns the items as a `Vec` of tensors.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let items = Sequence::of([tensor![1], tensor![2, 3]]);
    /// assert_eq!(items.to_vec(), [tensor![1], tensor![2, 3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<Tensor<T>> {
        match self.handle().data().or_raise() {
            onnxdsl_core::Value::Sequence { items, .. } => {
                items.iter().cloned().map(Tensor::wrap).collect()
            }
            _ => unreachable!("a sequence wraps a sequence"),
        }
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __index(&self, position: impl Operand<i64>) -> Box<Tensor<T>> {
        Box::new(self.at(position))
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __write_back(
        &mut self,
        _proof: impl Sized,
        position: impl Operand<i64>,
        change: impl FnOnce(&mut Tensor<T>),
    ) {
        let mut item = self.at(&position);
        change(&mut item);
        *self.handle.get_mut() = at_caller(|| {
            let position = position.into_handle()?;
            let length = apply!(SequenceLength(self.handle()))?;
            // An index that is out of range must fail, so it is used as it is first.
            let shorter = apply!(SequenceErase(self.handle(), &position))?;
            apply!(SequenceInsert(shorter, item, apply!(Mod(position, length))?))
        });
    }
}

impl<T: Element> Default for Sequence<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Element> FromIterator<Tensor<T>> for Sequence<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = Tensor<T>>>(items: I) -> Self {
        Self::of(Vec::from_iter(items))
    }
}

impl<T: Element> Extend<Tensor<T>> for Sequence<T> {
    #[track_caller]
    fn extend<I: IntoIterator<Item = Tensor<T>>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

impl<T> Clone for Sequence<T> {
    fn clone(&self) -> Self {
        Self {
            handle: self.handle.clone(),
            item_sizes: self.item_sizes.clone(),
            expected_sizes: self.expected_sizes.clone(),
            element: PhantomData,
        }
    }
}

impl<T> AsRef<Self> for Sequence<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T: Element> PartialEq for Sequence<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.to_vec() == other.to_vec()
    }
}

impl<T: Element> fmt::Debug for Sequence<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.handle() {
            Handle::Data(_) => self.to_vec().fmt(f),
            Handle::Graph(_) => write!(f, "<graph value {}>", self.handle().ty()),
        }
    }
}
