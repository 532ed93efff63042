//! Items that loops push under a condition, as outputs of those loops.
//!
//! onnxruntime copies a sequence wherever it passes through an If, so such a loop takes quadratic
//! time. Instead each trip gives its item or a stand-in, with a flag that says which. The sequence is
//! left to the optimiser, which removes it unless something else reads it.

use onnxdsl_core::graph::{BlockId, Builder, Head, NodeId, Output, Place, ValueId, WorkGraph};
use onnxdsl_core::passes::{FIRST_CARRIED_INPUT, FIRST_CARRIED_OUTPUT};
use onnxdsl_core::{Array, Dim, Op, Shape, Type, attributes};

use super::{Handle, if_active, with};
use crate::Result;

/// How a sequence that started empty got its items.
pub(crate) struct Pushes {
    sequence: ValueId,
    steps: Vec<Step>,
    /// The node that it started at.
    start: NodeId,
    /// What is known of the shape of every item.
    pub(crate) item_shape: Shape,
}

enum Step {
    Push(ValueId),
    Branch(NodeId, [Vec<Step>; 2]),
    Repeat(NodeId, Vec<Step>),
}

/// Items that may have been pushed, along some leading axes. `flags` has just those axes.
#[derive(Clone)]
pub(crate) struct Candidates<V> {
    pub(crate) items: V,
    /// `None` if all were pushed.
    pub(crate) flags: Option<V>,
    pub(crate) leading_axes: usize,
}

impl Pushes {
    /// `None` unless a loop pushed under a condition, and every trip can give as many candidates.
    pub(crate) fn to(sequence: &Handle) -> Option<Self> {
        let find = |trace: &mut super::Trace| {
            trace.check_visible(sequence).ok()?;
            let graph = &trace.graph;
            let (mut steps, first) = steps_to(graph, sequence.id()?, None)?;
            let start = graph[first].producer()?;
            if graph[start].is(Op::SequenceConstruct) {
                steps.splice(..0, graph[start].inputs().iter().flatten().copied().map(Step::Push));
            } else {
                graph[start].is(Op::SequenceEmpty).then_some(())?;
            }
            let is_conditional = |step: &Step| matches!(step, Step::Repeat(..)) && step.branches();
            (steps.iter().any(is_conditional) && steps.iter().all(|it| it.is_regular(graph)))
                .then_some(())?;
            let mut shapes = Vec::new();
            steps.iter().for_each(|step| step.item_shapes(graph, &mut shapes));
            Some(Self {
                sequence: sequence.id()?,
                steps,
                start,
                item_shape: shapes.into_iter().reduce(|a, b| a.join(&b))?,
            })
        };
        if_active(find)?
    }

    /// Gives the loops their new outputs. `stand_in` makes a value of the items' shape, and fails the
    /// whole attempt with `None`.
    pub(crate) fn lead_out(
        self,
        stand_in: impl FnOnce() -> Result<Option<Handle>>,
    ) -> Result<Option<Vec<Candidates<Handle>>>> {
        let mark = with(|trace| Ok(trace.graph.mark()))?;
        let Some(stand_in) = stand_in()? else { return Ok(None) };
        with(|trace| {
            let stand_in = trace.value_of(&stand_in)?;
            let graph = &mut trace.graph;
            if !move_before(graph, mark, self.start) {
                return Ok(None);
            }
            // A shape with an unknown size is not even proven to be itself.
            let is_shape_proven = self.item_shape.is(&self.item_shape);
            let lead_out = || Leader { graph, stand_in, is_shape_proven }.steps(&self.steps);
            let all = trace.led_out.entry(self.sequence).or_insert_with(lead_out).clone();
            let mut handle =
                |value| trace.handle(value, trace.graph[value].declared.clone().into());
            let to_handles = |Candidates { items, flags, leading_axes }| Candidates {
                items: handle(items),
                flags: Option::map(flags, &mut handle),
                leading_axes,
            };
            Ok(Some(all.into_iter().map(to_handles).collect()))
        })
    }
}

