//! Runs the old and the new side of a substitution on seeded inputs, at the sizes of the model.

use std::fmt::Write;
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Substitution};
use crate::compare::{Bound, Seeded, compare_within};
use crate::graph::{NodeId, ROOT, ValueId, WorkGraph, WorkModel, bytes};
use crate::infer::Fact;
use crate::ir::{FunctionIndex, Model, Opsets};
use crate::{Array, DataType, Dim, Error, Name, Op, Result, Shape, Type, Value, error};

/// Runs a model on its inputs in order. Random operators give the same values in every run.
pub type Run<'a> = &'a dyn Fn(WorkModel, Vec<Value>) -> Result<Vec<Value>>;

#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Same,
    /// With a description.
    Differs(String),
    /// The old side ran on no inputs that could be made up.
    Untried(Error),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Numbers of several sizes and signs.
    Thorough,
    /// One run, and none if it would take much memory.
    Quick,
    /// Thorough for a small part, where one run has few numbers to show a difference. Otherwise quick.
    BySize,
}

/// What the inputs and results of a quick trial may take together.
const QUICK_BYTES: usize = 16 << 20;

/// A part whose tensors of fixed size take less than this gets several rounds of inputs.
const SMALL_BYTES: usize = 4 << 10;
const SMALL_ROUNDS: usize = 8;

/// Most layers of a model are alike, so each verdict is kept.
pub(crate) struct Trials<'a> {
    run: Run<'a>,
    opsets: &'a Opsets,
    functions: FunctionIndex<'a>,
    verdicts: FxHashMap<(String, Vec<Array>), Verdict>,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(model: &'a Model, run: Run<'a>) -> Self {
        let functions = FunctionIndex::new(&model.functions);
        Self { run, opsets: &model.opsets, functions, verdicts: Default::default() }
    }

    /// Gives `side` just the functions that it needs, since a model may have thousands.
    fn run(&self, side: &WorkGraph, inputs: &[Value]) -> Result<Vec<Value>> {
        let (index, nodes) = (&self.functions, side.nodes_within(ROOT).into_iter());
        let called = nodes.filter_map(|node| index.position(side[node].callee())).collect();
        let functions = index.reached_from(called).into_iter().map(|it| index.all[it].clone());
        let rest = Model {
            opsets: self.opsets.clone(),
            functions: functions.collect(),
            ..Model::default()
        };
        (self.run)(WorkModel { graph: side.clone(), rest }, inputs.to_vec())
    }
}

impl Body<'_, '_> {
    pub(crate) fn try_out(&mut self, new: &Substitution, effort: Effort) -> Verdict {
        let sides = Sides::of(self.graph, new);
        let effort = match effort {
            Effort::BySize if sides.bytes() < SMALL_BYTES => Effort::Thorough,
            Effort::BySize => Effort::Quick,
            fixed => fixed,
        };
        if effort == Effort::Quick && sides.bytes() > QUICK_BYTES {
            return Verdict::Untried(error!(LimitExceeded, "its tensors are too large"));
        }
        let key = sides.key();
        if let Some(known) = self.trials.verdicts.get(&key) {
            return known.clone();
        }
        let verdict = sides.verdict(self.trials, effort);
        self.trials.verdicts.insert(key, verdict.clone());
        verdict
    }
}

/// Two graphs that take the same inputs.
struct Sides {
    old: WorkGraph,
    new: WorkGraph,
    inputs: Vec<Fact>,
}

/// How one set of inputs is made up.
struct Draw {
    range: RangeInclusive<f64>,
    /// The rank of an input that has none.
    rank: usize,
}

/// The sizes that nothing fixes, by the axis from the end on which each is first met. Other sizes
/// are tried if the old side fails on these.
const OPEN_SIZES: [&[i64]; 4] = [&[5, 4, 3, 2], &[4], &[12], &[1]];

