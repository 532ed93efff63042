//! Values that may be absent at run time.

use std::fmt;
use std::marker::PhantomData;

use onnxdsl_core::{Shape, Type};

use super::{Flattened, assemble};
use crate::trace::{Handle, OrRaise, Tracked, apply, at_caller};
use crate::{Element, FromValues, Sequence, Tensor};

/// A tensor or sequence that a graph may or may not have when it runs. Rust's own `Option` is for
/// what is known at export.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn biased(x: &Tensor<f32>, bias: &Optional<Tensor<f32>>) -> Tensor<f32> {
///     if bias.is_some() { x + bias.get() } else { x.clone() }
/// }
///
/// assert_eq!(biased::verify(&tensor![1.0], &Optional::some(&tensor![2.0])), tensor![3.0]);
/// assert_eq!(biased::verify(&tensor![1.0], &Optional::none()), tensor![1.0]);
/// ```
pub struct Optional<V> {
    pub(crate) handle: Tracked,
    item: PhantomData<V>,
}

/// What an [`Optional`] can hold: a [`Tensor`] or a [`Sequence`].
pub trait OptionalItem: FromValues {
    #[doc(hidden)]
    fn ty() -> Type;
}

impl<T: Element> OptionalItem for Tensor<T> {
    fn ty() -> Type {
        Type::Tensor(T::TYPE, Shape::UNKNOWN)
    }
}

impl<T: Element> OptionalItem for Sequence<T> {
    fn ty() -> Type {
        Type::Sequence(Tensor::<T>::ty().into())
    }
}

impl<V> Optional<V> {
    pub(crate) fn wrap(handle: Handle) -> Self {
        Self { handle: Tracked::new(handle), item: PhantomData }
    }

    pub(crate) fn handle(&self) -> &Handle {
        self.handle.get()
    }
}

impl<V: OptionalItem> Optional<V> {
    /// An optional that holds `item`.
    #[track_caller]
    pub fn some(item: &V) -> Self {
        Self::wrap(at_caller(|| apply!(Optional(Flattened::of(item)?.leaves.swap_remove(0).1))))
    }

    /// An empty optional.
    pub fn none() -> Self {
        Self::wrap(onnxdsl_core::Value::optional(&V::ty(), None).into())
    }

    /// Whether it holds an item, as a scalar.
    #[track_caller]
    pub fn is_some(&self) -> Tensor<bool> {
        Tensor::wrap(at_caller(|| apply!(OptionalHasElement(self.handle()))))
    }

    /// The item. It is a mistake if there is none.
    #[track_caller]
    pub fn get(&self) -> V {
        at_caller(|| assemble(vec![apply!(OptionalGetElement(self.handle()))?]))
    }

    /// The item of an optional that has data.
    #[track_caller]
    pub fn to_option(&self) -> Option<V> {
        let onnxdsl_core::Value::Optional { item, .. } = self.handle().data().or_raise() else {
            unreachable!("an optional wraps an optional")
        };
        Some(assemble(vec![item.as_deref()?.clone().into()]).or_raise())
    }
}

impl<V> Clone for Optional<V> {
    fn clone(&self) -> Self {
        Self::wrap(self.handle().clone())
    }
}

impl<V: OptionalItem> Default for Optional<V> {
    fn default() -> Self {
        Self::none()
    }
}

impl<V: OptionalItem + PartialEq> PartialEq for Optional<V> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.to_option() == other.to_option()
    }
}

impl<V> AsRef<Self> for Optional<V> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<V: OptionalItem + fmt::Debug> fmt::Debug for Optional<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.handle() {
            Handle::Data(_) => self.to_option().fmt(f),
            Handle::Graph(_) => write!(f, "<graph value {}>", self.handle().ty()),
        }
    }
}
