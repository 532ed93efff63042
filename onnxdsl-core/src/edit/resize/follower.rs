//! Goes along with the inference of a probe, and mends each node before its rule sees it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::regroup::Factor;
use super::search::{Choices, Solution};
use super::{Change, Size};
use crate::convert::{Survey, survey_with};
use crate::edit::Meaning;
use crate::edit::reading::Symbolic;
use crate::graph::{BlockId, ConstantPool, NodeId, ROOT, Reading, ValueId, WorkGraph};
use crate::infer::{Fact, Facts};
use crate::{Dim, Error, Op, Result, Shape, Type, error};

/// The graph with the facts of its old sizes.
pub(super) struct Before<'g> {
    pub(super) graph: &'g WorkGraph,
    /// The nodes that fail on those already.
    pub(super) broken: FxHashSet<NodeId>,
    pub(super) changes: &'g [Change],
    pub(super) opset: i64,
}

pub(super) struct Follower<'s, 'a> {
    pub(super) before: &'s Before<'s>,
    pub(super) choices: &'s mut Choices,
    reading: Symbolic<'s, 'a>,
    /// The values that depend on an input whose shape changes.
    affected: FxHashSet<ValueId>,
    /// The values that depend on the elements of an input or of a loop's state, not just on sizes.
    data: FxHashSet<ValueId>,
    /// The first axis in each block that has each changing size.
    pub(super) sources: FxHashMap<(Size, BlockId), (ValueId, usize)>,
    /// What went into each size that a node has merged from several axes.
    pub(super) merges: FxHashMap<Size, Vec<Factor>>,
    pub(super) constants: ConstantPool,
    pub(super) mended: Vec<NodeId>,
    pub(super) released: Vec<ValueId>,
    pub(super) notes: Vec<String>,
    /// The sizes that were 1, and across which some node works.
    pub(super) crossed: FxHashSet<Size>,
    /// The constants that broadcast along a size that was 1, each with its reader.
    pub(super) stretched: Vec<(Size, NodeId, ValueId)>,
}

impl Before<'_> {
    /// Whether a changed axis of an input had this size.
    pub(super) fn replaces(&self, size: &Dim) -> bool {
        size.fixed().is_some() && self.changes.iter().any(|change| change.old == *size)
    }
}

impl<'s, 'a> Follower<'s, 'a> {
    /// A failure comes with how far into the graph it lies.
    pub(super) fn go(
        before: &'s Before<'s>,
        mut graph: WorkGraph,
        survey: &'s mut Survey<'a>,
        choices: &'s mut Choices,
    ) -> Result<Solution, (usize, Error)> {
        let affected = before.changes.iter().map(|change| change.input).collect();
        let blocks = graph.blocks_within(ROOT).into_iter();
        let data = blocks.flat_map(|block| graph.parameters_of(block)).collect();
        let (sources, merges, constants, mended, released, notes, crossed, stretched) =
            Default::default();
        let reading = Symbolic::new(survey);
        let mut follower = Self {
            before,
            choices,
            reading,
            affected,
            data,
            sources,
            merges,
            constants,
            mended,
            released,
            notes,
            crossed,
            stretched,
        };
        let mistakes = survey_with(&mut graph, &mut follower);
        let is_new = |node: NodeId| !before.broken.contains(&node) && can_run(&graph, node);
        let mistake = mistakes.into_iter().find(|it| it.is_broken && is_new(it.node));
        if let Some((node, cause)) =
            mistake.map(|it| (it.node, it.error)).or_else(|| follower.lost_table(&graph))
        {
            let error = error!(
                Unsupported,
                "{} cannot follow the new size: {}",
                graph.outline(node).label(),
                cause.message()
            );
            let progress = graph.nodes_within(ROOT).iter().position(|&it| it == node);
            return Err((progress.unwrap_or_default(), error));
        }
        follower.note_unmoved_outputs(&graph);
        let moved = follower.moved_axes(&graph);
        let Self { mended, released, mut notes, .. } = follower;
        notes.dedup();
        Ok(Solution { graph, mended, released, moved, notes })
    }