/// The steps that lead to `sequence` within `block`, or in any block for `None`, and the sequence
/// that they start from.
fn steps_to(
    graph: &WorkGraph,
    mut sequence: ValueId,
    block: Option<BlockId>,
) -> Option<(Vec<Step>, ValueId)> {
    let mut steps = Vec::new();
    let is_within = |node: &NodeId| block.is_none_or(|block| graph[*node].parent() == block);
    while let Some(id) = graph[sequence].producer().filter(is_within) {
        let node = &graph[id];
        let position = node.results().iter().position(|&result| result == sequence)?;
        let inside = |block: BlockId, output: usize| {
            steps_to(graph, graph[block].outputs().get(output)?.value(), Some(block))
        };
        let before = match (node.op?, node.inputs()) {
            (Op::Identity, &[Some(before)]) => before,
            (Op::SequenceInsert, &[Some(before), Some(item)]) => {
                steps.push(Step::Push(item));
                before
            }
            (Op::If, _) => {
                let arm = |name| inside(graph.subgraph(id, name)?, position);
                let ((then, before), (otherwise, other)) =
                    (arm("then_branch")?, arm("else_branch")?);
                steps.push(Step::Branch(id, [then, otherwise]));
                (before == other).then_some(before)?
            }
            (Op::Loop, _) => {
                let (body, input) = (*node.blocks().first()?, FIRST_CARRIED_INPUT + position);
                let (trip, first) = inside(body, FIRST_CARRIED_OUTPUT + position)?;
                (graph[body].parameters().get(input) == Some(&first)).then_some(())?;
                steps.push(Step::Repeat(id, trip));
                node.input(input)?
            }
            _ => break,
        };
        // A sequence that a loop reads has to stay, and nothing would be gained.
        let passes_on = |reader: NodeId| {
            matches!(graph[reader].op, Some(Op::Identity | Op::Loop | Op::SequenceInsert))
        };
        let is_read = |sequence| !graph.readers(sequence).all(passes_on);
        if block.is_some() && (is_read(before) || is_read(sequence)) {
            return None;
        }
        sequence = before;
    }
    steps.reverse();
    Some((steps, sequence))
}

impl Step {
    fn inner(&self) -> impl Iterator<Item = &Self> {
        let lists = match self {
            Self::Push(_) => &[][..],
            Self::Branch(_, arms) => arms,
            Self::Repeat(_, trip) => std::slice::from_ref(trip),
        };
        lists.iter().flatten()
    }

    fn branches(&self) -> bool {
        matches!(self, Self::Branch(..)) || self.inner().any(Self::branches)
    }

    /// A loop inside this must stand alone in a loop, and always take as many trips.
    fn is_regular(&self, graph: &WorkGraph) -> bool {
        self.inner().all(|inner| match (self, inner) {
            (Self::Repeat(_, trip), Self::Repeat(repeat, _)) => {
                trip.len() == 1 && has_fixed_trips(graph, *repeat) && inner.is_regular(graph)
            }
            (_, Self::Repeat(..)) => false,
            _ => inner.is_regular(graph),
        })
    }

    fn item_shapes(&self, graph: &WorkGraph, shapes: &mut Vec<Shape>) {
        match self {
            Self::Push(item) => shapes.push(graph[*item].fact.shape().clone()),
            _ => self.inner().for_each(|step| step.item_shapes(graph, shapes)),
        }
    }
}

/// Whether the count follows from sizes that have names, and no `break` cuts it short.
fn has_fixed_trips(graph: &WorkGraph, repeat: NodeId) -> bool {
    let body = &graph[graph[repeat].blocks()[0]];
    let goes_on = graph[body.outputs()[0].value()].producer();
    graph.input_fact(repeat, 0).only_size() != Dim::Unknown
        && graph.input_fact(repeat, 1).constant().is_some()
        && goes_on.is_some_and(|it| {
            graph[it].is(Op::Identity) && graph[it].input(0) == Some(body.parameters()[1])
        })
}

/// Moves the nodes since `mark` to where the sequence starts, if what they read is there by then.
fn move_before(graph: &mut WorkGraph, mark: NodeId, start: NodeId) -> bool {
    let (nodes, place) = (graph.nodes_since(mark), graph.before(start));
    let is_ready = |&value: &ValueId| {
        let is_visible =
            graph.outwards(graph[start].parent()).any(|it| graph.block_of(value) == Some(it));
        graph[value]
            .producer()
            .map_or(is_visible, |maker| maker >= mark || maker < start && is_visible)
    };
    let can_move = nodes.iter().all(|&node| graph[node].inputs().iter().flatten().all(is_ready));
    nodes.into_iter().filter(|_| can_move).for_each(|node| graph.move_node(node, place));
    can_move
}

struct Leader<'a> {
    graph: &'a mut WorkGraph,
    stand_in: ValueId,
    /// If not, an item may have another shape on the trips that do not push it.
    is_shape_proven: bool,
}

