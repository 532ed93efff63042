//! Lists of tensors whose length is known only at run time.

use std::fmt;
use std::marker::PhantomData;

use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Op, Shape, Type};

use crate::apply::{apply_in_place, emit};
use crate::failure::{OrRaise, at_caller};
use crate::handle::Handle;
use crate::op::Operands;
use crate::{Element, Operand, Tensor};

/// A list of tensors that a graph can grow, in a loop for instance. Its items may differ in shape.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let mut rows = Sequence::new();
/// rows.push(tensor![1, 2]);
/// rows.push(tensor![3, 4]);
/// assert_eq!(rows.at(-1), tensor![3, 4]);
/// assert_eq!(rows.stack(0), tensor![[1, 2], [3, 4]]);
/// ```
pub struct Sequence<T> {
    handle: Handle,
    element: PhantomData<T>,
}

impl<T> Sequence<T> {
    pub(crate) fn wrap(handle: Handle) -> Self {
        Self { handle, element: PhantomData }
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(crate) fn handle_mut(&mut self) -> &mut Handle {
        &mut self.handle
    }
}

impl<T: Element> Sequence<T> {
    /// An empty sequence.
    pub fn new() -> Self {
        Self::wrap(
            onnxdsl_core::Value::sequence(&Type::Tensor(T::TYPE, Shape::UNKNOWN), Vec::new())
                .into(),
        )
    }

    /// A sequence of these tensors.
    #[track_caller]
    pub fn of(items: impl Operands<T>) -> Self {
        let items = at_caller(|| items.to_handles());
        if items.is_empty() {
            Self::new()
        } else {
            Self::wrap(at_caller(|| crate::lower::sequence(items)))
        }
    }

    /// Adds a tensor at the end.
    #[track_caller]
    pub fn push(&mut self, item: impl Operand<T>) {
        at_caller(|| {
            let item = item.into_handle()?;
            if self.handle.is_empty_sequence() {
                // This way the first item's shape is not lost.
                self.handle = emit!(SequenceConstruct(item))?;
                return Ok(());
            }
            apply_in_place(&mut self.handle, Op::SequenceInsert, [item], Attributes::NONE)
        });
    }

    /// The number of items, as a scalar.
    #[track_caller]
    pub fn len(&self) -> Tensor<i64> {
        Tensor::wrap(at_caller(|| emit!(SequenceLength(&self.handle))))
    }

    /// Whether there are no items, as a scalar.
    #[track_caller]
    pub fn is_empty(&self) -> Tensor<bool> {
        self.len().equal(0)
    }

    /// What `self[position]` is in a script. A negative position counts from the end.
    #[track_caller]
    pub fn at(&self, position: impl Operand<i64>) -> Tensor<T> {
        Tensor::wrap(at_caller(|| emit!(SequenceAt(&self.handle, position.into_handle()?))))
    }

    /// Joins the items along a new axis. There must be at least one.
    #[track_caller]
    pub fn stack(&self, axis: i64) -> Tensor<T> {
        Tensor::wrap(at_caller(|| {
            emit!(ConcatFromSequence(&self.handle), axis = axis, new_axis = true)
        }))
    }

    /// Joins the items along an axis that they have. There must be at least one.
    #[track_caller]
    pub fn concat(&self, axis: i64) -> Tensor<T> {
        Tensor::wrap(at_caller(|| emit!(ConcatFromSequence(&self.handle), axis = axis)))
    }

    /// The items of a sequence that has data.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<Tensor<T>> {
        match self.handle.data().or_raise() {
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
}

impl<T: Element> Default for Sequence<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Sequence<T> {
    fn clone(&self) -> Self {
        Self::wrap(self.handle.clone())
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
        match self.handle {
            Handle::Data(_) => self.to_vec().fmt(f),
            Handle::Graph(_) => write!(f, "<graph value {}>", self.handle.ty()),
        }
    }
}
