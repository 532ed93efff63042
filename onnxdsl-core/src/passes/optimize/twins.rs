//! Finds earlier values that are equal to a node's results.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

use crate::graph::{NodeId, Results, ValueId, WorkGraph, WorkNode};
use crate::infer::Fact;
use crate::ir::{Attribute, AttributeValue};
use crate::types::Sizes;
use crate::{DataType, Dim};

/// What has been kept of each block that is open, outermost first.
#[derive(Default)]
pub(super) struct Twins(Vec<Offers>);

#[derive(Default)]
struct Offers {
    by_digest: FxHashMap<u64, NodeId>,
    by_elements: FxHashMap<Elements, ValueId>,
}

/// The rank and the elements of a scalar or vector of sizes, each of them proven.
type Elements = (usize, Sizes);

impl Twins {
    pub(super) fn enter(&mut self) {
        self.0.push(Offers::default());
    }

    pub(super) fn leave(&mut self) {
        self.0.pop();
    }

    /// `facts` are those of the results of `node`.
    pub(super) fn find(&self, graph: &WorkGraph, node: NodeId, facts: &[Fact]) -> Option<Results> {
        let (digest, elements) = (digest(&graph[node]), elements(facts));
        self.0.iter().rev().find_map(|offers| {
            match offers.by_digest.get(&digest).filter(|&&twin| are_alike(graph, twin, node)) {
                Some(&twin) => Some(graph[twin].results().into()),
                None => Some(Results::from_elem(*offers.by_elements.get(elements.as_ref()?)?, 1)),
            }
        })
    }

    /// Keeps a node that gives the same results whenever it runs, for later ones to share.
    pub(super) fn offer(&mut self, graph: &WorkGraph, node: NodeId, facts: &[Fact]) {
        let offers = self.0.last_mut().expect("a block is open");
        offers.by_digest.insert(digest(&graph[node]), node);
        let result = graph[node].results().first().filter(|&&result| !graph[result].is_omitted());
        offers.by_elements.extend(elements(facts).zip(result.copied()));
    }
}

fn elements(facts: &[Fact]) -> Option<Elements> {
    let [fact] = facts else { return None };
    let rank = fact.rank().filter(|&rank| rank <= 1 && fact.dtype() == Some(DataType::I64))?;
    Some((rank, fact.sizes().filter(|sizes| !sizes.contains(&Dim::Unknown))?))
}

/// The same for nodes that are [alike](are_alike).
fn digest(node: &WorkNode) -> u64 {
    let attributes = node.attributes.iter().map(attribute_digest).fold(0, u64::wrapping_add);
    FxBuildHasher.hash_one((node.op, node.inputs(), node.results().len(), attributes))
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
fn are_alike(graph: &WorkGraph, a: NodeId, b: NodeId) -> bool {
    let omitted = |node: NodeId| graph[node].results().iter().map(|&it| graph[it].is_omitted());
    let (asks_the_same, a, b) = (omitted(a).eq(omitted(b)), &graph[a], &graph[b]);
    let is_in_b = |attribute: &Attribute| {
        b.attributes.get(&attribute.name).is_some_and(|value| {
            // `==` takes -0.0 for 0.0.
            *value == attribute.value && float_bits(value).eq(float_bits(&attribute.value))
        })
    };
    (a.op, a.inputs()) == (b.op, b.inputs())
        && asks_the_same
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