impl Leader<'_> {
    /// The candidates of each step, as values of the block that the steps are in.
    fn steps(&mut self, steps: &[Step]) -> Vec<Candidates<ValueId>> {
        let mut all = Vec::new();
        for step in steps {
            match step {
                &Step::Push(items) => all.push(Candidates { items, flags: None, leading_axes: 0 }),
                Step::Branch(node, arms) => {
                    for (arm, is_then) in arms.iter().zip([true, false]) {
                        let inside = self.steps(arm).into_iter();
                        all.extend(inside.map(|it| self.out_of_branch(*node, is_then, it)));
                    }
                }
                Step::Repeat(node, trip) => {
                    let inside = self.steps(trip);
                    all.extend(self.out_of_loop(*node, inside));
                }
            }
        }
        all
    }

    fn out_of_branch(
        &mut self,
        branch: NodeId,
        is_then: bool,
        Candidates { mut items, flags, .. }: Candidates<ValueId>,
    ) -> Candidates<ValueId> {
        let mut arms = self.graph.blocks_of(branch);
        let name = if is_then { "then_branch" } else { "else_branch" };
        if self.graph.subgraph(branch, name) != Some(arms[0]) {
            arms.reverse();
        }
        if !self.is_shape_proven || self.graph.block_of(items) == Some(arms[0]) {
            items = self.add_result(branch, &[(arms[0], items), (arms[1], self.stand_in)], None);
        }
        let condition = self.graph[branch].input(0).expect("an If has a condition");
        let flag = match flags {
            Some(flag) => {
                let no = self.graph.add_constant(Array::scalar(false), None);
                self.add_result(branch, &[(arms[0], flag), (arms[1], no)], None)
            }
            None if is_then => condition,
            None => {
                let (place, truth) = (self.graph.before(branch), self.type_of(condition));
                Builder::new(self.graph, place).add_one(Op::Not, [condition], truth)
            }
        };
        Candidates { items, flags: Some(flag), leading_axes: 0 }
    }

    fn out_of_loop(
        &mut self,
        repeat: NodeId,
        mut inside: Vec<Candidates<ValueId>>,
    ) -> Option<Candidates<ValueId>> {
        let body = self.graph[repeat].blocks()[0];
        let trip = if inside.len() > 1 { self.stacked(body, &inside) } else { inside.pop()? };
        let mut scanned = |value| self.add_result(repeat, &[(body, value)], Some(Dim::Unknown));
        let (items, flags) = (scanned(trip.items), trip.flags.map(scanned));
        Some(Candidates { items, flags, leading_axes: trip.leading_axes + 1 })
    }

    /// Several single candidates as one list.
    fn stacked(&mut self, body: BlockId, all: &[Candidates<ValueId>]) -> Candidates<ValueId> {
        let yes = self.graph.add_constant(Array::scalar(true), None);
        let axis = self.graph.add_constant(Array::vector([0_i64]), None);
        let mut stack = |parts: Vec<ValueId>| {
            let [one, every] = [1, parts.len() as i64]
                .map(|size| with_axis(&self.type_of(parts[0]), Some(size.into())));
            let mut builder = Builder::new(self.graph, Place::end_of(body));
            let raise = |part| Some(builder.add_one(Op::Unsqueeze, [part, axis], one.clone()));
            let raised = Vec::from_iter(parts.into_iter().map(raise));
            let concat = Head::new(Op::Concat, attributes![axis = 0_i64]);
            let node = builder.add(concat, raised, &[], [every.into()]);
            self.graph[node].results()[0]
        };
        let items = stack(all.iter().map(|it| it.items).collect());
        let flags = stack(all.iter().map(|it| it.flags.unwrap_or(yes)).collect());
        Candidates { items, flags: Some(flags), leading_axes: 1 }
    }

    /// Gives a node one more result, from one more output of each of its blocks.
    fn add_result(
        &mut self,
        node: NodeId,
        outputs: &[(BlockId, ValueId)],
        axis: Option<Dim>,
    ) -> ValueId {
        let ty = self.type_of(outputs[0].1);
        for &(block, value) in outputs {
            let position = self.graph[block].outputs().len();
            self.graph.add_output(block, Output::new(value, ty.clone()));
            Builder::new(self.graph, Place::end_of(block)).own_output(position);
        }
        let result = self.graph.new_value(with_axis(&ty, axis));
        self.graph[result].fact = self.graph[result].declared.clone().into();
        self.graph.edit_results(node, |results| results.push(result));
        result
    }

    fn type_of(&self, value: ValueId) -> Type {
        self.graph[value].fact.ty.clone()
    }
}

/// With one more axis in front, if a size is given for it.
fn with_axis(ty: &Type, size: Option<Dim>) -> Type {
    ty.map_shapes(&mut |shape| match shape.dims() {
        Some(dims) => size.iter().chain(dims).cloned().collect(),
        None => Shape::UNKNOWN,
    })
}
