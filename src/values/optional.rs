//! Values that may be absent at run time.

use std::fmt;
use std::marker::PhantomData;

use onnxdsl_core::{Shape, Type};

use super::{Flattened, assemble};
use crate::trace::{Handle, OrRaise, Tracked, apply, at_caller};
use crate::{Element, FromValues, Sequence, Tensor};

/// A tensor or a sequence that may be absent when the model runs.
///
/// This is ONNX's optional type. If you already know at export whether the value is present, use
/// Rust's `Option` instead.
///
/// ```
/// # use onnxdsl::prelude::*;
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

/// A type that an [`Optional`] can hold, which is a [`Tensor`] or a [`Sequence`].
///
/// ```
/// # use onnxdsl::prelude::*;
/// fn is_present<V: onnxdsl::OptionalItem>(optional: &Optional<V>) -> bool {
///     optional.is_some().item()
/// }
///
/// assert!(is_present(&Optional::some(&tensor![1])));
/// assert!(!is_present(&Optional::<Sequence<f32>>::none()));
/// ```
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
    /// Creates an optional that holds `item`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Optional::some(&tensor![1, 2]).get(), tensor![1, 2]);
    /// ```
    #[track_caller]
    pub fn some(item: &V) -> Self {
        Self::wrap(at_caller(|| apply!(Optional(Flattened::of(item)?.leaves.swap_remove(0).1))))
    }

    /// Creates an optional that holds nothing.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Optional::<Tensor<f32>>::none().to_option(), None);
    /// ```
    pub fn none() -> Self {
        Self::wrap(onnxdsl_core::Value::optional(&V::ty(), None).into())
    }

    /// Tests whether the optional holds an item. The result is a scalar tensor, which a script can
    /// use as the condition of an `if`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert!(Optional::some(&tensor![1]).is_some().item());
    /// assert!(!Optional::<Tensor<f32>>::none().is_some().item());
    /// ```
    #[doc(alias = "OptionalHasElement")]
    #[track_caller]
    pub fn is_some(&self) -> Tensor<bool> {
        Tensor::wrap(at_caller(|| apply!(OptionalHasElement(self.handle()))))
    }

    /// Returns the item that the optional holds.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Optional::some(&tensor![1, 2]).get(), tensor![1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the optional is empty.
    #[doc(alias("unwrap", "OptionalGetElement"))]
    #[track_caller]
    pub fn get(&self) -> V {
        at_caller(|| assemble(vec![apply!(OptionalGetElement(self.handle()))?]))
    }

    /// Converts the optional to a Rust `Option`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Optional::some(&tensor![1]).to_option(), Some(tensor![1]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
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
