//! Operators that take a value of any kind.

use crate::trace::{apply, at_caller};
use crate::values::{Flattened, assemble};
use crate::{FromValues, Optional, OptionalItem, Result, Tensor};

#[doc = include_str!("generated/identity.md")]
#[doc(alias("Identity"))]
#[track_caller]
pub fn identity<V: FromValues>(input: &V) -> V {
    at_caller(|| {
        let copies = Flattened::of(input)?.into_handles().map(|handle| apply!(Identity(handle)));
        assemble(copies.collect::<Result<_>>()?)
    })
}

#[doc = include_str!("generated/optional.md")]
#[doc(alias("Optional"))]
#[track_caller]
pub fn optional<V: OptionalItem>(input: Option<&V>) -> Optional<V> {
    match input {
        Some(item) => Optional::some(item),
        None => Optional::none(),
    }
}

#[doc = include_str!("generated/optional_get_element.md")]
#[doc(alias("OptionalGetElement"))]
#[track_caller]
pub fn optional_get_element<V: OptionalItem>(input: impl AsRef<Optional<V>>) -> V {
    input.as_ref().get()
}

#[doc = include_str!("generated/optional_has_element.md")]
#[doc(alias("OptionalHasElement"))]
#[track_caller]
pub fn optional_has_element<V: OptionalItem>(input: impl AsRef<Optional<V>>) -> Tensor<bool> {
    input.as_ref().is_some()
}
