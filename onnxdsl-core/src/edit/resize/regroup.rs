//! Finds the axes of a Reshape's result that the changing sizes of its input end up in.
//!
//! A Reshape keeps the order of the elements. So a size belongs to the axis of the result that has
//! the same elements before and after it. A size of 1 may fit several.

use super::Size;
use super::follower::Follower;
use super::lists::Entry;
use super::search::Question;
use crate::edit::Meaning;
use crate::graph::{NodeId, WorkGraph};
use crate::{Dim, Result, bail, ensure};

const SHAPE: usize = 1;
const WILDCARD: i64 = -1;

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

    /// The axes of size 1 that have `before` elements before them.
    fn singles_at(self, before: &Dim) -> Vec<usize> {
        (0..self.0.len())
            .filter(|&it| self.0[it] == Dim::Fixed(1) && self.before(it) == *before)
            .collect()
    }
}

impl Follower<'_, '_> {
    pub(super) fn follow_reshape(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        let baked = self.baked_entries(graph, node, SHAPE);
        let asked = graph.input_fact(node, SHAPE).sizes().unwrap_or_default();
        let old_result = self.before.graph[graph[node].results()[0]].fact.shape().clone();
        let (Some(input), Some(result)) = (self.input_sizes(graph, node, 0), old_result.dims())
        else {
            return self.refuse_if_baked(graph, node, &baked);
        };
        if !input.iter().any(Size::changes) || baked.len() != result.len() {
            let is_vague = |size: &Size| size.new.fixed().is_none();
            let is_opaque =
                self.comes_from_unknown_operator(graph, node) && input.iter().any(is_vague);
            return if is_opaque { self.refuse_if_baked(graph, node, &baked) } else { Ok(()) };
        }
        let copies = |axis: usize| baked[axis] == Some(0) && !meaning.operation().flag("allowzero");
        let now = |axis: usize| {
            if copies(axis) { meaning.shape(0).dim(axis as i64) } else { asked[axis].clone() }
        };
        let adapts = |axis: usize| {
            baked[axis].is_none() && now(axis) != result[axis]
                || copies(axis) && input.get(axis).is_some_and(Size::changes)
        };
        let is_computed = baked.contains(&None) && !baked.contains(&Some(WILDCARD));
        let count: Dim = Vec::from_iter((0..result.len()).map(now)).iter().product();
        let fits = is_computed
            && (count == Dim::Unknown
                && !baked.iter().flatten().any(|&it| self.before.replaces(&it.into()))
                || count.is(&meaning.shape(0).element_count()));
        let placed = self.place_factors(node, &input, result, &baked, &adapts);
        let held = match placed {
            Err(_) if fits => return Ok(()),
            placed => placed?,
        };
        let wanted = self.note_merges(result, &held);
        let is_wrong = |axis: &usize| {
            let is_unknown = baked[*axis].is_none() && asked[*axis].fixed().is_none();
            let is_idle = held[*axis].is_empty() && !adapts(*axis);
            !(fits
                || is_unknown
                || is_idle
                || baked[*axis] == Some(WILDCARD)
                || now(*axis) == wanted[*axis])
        };
        let wrong: Vec<_> = (0..result.len()).filter(is_wrong).collect();
        if wrong.is_empty() {
            return Ok(());
        }

        let mut entries = Vec::new();
        let may_copy = !meaning.operation().flag("allowzero")
            || baked.iter().all(|it| it.is_some_and(|it| it != 0));
        let mut wildcard = baked.iter().position(|&entry| entry == Some(WILDCARD));
        // A wildcard that stands for a fixed size is free for another axis.
        if let Some((axis, size)) = wildcard.and_then(|it| {
            Some((it, result[it].fixed().filter(|&size| size > 0 && held[it].is_empty())?))
        }) {
            entries.push((axis, Entry::Number(size)));
            wildcard = None;
        }
        for axis in wrong {
            let size = Size { old: result[axis].clone(), new: wanted[axis].clone() };
            let entry = match result[axis].fixed() {
                Some(size) if held[axis].is_empty() => Entry::Number(size),
                _ if may_copy && input.get(axis) == Some(&size) => Entry::Number(0),
                _ if may_copy && wildcard.replace(axis).is_none() => Entry::Number(WILDCARD),
                _ => self.scaled_entry(
                    &result[axis],
                    held[axis].iter().map(|it| it.size.clone()).collect(),
                )?,
            };
            entries.push((axis, entry));
        }
        if may_copy {
            graph[node].attributes.remove("allowzero");
        }
        self.set_entries(graph, node, SHAPE, &entries)
    }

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
    fn place_factors(
        &mut self,
        node: NodeId,
        input: &[Size],
        result: &[Dim],
        baked: &[Option<i64>],
        adapts: &dyn Fn(usize) -> bool,
    ) -> Result<Vec<Vec<Factor>>> {
        let old: Vec<_> = input.iter().map(|size| size.old.clone()).collect();
        let (from, to) = (Axes(&old), Axes(result));
        let (mut held, mut first_open) = (vec![Vec::<Factor>::new(); result.len()], 0);
        for (about, (factor, whole_axis)) in self.factors(input).into_iter().enumerate() {
            let is_wildcard = |axis: usize| baked[axis] == Some(WILDCARD);
            let is_exact = |axis: usize| result[axis] == factor.size.old && held[axis].is_empty();
            let mut axes: Vec<_> =
                (first_open..result.len()).filter(|&it| to.holds(it, &factor)).collect();
            if axes.is_empty() {
                let is_open = |&axis: &usize| {
                    to.overlaps(axis, &factor) && (is_wildcard(axis) || adapts(axis))
                };
                axes.extend((first_open..result.len()).filter(is_open));
            }
            let (singles_from, singles_to) =
                (from.singles_at(&factor.before), to.singles_at(&factor.before));
            let twin = singles_from
                .iter()
                .position(|&it| Some(it) == whole_axis)
                .filter(|_| singles_from.len() == singles_to.len());
            prefer(&mut axes, |axis| adapts(axis) && held[axis].is_empty());
            prefer(&mut axes, |axis| twin.is_some_and(|twin| singles_to[twin] == axis));
            prefer(&mut axes, is_exact);
            if !axes.iter().any(|&axis| is_exact(axis)) {
                prefer(&mut axes, is_wildcard);
                // Tools merge a batch with the axes that follow it.
                axes.reverse();
            }
            let question = Question { input: input.to_vec(), old_result: result.into(), about };
            let Some(&axis) = axes.get(self.choices.pick(node, question, axes.len())) else {
                bail!(
                    "it is not clear which axis of {} is to grow with the size {}",
                    crate::Shape::from(result),
                    factor.size.old
                );
            };
            let (before, after) = (
                factor.before.exact_div(&to.before(axis)),
                factor.after.exact_div(&to.after(axis)),
            );
            held[axis].push(Factor { before, size: factor.size, after });
            first_open = axis;
        }
        Ok(held)
    }