    /// The axes of one input of a node, if its rank is known and stays.
    pub(super) fn input_sizes(
        &self,
        graph: &WorkGraph,
        node: NodeId,
        position: usize,
    ) -> Option<Vec<Size>> {
        pair(
            self.before.graph.input_fact(node, position).shape(),
            graph.input_fact(node, position).shape(),
        )
    }

    /// An input for which [`input_sizes`](Self::input_sizes) has none gets no axes.
    pub(super) fn all_input_sizes(&self, graph: &WorkGraph, node: NodeId) -> Vec<Vec<Size>> {
        let positions = 0..graph[node].inputs().len();
        positions.map(|at| self.input_sizes(graph, node, at).unwrap_or_default()).collect()
    }

    pub(super) fn old_result(&self, node: NodeId) -> &'s Shape {
        let old = self.before.graph;
        old[node].results().first().map_or(&Shape::UNKNOWN, |&result| old[result].fact.shape())
    }

    pub(super) fn is_affected(&self, value: Option<ValueId>) -> bool {
        value.is_some_and(|value| self.affected.contains(&value))
    }

    pub(super) fn depends_on_data(&self, value: ValueId) -> bool {
        self.data.contains(&value)
    }

    fn mend(&mut self, graph: &mut WorkGraph, node: NodeId) -> Result<()> {
        let Some(meaning) = Meaning::of(graph, node) else { return Ok(()) };
        match meaning.op {
            Op::Reshape => self.follow_reshape(graph, node, &meaning)?,
            Op::Flatten => self.note_flattening(graph, node, &meaning),
            Op::Resize => self.follow_resize(graph, node, &meaning)?,
            Op::Slice => self.follow_slice(graph, node, &meaning)?,
            Op::Expand => self.follow_expand(graph, node)?,
            Op::Concat => self.stretch_parts(graph, node, &meaning)?,
            Op::GRU | Op::LSTM | Op::RNN => self.stretch_states(graph, node, &meaning)?,
            Op::Gather
            | Op::GatherElements
            | Op::GatherND
            | Op::ScatterElements
            | Op::ScatterND => {
                self.follow_indices(graph, node, &meaning)?;
            }
            Op::MatMul => self.narrow_operands(graph, node, 2)?,
            Op::Gemm => self.narrow_bias(graph, node, &meaning)?,
            op if op.is_elementwise() => self.narrow_operands(graph, node, 0)?,
            _ => {}
        }
        self.watch_hazards(graph, node, &meaning)
    }

    fn offer_sizes(&mut self, graph: &WorkGraph, node: NodeId) {
        for (position, input) in graph[node].inputs().iter().enumerate() {
            let Some((value, block)) = input.and_then(|it| Some((it, graph.block_of(it)?))) else {
                continue;
            };
            let sizes = self.input_sizes(graph, node, position).unwrap_or_default();
            for (axis, size) in sizes.into_iter().enumerate().filter(|(_, size)| size.changes()) {
                self.sources.entry((size, block)).or_insert((value, axis));
            }
        }
    }

    /// Only the old sizes of an unknown operator's results are declared. One is taken to follow an
    /// input that had it on the same axis, or else is not known.
    fn guess_results(&self, graph: &mut WorkGraph, node: NodeId) {
        let mut inputs = self.all_input_sizes(graph, node);
        inputs.retain(|sizes| sizes.iter().any(Size::changes));
        for result in graph.results_of(node) {
            let Type::Tensor(dtype, old) = &self.before.graph[result].fact.ty else { continue };
            let is_kept =
                |(axis, size): (usize, &Size)| !size.changes() || old.dim(axis as i64) == size.old;
            let model = inputs.iter().find(|sizes| sizes.iter().enumerate().all(is_kept));
            let mut axes = 0..;
            let shape = old.map(|size| match (model, axes.next()) {
                (Some(sizes), Some(axis)) => sizes
                    .get(axis)
                    .filter(|it| it.changes())
                    .map_or(size.clone(), |it| it.new.clone()),
                _ => Dim::Unknown,
            });
            graph[result].fact = Type::Tensor(*dtype, shape).into();
        }
    }

    fn moved_axes(&self, graph: &WorkGraph) -> FxHashSet<(ValueId, i64)> {
        let (old, mut moved) = (self.before.graph, FxHashSet::default());
        for value in old.values_within(ROOT) {
            let (was, is) = (old[value].fact.shape(), graph[value].fact.shape());
            let declared = old.output_type(value).unwrap_or(&old[value].declared).shape();
            for axis in 0..declared.rank().max(was.rank()).unwrap_or_default() as i64 {
                let is_in_doubt = self.affected.contains(&value)
                    && is.dim(axis).fixed().is_none()
                    && self.before.replaces(&declared.dim(axis));
                moved.extend(
                    (is_in_doubt || was.dim(axis) != is.dim(axis)).then_some((value, axis)),
                );
            }
        }
        moved
    }

    /// An output may be made from constants that held the old size, with nothing to contradict them.
    fn note_unmoved_outputs(&mut self, graph: &WorkGraph) {
        for output in self.before.graph[ROOT].output_values() {
            if self.depends_on_data(output) && !self.is_affected(Some(output)) {
                continue;
            }
            let sizes = pair(self.before.graph[output].fact.shape(), graph[output].fact.shape());
            let Some(sizes) = sizes.filter(|sizes| !sizes.iter().any(Size::changes)) else {
                continue;
            };
            let is_kept = |it: &&Change| sizes.get(it.axis).is_some_and(|size| size.old == it.old);
            if let Some(Change { axis, old, .. }) = self.before.changes.iter().find(is_kept) {
                let name = graph[output].name();
                self.notes.push(format!("the output `{name}` keeps the size {old} on axis {axis}"));
            }
        }
    }
}

