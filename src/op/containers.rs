//! Operators that take a value of any kind.

use crate::trace::{apply, at_caller};
use crate::values::{Flattened, assemble};
use crate::{FromValues, Optional, OptionalItem, Result, Tensor};

/// [Identity](https://onnx.ai/onnx/operators/onnx__Identity.html), on each value in `input`.
#[track_caller]
pub fn identity<V: FromValues>(input: &V) -> V {
    at_caller(|| {
        let copies = Flattened::of(input)?.into_handles().map(|handle| apply!(Identity(handle)));
        assemble(copies.collect::<Result<_>>()?)
    })
}

/// [Optional](https://onnx.ai/onnx/operators/onnx__Optional.html): see [`Optional::some`] and
/// [`Optional::none`].
#[track_caller]
pub fn optional<V: OptionalItem>(input: Option<&V>) -> Optional<V> {
    match input {
        Some(item) => Optional::some(item),
        None => Optional::none(),
    }
}

/// [OptionalGetElement](https://onnx.ai/onnx/operators/onnx__OptionalGetElement.html).
#[track_caller]
pub fn optional_get_element<V: OptionalItem>(input: impl AsRef<Optional<V>>) -> V {
    input.as_ref().get()
}

/// [OptionalHasElement](https://onnx.ai/onnx/operators/onnx__OptionalHasElement.html).
#[track_caller]
pub fn optional_has_element<V: OptionalItem>(input: impl AsRef<Optional<V>>) -> Tensor<bool> {
    input.as_ref().is_some()
}
