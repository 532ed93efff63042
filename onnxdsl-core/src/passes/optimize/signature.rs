//! When two nodes compute the same.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHasher};

use crate::ir::{Attribute, AttributeValue, Node};

/// The same for nodes that are [alike](are_alike).
pub(super) fn digest(node: &Node) -> u64 {
    let attributes = node.attributes.iter().map(attribute_digest).fold(0, u64::wrapping_add);
    FxBuildHasher.hash_one((&node.op_type, &node.inputs, node.outputs.len(), attributes))
}

fn attribute_digest(attribute: &Attribute) -> u64 {
    let mut state = FxHasher::default();
    attribute.name.hash(&mut state);
    match &attribute.value {
        AttributeValue::Int(value) => value.hash(&mut state),
        AttributeValue::Ints(values) => values.hash(&mut state),
        AttributeValue::String(text) => text.hash(&mut state),
        AttributeValue::Strings(texts) => texts.hash(&mut state),
        AttributeValue::Tensor(tensor) => tensor.array.hash(&mut state),
        other => float_bits(other).for_each(|bits| bits.hash(&mut state)),
    }
    state.finish()
}

/// Whether both apply one operator to the same inputs, and ask for the same outputs.
pub(super) fn are_alike(a: &Node, b: &Node) -> bool {
    let is_in_b = |attribute: &Attribute| {
        b.attributes.get(&attribute.name).is_some_and(|value| {
            // `==` takes -0.0 for 0.0.
            *value == attribute.value && float_bits(value).eq(float_bits(&attribute.value))
        })
    };
    (&a.domain, &a.op_type, &a.inputs) == (&b.domain, &b.op_type, &b.inputs)
        && a.outputs.iter().map(|it| it.is_empty()).eq(b.outputs.iter().map(|it| it.is_empty()))
        && a.attributes.len() == b.attributes.len()
        && a.attributes.iter().all(is_in_b)
}

fn float_bits(value: &AttributeValue) -> impl Iterator<Item = u32> {
    let floats = match value {
        AttributeValue::Float(value) => std::slice::from_ref(value),
        AttributeValue::Floats(values) => values,
        _ => &[],
    };
    floats.iter().map(|value| value.to_bits())
}
