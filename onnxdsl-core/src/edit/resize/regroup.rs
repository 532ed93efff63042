//! Finds the axes of a Reshape's result that the changing sizes of its input end up in.
//!
//! A Reshape keeps the order of the elements. So a size belongs to the axis of the result that has
//! the same elements before and after it. A size of 1 may fit several.

use super::Size;
use super::follower::Follower;
use super::reshape::{Request, Spelling};
use super::search::Question;
use crate::edit::Meaning;
use crate::graph::{NodeId, WorkGraph};
use crate::{Dim, Result, Shape, bail};

/// A changing size within an axis or a tensor, with the products of the old sizes on its two sides.
#[derive(Clone, Debug)]
pub(super) struct Factor {
    pub(super) before: Dim,
    pub(super) size: Size,
    pub(super) after: Dim,
}

/// The old sizes of a tensor.
#[derive(Clone, Copy)]
struct Axes<'a>(&'a [Dim]);

impl Axes<'_> {
    fn before(self, axis: usize) -> Dim {
        self.0[..axis].iter().product()
    }

    fn after(self, axis: usize) -> Dim {
        self.0[axis + 1..].iter().product()
    }

    /// Where a size beside the axis is not known, its other side decides.
    fn holds(self, axis: usize, factor: &Factor) -> bool {
        let fits = |outside: Dim, offset: &Dim| {
            let inside = offset.exact_div(&outside) * &factor.size.old;
            self.0[axis].exact_div(&inside) != Dim::Unknown
        };
        fits(self.before(axis), &factor.before) || fits(self.after(axis), &factor.after)
    }

    /// Whether a size that is split up has a part in the axis.
    fn overlaps(self, axis: usize, factor: &Factor) -> bool {
        let starts_later = self.before(axis).exact_div(&(&factor.before * &factor.size.old));
        let ends_earlier = factor.before.exact_div(&self.before(axis + 1));
        starts_later == Dim::Unknown && ends_earlier == Dim::Unknown
    }

    /// Where both have equally many axes of size 1 at one place, these go together in order.
    fn twin_in(self, other: Self, axis: usize) -> Option<usize> {
        let singles = |axes: Self| {
            let is_there =
                |&it: &usize| axes.0[it] == Dim::Fixed(1) && axes.before(it) == self.before(axis);
            Vec::from_iter((0..axes.0.len()).filter(is_there))
        };
        let (own, theirs) = (singles(self), singles(other));
        own.iter()
            .position(|&it| it == axis)
            .filter(|_| own.len() == theirs.len())
            .map(|at| theirs[at])
    }

    /// The axes from `first` on that a factor may go to, the likeliest first.
    fn homes(
        self,
        first: usize,
        factor: &Factor,
        twin: Option<usize>,
        requests: &[Request],
        is_taken: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let is_wildcard = |axis: usize| requests[axis].spelling == Spelling::Wildcard;
        let is_exact = |axis: usize| self.0[axis] == factor.size.old && !is_taken(axis);
        let mut axes: Vec<_> = (first..self.0.len()).filter(|&it| self.holds(it, factor)).collect();
        if axes.is_empty() {
            let is_open = |axis: usize| is_wildcard(axis) || requests[axis].adapts();
            axes.extend(
                (first..self.0.len()).filter(|&it| self.overlaps(it, factor) && is_open(it)),
            );
        }
        prefer(&mut axes, |axis| requests[axis].adapts() && !is_taken(axis));
        prefer(&mut axes, |axis| Some(axis) == twin);
        prefer(&mut axes, is_exact);
        if !axes.iter().any(|&axis| is_exact(axis)) {
            prefer(&mut axes, is_wildcard);
            // Tools merge a batch with the axes that follow it.
            axes.reverse();
        }
        axes
    }
}

