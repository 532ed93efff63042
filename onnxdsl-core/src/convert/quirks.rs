//! Spellings that the standard does not have, but that tools write and onnxruntime accepts.
//!
//! Rules and kernels refuse them, since they are mistakes in a script. So a file's nodes lose them
//! before they meet a rule, a kernel or a step.

use crate::graph::{Builder, Head, NodeId, WorkGraph};
use crate::ir::{Attribute, AttributeValue, Attributes};
use crate::schema::Arity;
use crate::{Array, DataType, Op, Shape, Type};

/// Whether a rule would misread the node as it is.
pub(super) fn are_in(graph: &WorkGraph, node: NodeId) -> bool {
    let head = &graph[node];
    let has_odd = |op| head.attributes.iter().any(|it| meaning(op, it, &head.attributes).is_some());
    head.op.is_some_and(has_odd) || output_count(graph, node) < head.results().len()
}

pub(super) fn remove(graph: &mut WorkGraph, node: NodeId) {
    let Some(op) = graph[node].op else { return };
    remove_from_attributes(op, &mut graph[node].attributes);
    let count = output_count(graph, node);
    graph.edit_results(node, |results| results.truncate(count));
    make_counter_scalar(graph, node);
}

pub(super) fn remove_from_attributes(op: Op, attributes: &mut Attributes) {
    let meanings: Vec<_> = attributes.iter().map(|it| meaning(op, it, attributes)).collect();
    let mut meanings = meanings.into_iter();
    attributes.0.retain_mut(|attribute| match meanings.next().flatten() {
        None => true,
        Some(Meaning::Nothing) => false,
        Some(Meaning::No) => {
            attribute.value = false.into();
            true
        }
    });
}

/// What onnxruntime takes an odd attribute for.
enum Meaning {
    /// The same as its absence.
    Nothing,
    /// A flag that is neither 0 nor 1 counts as 0.
    No,
}

fn meaning(op: Op, attribute: &Attribute, all: &Attributes) -> Option<Meaning> {
    use AttributeValue::{Int, Ints, String, Strings};
    let is_pool =
        matches!(op, Op::AveragePool | Op::LpPool | Op::MaxPool | Op::MsQLinearAveragePool);
    let is_idle = match (attribute.name.as_str(), &attribute.value) {
        (
            "ceil_mode"
            | "interleaved"
            | "is_causal"
            | "keepdims"
            | "largest"
            | "noop_with_empty_axes"
            | "sorted",
            Int(flag),
        ) => {
            return (!matches!(flag, 0 | 1)).then_some(Meaning::No);
        }
        ("auto_pad" | "reduction", String(choice)) => choice.is_empty(),
        ("pads", Ints(_)) if is_pool => {
            matches!(all.get("auto_pad"), Some(String(mode)) if !matches!(&mode[..], b"" | b"NOTSET"))
        }
        ("axes", Ints(axes)) => matches!(op, Op::Resize | Op::Squeeze) && axes.is_empty(),
        ("output_shape" | "split", Ints(sizes)) => sizes.is_empty(),
        ("activations", Strings(names)) => names.is_empty(),
        _ => attribute.is_private() && attribute.value.graphs().is_empty(),
    };
    is_idle.then_some(Meaning::Nothing)
}

/// Optional outputs with no names at the end of the list are not asked for.
pub(super) fn output_count(graph: &WorkGraph, node: NodeId) -> usize {
    let (schema, mut results) = (graph[node].schema(), graph[node].results());
    let is_optional = |position| {
        schema.and_then(|it| it.output(position)).is_some_and(|it| it.arity == Arity::Optional)
    };
    while let [kept @ .., last] = results
        && !kept.is_empty()
        && graph[*last].is_omitted()
        && is_optional(kept.len())
    {
        results = kept;
    }
    results.len()
}

/// A body that takes its counter as a vector gets a scalar, and makes the vector itself.
fn make_counter_scalar(graph: &mut WorkGraph, node: NodeId) {
    let Some(counter) = graph.vector_counter(node) else { return };
    let ty = std::mem::replace(
        &mut graph[counter].declared,
        Type::tensor(DataType::I64, Shape::scalar()),
    );
    let (vector, axes) = (graph.new_value(ty), graph.add_constant(Array::vector([0_i64]), None));
    graph.replace_uses(counter, vector);
    let start = graph.start_of(graph[node].blocks()[0]);
    Builder::new(graph, start).remake(
        vector,
        Head::new(Op::Unsqueeze, Attributes::NONE),
        [counter, axes],
    );
}
