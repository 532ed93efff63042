//! Mends operands that repeat one slice along an axis whose size changes.
//!
//! Such an operand is narrowed to that slice. It then broadcasts, or is expanded to the new size.

use super::Size;
use super::follower::Follower;
use super::lists::Entry;
use crate::edit::Meaning;
use crate::graph::{Head, NodeId, ValueId, WorkGraph};
use crate::{Array, Dim, Op, Result, emit, error};

/// How many nodes may lie between an operand and what repeated it.
const MAX_DEPTH: usize = 8;

impl Follower<'_, '_> {
    /// For inputs that broadcast, except on their last `own_axes`.
    pub(super) fn narrow_operands(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        own_axes: usize,
    ) -> Result<()> {
        let all = self.all_input_sizes(graph, node);
        for (position, sizes) in all.iter().enumerate() {
            for (from_end, size) in sizes.iter().rev().enumerate().skip(own_axes) {
                let mut others = all.iter().filter_map(|other| other.iter().rev().nth(from_end));
                let Some(other) = others.find(|other| lags(size, other)) else { continue };
                let input = graph[node].input(position).expect("it has sizes");
                if size.old != Dim::Fixed(1) {
                    self.narrow_input(graph, node, position, from_end)?;
                } else if !self.depends_on_data(input) && sizes.iter().any(|it| it.old != size.old)
                {
                    self.stretched.push((other.clone(), node, input));
                }
            }
        }
        Ok(())
    }

    pub(super) fn narrow_bias(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        gemm: &Meaning,
    ) -> Result<()> {
        let axis = usize::from(gemm.operation().flag("transA"));
        let rows = self.input_sizes(graph, node, 0).and_then(|sizes| sizes.get(axis).cloned());
        match (self.input_sizes(graph, node, 2).as_deref(), rows) {
            (Some([own, _]), Some(rows)) if own.old != Dim::Fixed(1) && lags(own, &rows) => {
                self.narrow_input(graph, node, 2, 1)
            }
            _ => Ok(()),
        }
    }

    /// Expand keeps an axis for which it is asked for 1.
    pub(super) fn follow_expand(&mut self, graph: &mut WorkGraph, node: NodeId) -> Result<()> {
        let (input, baked) = (
            self.input_sizes(graph, node, 0).unwrap_or_default(),
            self.baked_entries(graph, node, 1),
        );
        let pairs = baked.into_iter().enumerate().rev().zip(input.iter().rev());
        let stale = pairs.filter(|((_, asked), size)| {
            size.changes() && asked.is_some_and(|it| it != 1 && size.old == it.into())
        });
        let entries: Vec<_> = stale.map(|((at, _), _)| (at, Entry::Number(1))).collect();
        self.set_entries(graph, node, 1, &entries)
    }

    pub(super) fn stretch_parts(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        concat: &Meaning,
    ) -> Result<()> {
        let all = self.all_input_sizes(graph, node);
        let rank = concat.shape(0).rank().unwrap_or_default();
        for axis in (0..rank).filter(|&axis| Some(axis) != concat.axis()) {
            if let Some(size) =
                all.iter().filter_map(|sizes| sizes.get(axis)).find(|it| it.changes())
            {
                (0..all.len())
                    .try_for_each(|position| self.stretch(graph, node, position, axis, size))?;
            }
        }
        Ok(())
    }

    /// The lengths and the initial states of a recurrent layer have an entry for each sample.
    pub(super) fn stretch_states(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        layer: &Meaning,
    ) -> Result<()> {
        const LENGTHS: usize = 4;
        let batch_axis = usize::from(!layer.operation().flag("layout"));
        let Some(batch) =
            self.input_sizes(graph, node, 0).and_then(|it| it.get(batch_axis).cloned())
        else {
            return Ok(());
        };
        self.stretch(graph, node, LENGTHS, 0, &batch)?;
        [5, 6]
            .into_iter()
            .try_for_each(|state| self.stretch(graph, node, state, batch_axis, &batch))
    }

    pub(super) fn stretch(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        position: usize,
        axis: usize,
        size: &Size,
    ) -> Result<()> {
        let sizes = self.input_sizes(graph, node, position).unwrap_or_default();
        if !sizes.get(axis).is_some_and(|own| lags(own, size)) {
            return Ok(());
        }
        self.narrow_input(graph, node, position, sizes.len() - 1 - axis)?;
        let ones = self.constants.get(graph, &Array::vector(vec![1_i64; sizes.len()]), None);
        self.released.push(ones);
        let entry = self.scaled_entry(&size.old, vec![size.clone()])?;
        let shape = self.edited_list(graph, node, ones, &[(axis, entry)])?;
        let [narrow, shape] =
            [graph[node].input(position).expect("it has sizes"), shape].map(|it| graph.operand(it));
        let wide =
            self.write_before(graph, node, |builder| emit!(builder, Expand(narrow, shape)))?;
        self.set_input(graph, node, position, wide.value.expect("the builder writes"));
        Ok(())
    }