impl Sides {
    fn of(graph: &WorkGraph, substitution: &Substitution) -> Self {
        let (old, new_nodes) = (&substitution.old, substitution.nodes(graph));
        let mut inputs = Vec::new();
        free_values(graph, &new_nodes, &substitution.results, &mut inputs);
        let mut old_nodes = Vec::new();
        let is_inside =
            |value: ValueId, node: NodeId| old.nodes.contains(&node) && !inputs.contains(&value);
        old.outputs.iter().for_each(|&it| list_makers(graph, it, &is_inside, &mut old_nodes));
        free_values(graph, &old_nodes, &old.outputs, &mut inputs);
        let side = |nodes: &[NodeId], outputs: &[ValueId]| {
            let mut side = graph.excerpt(&inputs, nodes, outputs);
            for (position, input) in side.parameters_of(ROOT).into_iter().enumerate() {
                side[input].declared = side[input].fact.ty.without_shapes();
                side[input].set_hint(Some(position.to_string().into()));
            }
            side
        };
        Self {
            old: side(&old_nodes, &old.outputs),
            new: side(&new_nodes, &substitution.results),
            inputs: inputs.iter().map(|&input| graph[input].fact.clone()).collect(),
        }
    }

    fn bytes(&self) -> usize {
        let values = self.old.values_of(ROOT).into_iter();
        values.map(|value| bytes(&self.old[value].fact.ty)).fold(0, usize::saturating_add)
    }

    /// The same for trials that must have the same verdict.
    fn key(&self) -> (String, Vec<Array>) {
        let (mut text, mut arrays) = (String::new(), Vec::new());
        let mut sizes = OpenSizes { by_axis: OPEN_SIZES[0], known: FxHashMap::default() };
        for input in &self.inputs {
            let elements =
                input.sizes().map(|all| Vec::from_iter(all.iter().map(|it| sizes.of(it, 0))));
            _ = write!(text, "{}{elements:?}", sizes.fixed(&input.ty, 0));
        }
        for side in [&self.old, &self.new] {
            for node in side.nodes_within(ROOT).into_iter().map(|node| &side[node]) {
                _ = write!(text, "{:?}{:?}{:?}", node.callee(), node.attributes, node.inputs());
            }
            _ = write!(text, "{:?}", Vec::from_iter(side[ROOT].output_values()));
            arrays.extend(constants(side).cloned());
        }
        (text, arrays)
    }

    fn verdict(&self, trials: &Trials<'_>, effort: Effort) -> Verdict {
        let mut verdict = Verdict::Untried(error!("there is nothing to run"));
        let rounds = if self.bytes() < SMALL_BYTES { SMALL_ROUNDS } else { 1 };
        let draws = self.draws();
        for (seed, draw) in (0..).zip(draws.iter().cycle().take(draws.len() * rounds)) {
            match self.compare(trials, draw, seed) {
                Ok(Some(difference)) => return Verdict::Differs(difference),
                Ok(None) if effort == Effort::Quick => return Verdict::Same,
                Ok(None) => verdict = Verdict::Same,
                Err(cause) if seed == 0 => verdict = Verdict::Untried(cause),
                Err(_) => {}
            }
        }
        verdict
    }

    /// Small numbers show an epsilon, and large ones a bound.
    fn draws(&self) -> Vec<Draw> {
        let ranges = [-2.0..=2.0, 0.0..=1.0, -10.0..=10.0, -0.1..=0.1, 0.5..=3.0];
        let ranks = [2, 3, 4, 1, 3];
        let mut draws: Vec<_> =
            ranges.into_iter().zip(ranks).map(|(range, rank)| Draw { range, rank }).collect();
        let clips = |side: &WorkGraph| {
            let is_bounding = |node: &NodeId| side[*node].op.is_some_and(is_bounding);
            let inputs = side.nodes(ROOT).filter(is_bounding).flat_map(|it| side[it].inputs());
            let bounds = inputs.flatten().filter_map(|&it| side[it].fact.constant());
            Vec::from_iter(bounds.filter_map(Array::only_number))
        };
        let bounds = clips(&self.old).into_iter().chain(clips(&self.new)).map(f64::abs);
        let reach = 2.0 * bounds.filter(|&bound| bound < 1e9).fold(0.0, f64::max);
        draws.extend((reach > 10.0).then_some(Draw { range: -reach..=reach, rank: 2 }));
        draws
    }

