//! Mends constant indices into an axis whose size changes.
//!
//! PyTorch spells "for each sample" with a table of indices whose first axis counts the samples.
//! Such a table is continued to the new size. Other constant indices may be in doubt.

use super::Size;
use super::follower::Follower;
use crate::edit::Meaning;
use crate::graph::{NodeId, WorkGraph};
use crate::{Array, Dim, Op, Result, emit, ensure};

const INDICES: usize = 1;
const UPDATES: usize = 2;

impl Follower<'_, '_> {
    pub(super) fn follow_indices(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        let (Some(data), Some(indices)) =
            (self.input_sizes(graph, node, 0), meaning.value(INDICES))
        else {
            return Ok(());
        };
        let (was, is) = (self.before.graph.input_fact(node, INDICES), &graph[indices].fact);
        if self.depends_on_data(indices) || was != is {
            return Ok(());
        }
        let width = is.shape().dim(-1).fixed().map_or(data.len(), |width| width as usize);
        let indexed: Vec<_> = match meaning.op {
            Op::Gather => meaning.axis().into_iter().collect(),
            Op::GatherND | Op::ScatterND => (0..width.min(data.len())).collect(),
            _ => (0..data.len()).filter(|&axis| Some(axis) != meaning.axis()).collect(),
        };
        let changing: Vec<_> = indexed.into_iter().filter(|&axis| data[axis].changes()).collect();
        let Some(&axis) = changing.first() else { return Ok(()) };
        let (samples, stride) = match self.merges.get(&data[axis]).map(Vec::as_slice) {
            Some([only]) if only.before == Dim::Fixed(1) => (only.size.clone(), only.after.fixed()),
            Some(_) => (data[axis].clone(), None),
            None => (data[axis].clone(), Some(1)),
        };
        let step = match meaning.op {
            _ if changing != [0] || meaning.operation().flag("batch_dims") => None,
            Op::Gather => stride.map(|stride| vec![stride]),
            Op::GatherND | Op::ScatterND if is.rank() > Some(1) => {
                stride.map(|stride| [vec![stride], vec![0; width - 1]].concat())
            }
            _ => None,
        };
        if let Some((first, step)) =
            step.and_then(|step| Some((first_sample(is.constant()?, &samples, &step)?, step)))
        {
            return self.continue_indices(graph, node, &samples, &first, &step);
        }
        // A few positions at either end of an axis mean the same at any size.
        let last = data[axis].old.clone() - 1;
        let is_plain = meaning.op == Op::Gather && !self.merges.contains_key(&data[axis]);
        let spares_last =
            is.ints().is_some_and(|all| all.iter().all(|&index| Dim::Fixed(index) != last));
        ensure!(
            is_plain && spares_last,
            "its constant indices were made for the old size {}",
            data[axis].old
        );
        Ok(())
    }

    fn continue_indices(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        samples: &Size,
        first: &Array,
        step: &[i64],
    ) -> Result<()> {
        let count = self.scaled_entry(&samples.old, vec![samples.clone()])?;
        let column = [vec![-1], vec![1; first.rank() - 1]].concat();
        let indices = self.write_before(graph, node, |builder| {
            let (count, first) = (self.entry(builder, &count)?, builder.constant(first.clone())?);
            let offsets = emit!(
                builder,
                Mul(Reshape(Range(0_i64, Gather(count, 0_i64), 1_i64), column), step)
            )?;
            let offsets = builder.cast_like(&offsets, &first)?;
            emit!(builder, Add(first, offsets))
        })?;
        self.set_input(graph, node, INDICES, indices.value.expect("the builder writes"));
        if graph[node].is(Op::ScatterND) {
            self.stretch(graph, node, UPDATES, 0, samples)
        } else {
            Ok(())
        }
    }
}

/// The first slice of `indices`, if it has one for each sample and each is the last plus `step`.
fn first_sample(indices: &Array, samples: &Size, step: &[i64]) -> Option<Array> {
    let count = *indices
        .dims()
        .first()
        .filter(|&&count| count > 0 && samples.old == Dim::Fixed(count as i64))?;
    let (all, length) = (indices.to_i64s().ok()?, indices.len() / count);
    let fits = |(at, &index): (usize, &i64)| {
        let (own, step) = (all[at % length], step[at % step.len()]);
        (step == 0 || (0..step).contains(&own)) && index == own + (at / length) as i64 * step
    };
    all.iter().enumerate().all(fits).then(|| indices.clone().sliced(0, 0, 1, 1).ok())?
}
