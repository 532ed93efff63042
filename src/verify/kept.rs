//! What the journal keeps of a value, in bounded time and memory.

use std::hash::BuildHasher;

use onnxdsl_core::compare::{Bound, compare_within};
use onnxdsl_core::{Array, Result, Type, Value, dispatch_word};
use rustc_hash::FxBuildHasher;

const SAMPLE_LENGTH: usize = 256;

/// Recognises a value where it turns up again. Of a large tensor it covers only some elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    pub(super) fn of(value: &Value) -> Self {
        Self(match value {
            Value::Tensor(array) => FxBuildHasher.hash_one(array),
            Value::Sequence { items, .. } => {
                FxBuildHasher.hash_one((items.len(), items.last().map(Self::of)))
            }
            Value::Optional { item, .. } => FxBuildHasher.hash_one(item.as_deref().map(Self::of)),
            Value::Map(entries) => FxBuildHasher.hash_one(entries),
        })
    }
}

pub(super) enum Kept {
    Whole(Array),
    Sample(Type, Array),
    /// A sequence that was kept would be copied by each push.
    Nothing,
}

impl Kept {
    /// Keeps a tensor whole if that fits in `room`, which shrinks by its bytes.
    pub(super) fn of(value: &Value, room: &mut usize) -> Self {
        let Value::Tensor(array) = value else { return Self::Nothing };
        match room.checked_sub(bytes(array)) {
            Some(rest) => {
                *room = rest;
                Self::Whole(array.clone())
            }
            None => sample(array).map_or(Self::Nothing, |sample| Self::Sample(array.ty(), sample)),
        }
    }

    pub(super) fn sample_bytes(&self) -> usize {
        if let Self::Sample(_, sample) = self { bytes(sample) } else { 0 }
    }

    pub(super) fn has_type_of(&self, value: &Value) -> bool {
        match self {
            Self::Whole(array) => array.ty() == value.ty(),
            Self::Sample(ty, _) => *ty == value.ty(),
            Self::Nothing => false,
        }
    }

    /// Two steps of one line can read the same operand, but no fault changes an element type.
    pub(super) fn may_have_elements_of(&self, value: &Value) -> bool {
        match self {
            Self::Whole(array) => Some(array.dtype()) == value.ty().dtype(),
            Self::Sample(ty, _) => ty.dtype() == value.ty().dtype(),
            Self::Nothing => true,
        }
    }

    /// How `value` differs from what was kept, as far as that shows.
    pub(super) fn difference(&self, value: &Value, bound: Bound) -> Option<String> {
        match self {
            Self::Whole(array) => {
                Some(compare_within(value, &array.clone().into(), bound)?.to_string())
            }
            Self::Sample(ty, _) if !self.has_type_of(value) => {
                Some(format!("it is {}, expected {ty}", value.ty()))
            }
            Self::Sample(ty, expected) => {
                let found = value.as_tensor().and_then(sample).ok()?;
                let mismatch = compare_within(&found.into(), &expected.clone().into(), bound)?;
                Some(format!("in a sample of {ty}, {mismatch}"))
            }
            Self::Nothing => None,
        }
    }
}

fn bytes(array: &Array) -> usize {
    array.len().saturating_mul(array.dtype().size_in_memory())
}

/// Evenly spaced elements. They are copied, since a view would keep the whole tensor alive.
fn sample(array: &Array) -> Result<Array> {
    let mut view = array.clone();
    while view.len() > SAMPLE_LENGTH {
        let axes = view.dims().iter().copied().zip(0..);
        let (longest, axis) = axes.max().expect("a scalar has one element");
        view = view.sliced(axis, 0, longest.div_ceil(2), 2)?;
    }
    dispatch_word!(view.dtype(), W => {
        Array::from_words(view.dtype(), view.dims(), view.words::<W>()?.into_owned())
    })
}