    /// Describes how the sides differ. Fails if the old one does not run.
    fn compare(&self, trials: &Trials<'_>, draw: &Draw, seed: u64) -> Result<Option<String>> {
        let attempt = |by_axis: &&'static [i64]| {
            let (mut sizes, mut seeded) =
                (OpenSizes { by_axis, known: FxHashMap::default() }, Seeded::new(seed));
            let types: Vec<_> =
                self.inputs.iter().map(|it| sizes.fixed(&it.ty, draw.rank)).collect();
            let input = |(fact, ty): (&Fact, &Type)| match sizes.list(fact) {
                Some(list) => Ok(list.into()),
                None => seeded.value(ty, &draw.range),
            };
            let inputs = self.inputs.iter().zip(&types).map(input).collect::<Result<Vec<_>>>()?;
            Ok((trials.run(&self.old, &inputs)?, inputs))
        };
        let mut attempts = OPEN_SIZES.iter().map(attempt);
        let first = attempts.next().expect("there are sizes");
        let (expected, inputs): (Vec<Value>, Vec<Value>) =
            first.or_else(|cause: Error| attempts.find_map(Result::ok).ok_or(cause))?;
        let types: Vec<_> = inputs.iter().map(|input| input.ty().to_string()).collect();
        let difference = match trials.run(&self.new, &inputs) {
            Err(cause) => Some(format!("the replacement fails: {}", cause.message())),
            Ok(found) => found.iter().zip(&expected).find_map(|(found, expected)| {
                compare_within(found, expected, Bound::Rearranged).map(|it| it.to_string())
            }),
        };
        let (low, high) = (draw.range.start(), draw.range.end());
        Ok(difference.map(|it| format!("for ({}) from {low} to {high}, {it}", types.join(", "))))
    }
}

fn is_bounding(op: Op) -> bool {
    use Op::*;
    matches!(op, Clip | Greater | GreaterOrEqual | Less | LessOrEqual | Max | Min)
}

fn constants(side: &WorkGraph) -> impl Iterator<Item = &Array> {
    let values = side.values_within(ROOT).into_iter();
    values.filter_map(|value| side[value].fact.constant())
}

/// Adds to `found` what `nodes` and `outputs` need from elsewhere, other than constants.
fn free_values(graph: &WorkGraph, nodes: &[NodeId], outputs: &[ValueId], found: &mut Vec<ValueId>) {
    let mut known: FxHashSet<_> =
        nodes.iter().flat_map(|&it| graph[it].results()).copied().collect();
    known.extend(found.iter().copied());
    let read =
        nodes.iter().flat_map(|&node| graph.reads(node)).flatten().chain(outputs.iter().copied());
    found.extend(
        read.filter(|&value| graph[value].fact.constant().is_none() && known.insert(value)),
    );
}

/// Lists the nodes that lead to `value`, each after those that it reads from.
fn list_makers(
    graph: &WorkGraph,
    value: ValueId,
    is_inside: &dyn Fn(ValueId, NodeId) -> bool,
    list: &mut Vec<NodeId>,
) {
    if let Some(node) =
        graph[value].producer().filter(|&it| is_inside(value, it) && !list.contains(&it))
    {
        graph[node]
            .inputs()
            .iter()
            .flatten()
            .for_each(|&it| list_makers(graph, it, is_inside, list));
        list.push(node);
    }
}

/// Numbers for the sizes that are not fixed.
struct OpenSizes {
    by_axis: &'static [i64],
    known: FxHashMap<Name, i64>,
}

impl OpenSizes {
    fn of(&mut self, size: &Dim, axis_from_end: usize) -> i64 {
        let free = self.by_axis[axis_from_end.min(self.by_axis.len() - 1)];
        let size = size
            .substitute(&mut |name| Dim::Fixed(*self.known.entry(name.clone()).or_insert(free)));
        size.fixed().unwrap_or(free)
    }

    fn fixed(&mut self, ty: &Type, rank: usize) -> Type {
        ty.map_shapes(&mut |shape| {
            let shape = shape.rank().map_or(Shape::of_rank(rank), |_| shape.clone());
            let mut axes_left = shape.rank().unwrap_or(rank);
            shape.map(|size| {
                axes_left -= 1;
                Dim::Fixed(self.of(size, axes_left))
            })
        })
    }

    /// The data of a list of sizes, if something is known of each.
    fn list(&mut self, fact: &Fact) -> Option<Array> {
        let sizes = fact.sizes().filter(|_| fact.dtype() == Some(DataType::I64))?;
        let number = |size: &Dim| (*size != Dim::Unknown).then(|| self.of(size, 0));
        let numbers = sizes.iter().map(number).collect::<Option<_>>()?;
        Array::from_vec(&fact.shape().to_fixed()?, numbers).ok()
    }
}