    /// Gives the size of each axis in the probe.
    fn note_merges(&mut self, result: &[Dim], held: &[Vec<Factor>]) -> Vec<Dim> {
        let merged = |(old, factors): (&Dim, &Vec<Factor>)| {
            let sizes = || factors.iter().map(|factor| &factor.size);
            let (was, is): (Dim, Dim) =
                (sizes().map(|it| &it.old).product(), sizes().map(|it| &it.new).product());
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

    fn comes_from_unknown_operator(&self, graph: &WorkGraph, node: NodeId) -> bool {
        graph[node]
            .input(0)
            .and_then(|it| graph[it].producer())
            .is_some_and(|it| graph[it].op.is_none())
    }

    /// For a Reshape of which it is not known what reaches it.
    fn refuse_if_baked(
        &self,
        graph: &WorkGraph,
        node: NodeId,
        baked: &[Option<i64>],
    ) -> Result<()> {
        let is_rigid =
            !baked.is_empty() && baked.iter().all(|entry| entry.is_some_and(|size| size > 0));
        let has_old_size = baked.iter().flatten().any(|&size| self.before.replaces(&size.into()));
        ensure!(
            !self.is_affected(graph[node].input(0)) || !(is_rigid || has_old_size),
            "its constant shape may hold the old size, but the shape of its input is not known"
        );
        Ok(())
    }
}

/// Keeps the axes that pass the test, if any does.
fn prefer(axes: &mut Vec<usize>, is_better: impl Fn(usize) -> bool) {
    if axes.iter().any(|&axis| is_better(axis)) {
        axes.retain(|&axis| is_better(axis));
    }
}
