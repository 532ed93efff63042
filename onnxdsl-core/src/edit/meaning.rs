//! What a node does, whatever its opset and its spelling.

use smallvec::SmallVec;

use crate::array::{resolve_axes, resolve_axis};
use crate::convert::{Belief, NewestForm, Survey};
use crate::expand::{AsTerm, Term};
use crate::graph::{Builder, NodeId, Operand, ROOT, ValueId, WorkGraph};
use crate::infer::{Fact, transpose_order};
use crate::ir::{Attributes, Operation};
use crate::{Arrange, Array, Dims, Op, Result, Shape};

/// A node in the newest form of its operator.
#[derive(Clone, Debug)]
pub(crate) struct Meaning {
    pub(crate) op: Op,
    pub(crate) attributes: Attributes,
    /// Without omitted ones at the end.
    pub(crate) inputs: SmallVec<[Option<Argument>; 3]>,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    /// `None` for a constant that the node has as an attribute.
    pub(crate) value: Option<ValueId>,
    pub(crate) fact: Fact,
}

impl Argument {
    pub(crate) fn of(graph: &WorkGraph, value: ValueId) -> Self {
        Self { value: Some(value), fact: graph[value].fact.clone() }
    }
}

impl Meaning {
    /// `None` if the operator is not known, or if no single node of the newest opset does the same.
    pub(crate) fn of(graph: &WorkGraph, node: NodeId) -> Option<Self> {
        let head = &graph[node];
        head.schema().filter(|_| head.blocks().is_empty() && !head.attributes.has_references())?;
        let survey = Survey::new(Belief::Checked);
        if survey.has_newest_form(graph, node) {
            return Self::read(graph, node, Some);
        }
        let NewestForm { view, inputs, .. } = survey.newest_form(graph, node).ok()?;
        let mut steps = view.nodes(ROOT).filter(|&step| !view[step].is(Op::Constant));
        let step = steps.next().filter(|_| steps.next().is_none())?;
        Self::read(&view, step, |copy| head.input(inputs.iter().position(|&it| it == Some(copy))?))
    }

    fn read(
        graph: &WorkGraph,
        node: NodeId,
        original: impl Fn(ValueId) -> Option<ValueId>,
    ) -> Option<Self> {
        let argument = |value| Argument { value: original(value), fact: graph[value].fact.clone() };
        let mut inputs: SmallVec<_> =
            graph[node].inputs().iter().map(|it| it.map(argument)).collect();
        while inputs.last().is_some_and(Option::is_none) {
            inputs.pop();
        }
        Some(Self { op: graph[node].op?, attributes: graph[node].attributes.clone(), inputs })
    }

    /// Reads attributes, with their defaults.
    pub(crate) fn operation(&self) -> Operation<'_> {
        Operation { op: self.op, attributes: &self.attributes, output_count: 1 }
    }

    pub(crate) fn input(&self, position: usize) -> Option<&Argument> {
        self.inputs.get(position)?.as_ref()
    }

    pub(crate) fn value(&self, position: usize) -> Option<ValueId> {
        self.input(position)?.value
    }

    /// All inputs, unless one is omitted or is an attribute in the node's own opset.
    pub(crate) fn values(&self) -> Option<Vec<ValueId>> {
        self.inputs.iter().map(|input| input.as_ref()?.value).collect()
    }

    /// The inputs of a node that has two.
    pub(crate) fn pair(&self) -> Option<[ValueId; 2]> {
        self.values()?.try_into().ok()
    }

    pub(crate) fn constant(&self, position: usize) -> Option<&Array> {
        self.input(position)?.fact.constant()
    }

    pub(crate) fn ints(&self, position: usize) -> Option<Vec<i64>> {
        self.input(position)?.fact.ints()
    }

    pub(crate) fn shape(&self, position: usize) -> &Shape {
        self.input(position).map_or(&Shape::UNKNOWN, |input| input.fact.shape())
    }

    /// Writes the node anew for another first input. Its other inputs are constants.
    pub(crate) fn applied_to(&self, builder: &mut Builder<'_>, first: Operand) -> Result<Operand> {
        let constant = |position| self.constant(position).as_term();
        let inputs = [first.as_term()].into_iter().chain((1..self.inputs.len()).map(constant));
        builder.build(Term::Call(self.op, inputs.collect(), self.attributes.clone()))
    }

    /// The attribute `axis`, counted from the first axis of the first input.
    pub(crate) fn axis(&self) -> Option<usize> {
        resolve_axis(self.operation().optional_int("axis")?, self.shape(0).rank()?).ok()
    }

    /// The axes that a reduction removes, in order.
    pub(crate) fn reduced_axes(&self) -> Option<Dims> {
        let rank = self.shape(0).rank().filter(|_| self.op.is_reduction())?;
        let listed = if self.input(1).is_some() { self.ints(1)? } else { Vec::new() };
        let mut axes = resolve_axes(&listed, rank).ok()?;
        if axes.is_empty() && !self.operation().flag("noop_with_empty_axes") {
            axes.extend(0..rank);
        }
        axes.arrange();
        Some(axes)
    }

    /// For each axis of a Transpose's result, the axis of its input.
    pub(crate) fn order(&self) -> Option<Dims> {
        let listed = self.operation().optional_ints("perm").map(<[i64]>::len);
        let rank = listed.or(self.shape(0).rank()).filter(|_| self.op == Op::Transpose)?;
        transpose_order(&self.operation(), rank).ok()
    }

    /// The starts, ends and steps of a Slice, by axis. A bound is `None` unless it is a constant.
    pub(crate) fn slices(&self) -> Option<Vec<AxisSlice>> {
        let [starts, ends] = [1, 2].map(|position| self.input(position)?.fact.sizes());
        let (starts, ends) = starts.zip(ends).filter(|_| self.op == Op::Slice)?;
        let listed = |position, default: Vec<i64>| match self.input(position) {
            Some(_) => self.ints(position),
            None => Some(default),
        };
        let axes =
            resolve_axes(&listed(3, (0..starts.len() as i64).collect())?, self.shape(0).rank()?);
        let steps = listed(4, vec![1; starts.len()])?;
        let slice = |(at, axis): (usize, usize)| {
            let (start, end) = (starts.get(at)?.fixed(), ends.get(at)?.fixed());
            Some(AxisSlice { axis, start, end, step: *steps.get(at)? })
        };
        axes.ok()?.into_iter().enumerate().map(slice).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AxisSlice {
    pub(crate) axis: usize,
    pub(crate) start: Option<i64>,
    pub(crate) end: Option<i64>,
    pub(crate) step: i64,
}