impl Follower<'_, '_> {
    /// Flatten needs no mending, but a Reshape may later undo it.
    pub(super) fn note_flattening(&mut self, graph: &WorkGraph, node: NodeId, meaning: &Meaning) {
        let Some(input) = self.input_sizes(graph, node, 0) else { return };
        // The axis may also be the rank itself.
        let split = meaning.axis().unwrap_or(input.len());
        for part in [&input[..split], &input[split..]] {
            let merged = [part.iter().map(|size| &size.old).product()];
            let factors = self.factors(part).into_iter().map(|(factor, _)| factor).collect();
            self.note_merges(&merged, &[factors]);
        }
    }

    /// The changing sizes of a tensor in order, each with its axis if it is all of that.
    fn factors(&self, sizes: &[Size]) -> Vec<(Factor, Option<usize>)> {
        let old: Vec<_> = sizes.iter().map(|size| size.old.clone()).collect();
        let mut factors = Vec::new();
        for (axis, size) in sizes.iter().enumerate().filter(|(_, size)| size.changes()) {
            let (before, after) = (Axes(&old).before(axis), Axes(&old).after(axis));
            match self.merges.get(size) {
                None => factors.push((Factor { before, size: size.clone(), after }, Some(axis))),
                Some(parts) => factors.extend(parts.iter().map(|it| {
                    (
                        Factor {
                            before: &before * &it.before,
                            size: it.size.clone(),
                            after: &after * &it.after,
                        },
                        None,
                    )
                })),
            }
        }
        factors
    }

    /// For each axis of the result, the factors that it holds.
    pub(super) fn place_factors(
        &mut self,
        node: NodeId,
        input: &[Size],
        requests: &[Request],
    ) -> Result<Vec<Vec<Factor>>> {
        let old: Vec<_> = input.iter().map(|size| size.old.clone()).collect();
        let result: Vec<_> = requests.iter().map(|request| request.size.old.clone()).collect();
        let (from, to) = (Axes(&old), Axes(&result));
        let (mut held, mut first_open) = (vec![Vec::<Factor>::new(); result.len()], 0);
        for (about, (factor, whole_axis)) in self.factors(input).into_iter().enumerate() {
            let twin = whole_axis.and_then(|axis| from.twin_in(to, axis));
            let is_taken = |axis: usize| !held[axis].is_empty();
            let axes = to.homes(first_open, &factor, twin, requests, is_taken);
            let question = Question { input: input.to_vec(), old_result: result[..].into(), about };
            let Some(&axis) = axes.get(self.choices.pick(node, question, axes.len())) else {
                let (shape, size) = (Shape::from(&result[..]), factor.size.old);
                bail!("it is not clear which axis of {shape} is to grow with the size {size}");
            };
            let before = factor.before.exact_div(&to.before(axis));
            held[axis].push(Factor {
                before,
                after: factor.after.exact_div(&to.after(axis)),
                ..factor
            });
            first_open = axis;
        }
        Ok(held)
    }

    /// Gives the size of each axis in the probe.
    pub(super) fn note_merges(&mut self, result: &[Dim], held: &[Vec<Factor>]) -> Vec<Dim> {
        let merged = |(old, factors): (&Dim, &Vec<Factor>)| {
            let Size { old: was, new: is } = Size::product(factors.iter().map(|it| &it.size));
            let size = Size { old: old.clone(), new: (is * old).exact_div(&was) };
            let is_placed = |it: &Factor| {
                it.before != Dim::Unknown && it.after != Dim::Unknown && it.size != size
            };
            if size.changes() && factors.iter().all(is_placed) {
                self.merges.insert(size.clone(), factors.clone());
            }
            size.new
        };
        result.iter().zip(held).map(merged).collect()
    }
}

/// Keeps the axes that pass the test, if any does.
fn prefer(axes: &mut Vec<usize>, is_better: impl Fn(usize) -> bool) {
    if axes.iter().any(|&axis| is_better(axis)) {
        axes.retain(|&axis| is_better(axis));
    }
}