    fn narrow_input(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        position: usize,
        from_end: usize,
    ) -> Result<()> {
        let input = graph[node].input(position).expect("it has sizes");
        let narrow = self.narrowed(graph, node, input, from_end, MAX_DEPTH)?.ok_or_else(|| {
            let (name, size) = (graph[input].name(), graph[input].fact.shape().dim(-1 - from_end as i64));
            error!("{} reads `{name}`, which keeps the old size {size} and is no repetition of one slice", graph[node].op_type)
        })?;
        if narrow != input {
            self.set_input(graph, node, position, narrow);
        }
        Ok(())
    }

    /// A value of size 1 on one axis that broadcasts to `value`, for nodes from `node` on.
    fn narrowed(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        value: ValueId,
        from_end: usize,
        depth: usize,
    ) -> Result<Option<ValueId>> {
        let shape = graph[value].fact.shape().clone();
        let Some(rank) = shape.rank() else { return Ok(None) };
        let Some(axis) = rank.checked_sub(from_end + 1) else { return Ok(Some(value)) };
        if shape.dim(axis as i64) == Dim::Fixed(1) {
            // An input that keeps its size is more likely forgotten than meant to be repeated.
            return Ok(Some(value).filter(|_| depth < MAX_DEPTH || !self.depends_on_data(value)));
        }
        if let Some(array) = graph[value].fact.constant().filter(|_| self.is_baked(graph, value)) {
            let (slice, name) = (only_slice(array, axis), graph[value].name().clone());
            return Ok(slice.map(|slice| self.constants.get(graph, &slice, Some(name))));
        }
        let Some(maker) = graph[value].producer().filter(|_| depth > 0) else { return Ok(None) };
        let Some(roles) = roles(graph, maker, axis, from_end) else { return Ok(None) };
        let mut inputs = graph[maker].inputs().to_vec();
        for (input, role) in inputs.iter_mut().zip(roles) {
            let Some(old) = *input else { continue };
            let new = match role {
                Role::Unchanged => Some(old),
                Role::List(at) => {
                    Some(self.edited_list(graph, node, old, &[(at, Entry::Number(1))])?)
                }
                Role::Operand(from_end) => self.narrowed(graph, node, old, from_end, depth - 1)?,
            };
            let Some(new) = new else { return Ok(None) };
            *input = Some(new);
        }
        let mut dims = shape.dims().unwrap_or_default().to_vec();
        dims[axis] = Dim::Fixed(1);
        let (head, ty) = (
            Head::clone(&graph[maker]),
            graph[value].fact.ty.map_shapes(&mut |_| dims.clone().into()),
        );
        let copy = self
            .write_before(graph, node, |builder| Ok(builder.add(head, inputs, &[], [ty.into()])))?;
        let result = graph[copy].results()[0];
        graph[result].declared = Default::default();
        Ok(Some(result))
    }

    /// Whether a value that is a constant in the probe is one at every size.
    fn is_baked(&self, graph: &WorkGraph, value: ValueId) -> bool {
        let old = self.before.graph;
        graph[value].stored_constant().is_some()
            || old.has(value) && old[value].fact == graph[value].fact
    }
}

/// What an input has to do with one axis of its node's result.
#[derive(Clone, Copy)]
enum Role {
    Unchanged,
    /// It lists the sizes, with that of the axis at this position.
    List(usize),
    /// It has the axis, this far from its last.
    Operand(usize),
}

/// `None` if the node does more along the axis than to repeat or to keep it.
fn roles(graph: &WorkGraph, node: NodeId, axis: usize, from_end: usize) -> Option<Vec<Role>> {
    let meaning = Meaning::of(graph, node)?;
    let list = |position| {
        let length = usize::try_from(meaning.shape(position).dim(0).fixed()?).ok()?;
        Some(length.checked_sub(from_end + 1).map_or(Role::Unchanged, Role::List))
    };
    Some(match meaning.op {
        Op::ConstantOfShape => vec![list(0)?],
        Op::Expand => vec![Role::Operand(from_end), list(1)?],
        Op::Tile if meaning.shape(0).dim(axis as i64) == Dim::Fixed(1) => {
            vec![Role::Unchanged, list(1)?]
        }
        Op::Gather => {
            let (first, count) = (meaning.axis()?, meaning.shape(1).rank()?);
            let from_last = (first + count).checked_sub(axis + 1).filter(|_| axis >= first)?;
            vec![Role::Unchanged, Role::Operand(from_last)]
        }
        op if op.is_elementwise() => vec![Role::Operand(from_end); graph[node].inputs().len()],
        _ => return None,
    })
}

/// Whether `own` has stayed at the size that `other` has left.
fn lags(own: &Size, other: &Size) -> bool {
    !own.changes() && other.changes() && own.old == other.old && own.old.fixed().is_some()
}

/// The slice along `axis`, if all are equal.
fn only_slice(array: &Array, axis: usize) -> Option<Array> {
    let slice = |index| array.clone().sliced(axis, index, 1, 1).ok();
    let first = slice(0)?.to_dense();
    (1..array.dims()[axis]).all(|index| slice(index).as_ref() == Some(&first)).then_some(first)
}