impl Reading for Follower<'_, '_> {
    fn believed(&mut self, graph: &WorkGraph, value: ValueId, declared: &Type) -> Fact {
        self.reading.believed(graph, value, declared)
    }

    fn conclude(&mut self, graph: &mut WorkGraph, node: NodeId) -> Option<Result<Facts>> {
        let reads = graph.reads(node);
        let is_affected = reads.iter().any(|&value| self.is_affected(value));
        let measures = matches!(graph[node].op, Some(Op::Shape | Op::Size));
        if !measures && reads.iter().flatten().any(|&value| self.depends_on_data(value)) {
            self.data.extend(graph[node].results());
        }
        if is_affected {
            let parameters =
                graph[node].blocks().iter().flat_map(|&block| graph[block].parameters());
            self.affected.extend(graph[node].results().iter().chain(parameters));
        }
        // A loop's body is inferred several times, and may have new nodes by then.
        if is_affected && node < self.before.graph.mark() && !self.before.broken.contains(&node) {
            self.offer_sizes(graph, node);
            if graph[node].op.is_none() {
                self.guess_results(graph, node);
            }
            if let Err(refusal) =
                self.check_trip_count(graph, node).and_then(|()| self.mend(graph, node))
            {
                return Some(Err(refusal));
            }
        }
        self.reading.conclude(graph, node)
    }
}

pub(super) fn pair(old: &Shape, new: &Shape) -> Option<Vec<Size>> {
    let (old, new) = old.dims().zip(new.dims()).filter(|(old, new)| old.len() == new.len())?;
    Some(
        old.iter().zip(new).map(|(old, new)| Size { old: old.clone(), new: new.clone() }).collect(),
    )
}

/// Whether no If round the node is known to take its other branch.
fn can_run(graph: &WorkGraph, node: NodeId) -> bool {
    graph.outwards(graph[node].parent()).all(|block| {
        let untaken = graph[block]
            .owner()
            .and_then(|owner| graph.subgraph(owner, graph.untaken_branch(owner)?));
        untaken != Some(block)
    })
}
