//! Gives a runtime one node at a time, with the inputs that it has in the traced graph.
//!
//! No node then inherits another's rounding. It also reaches into subgraphs, whose values a
//! runtime cannot be asked for.

use onnxdsl_core::compare::{Bound, Mismatch, Tolerance, compare_within};
use onnxdsl_core::ir::{self, Graph, Initializer, Node, ValueInfo};
use onnxdsl_core::{Arrange, DataType, Name, Op, Result, Value, convert};
use onnxdsl_eval::random::draw_count;
use rustc_hash::FxHashMap;

use super::journal::Place;
use super::message::{Maker, first_difference};
use super::survey::{Values, cancelled_terms};
use super::traced::TracedModel;

/// Each takes a model of its own, and a loop can run a node any number of times.
const MAX_REPLAYS: usize = 10_000;

pub(super) struct Runtime<'a> {
    /// That of the file.
    pub(super) opset: i64,
    /// Gives the outputs of a model that has no inputs, if it can.
    pub(super) run: &'a dyn Fn(&ir::Model) -> Option<Vec<Value>>,
}

/// Describes the first node that gives something else at the file's opset in `runtime`.
pub(super) fn first_wrong_node(
    traced: &TracedModel<'_>,
    runtime: &Runtime<'_>,
    tolerance: Option<Tolerance>,
) -> Result<Option<String>> {
    let mut values: Values = traced.constants().into_iter().chain(traced.inputs.to_vec()).collect();
    let (mut replays, mut draws, mut found) = (0..MAX_REPLAYS, 0, None);
    let mut runs = FxHashMap::default();
    traced.watch(&mut |node, name, ours| {
        let place = Place::of(node, name);
        let run: usize = *runs.entry(place).and_modify(|runs| *runs += 1).or_insert(1);
        if found.is_some() {
            return;
        }
        values.insert(name.into(), ours.clone());
        // Alone, a node that has just drawn would draw other numbers.
        let has_drawn = draw_count() > draws;
        if node.outputs.iter().rfind(|it| !it.is_empty()).is_some_and(|last| last == name) {
            draws = draw_count();
        }
        let computes = node.op() != Some(Op::Identity) && node.subgraphs().next().is_none();
        if computes && !has_drawn && replays.next().is_some() {
            let mismatch = replay(traced, runtime, node, name, &values, tolerance);
            found = mismatch.map(|it| (Name::from(name), Maker::of(node), place, run, it));
        }
    })?;
    Ok(found.map(|(name, maker, place, run, mismatch)| {
        let runs = place.map_or(1, |_| runs[&place]);
        first_difference(&name, &maker, (run, runs), &mismatch.to_string())
    }))
}

fn replay(
    traced: &TracedModel<'_>,
    runtime: &Runtime<'_>,
    node: &Node,
    output: &str,
    values: &Values,
    tolerance: Option<Tolerance>,
) -> Option<Mismatch> {
    let ours = &values[output];
    let mut alone = ir::Model { opsets: traced.model.rest.opsets.clone(), ..ir::Model::default() };
    alone.graph = graph_of(node, values, ValueInfo::new(output, ours.ty().without_shapes()))?;
    convert::to_opset(&mut alone, runtime.opset).ok()?;
    let theirs = (runtime.run)(&alone)?.pop()?;
    let rounding = || {
        let least_scale = cancelled_terms(node, values, ours);
        Bound::Rounding { precision: DataType::F64, least_scale }
    };
    compare_within(
        &theirs,
        ours,
        tolerance.map_or_else(rounding, |it| Bound::Elementwise(Some(it))),
    )
}

/// `None` unless all of the node's inputs are tensors, which a graph can store.
fn graph_of(node: &Node, values: &Values, output: ValueInfo) -> Option<Graph> {
    let mut names: Vec<&Name> = node.reads().collect();
    names.arrange();
    names.dedup();
    let stored = |name: &Name| {
        Some(Initializer::new(name.clone(), values.get(name)?.as_tensor().ok()?.clone()))
    };
    Some(Graph {
        name: "replay".into(),
        initializers: names.into_iter().map(stored).collect::<Option<_>>()?,
        nodes: vec![node.clone()],
        outputs: vec![output],
        ..Graph::default()
    })
}
