//! Mends the shape that a Reshape asks for.

use super::Size;
use super::follower::Follower;
use super::lists::Entry;
use super::regroup::Factor;
use crate::edit::Meaning;
use crate::graph::{NodeId, WorkGraph};
use crate::{Dim, Result, Shape, ensure};

const SHAPE: usize = 1;

/// How a Reshape spells one size.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    Number,
    /// A 0, for the input's size on that axis.
    Copy,
    /// A -1.
    Wildcard,
    Computed,
}

/// One axis of a Reshape's result.
pub(super) struct Request {
    pub(super) spelling: Spelling,
    /// The size that it had, and what the unmended node asks for in the probe.
    pub(super) size: Size,
}

impl Request {
    /// Whether it follows a change by itself.
    pub(super) fn adapts(&self) -> bool {
        matches!(self.spelling, Spelling::Copy | Spelling::Computed) && self.size.changes()
    }
}

impl Follower<'_, '_> {
    pub(super) fn follow_reshape(
        &mut self,
        graph: &mut WorkGraph,
        node: NodeId,
        meaning: &Meaning,
    ) -> Result<()> {
        let input =
            self.input_sizes(graph, node, 0).filter(|sizes| sizes.iter().any(Size::changes));
        let Some((input, requests)) = input.zip(self.requests(graph, node, meaning)) else {
            return self.refuse_if_baked(graph, node, meaning);
        };
        let placed = self.place_factors(node, &input, &requests);
        let old: Vec<_> = requests.iter().map(|request| request.size.old.clone()).collect();
        let wanted = placed.as_ref().map(|held| self.note_merges(&old, held)).map_err(Clone::clone);
        if self.computes_its_shape(&requests, meaning.shape(0)) {
            return Ok(());
        }
        let (held, wanted) = (placed?, wanted?);
        let is_right = |axis: usize| {
            let Request { spelling, size } = &requests[axis];
            let is_beyond_inference = *spelling == Spelling::Computed && size.new.fixed().is_none();
            let is_idle = held[axis].is_empty() && !requests[axis].adapts();
            *spelling == Spelling::Wildcard
                || size.new == wanted[axis]
                || is_idle
                || is_beyond_inference
        };
        let wrong: Vec<_> = (0..requests.len()).filter(|&axis| !is_right(axis)).collect();
        if wrong.is_empty() {
            return Ok(());
        }
        let is_nonzero =
            |it: &Request| it.spelling != Spelling::Computed && it.size.old != Dim::Fixed(0);
        if requests.iter().all(is_nonzero) {
            graph[node].attributes.remove("allowzero");
        }
        let allows_zero = graph.operation(node).is_some_and(|it| it.flag("allowzero"));
        let wrong = wrong
            .into_iter()
            .map(|axis| (axis, Size { old: old[axis].clone(), new: wanted[axis].clone() }));
        let entries = self.spell(wrong, &input, &requests, &held, allows_zero)?;
        self.set_entries(graph, node, SHAPE, &entries)
    }

    /// `None` unless the rank of the result is known.
    fn requests(&self, graph: &WorkGraph, node: NodeId, meaning: &Meaning) -> Option<Vec<Request>> {
        let (old, asked) = (self.old_result(node).dims()?, graph.input_fact(node, SHAPE).sizes()?);
        let request = |((axis, baked), (old, asked)): ((i64, Option<i64>), (&Dim, Dim))| {
            let (spelling, new) = match baked {
                None => (Spelling::Computed, asked),
                Some(-1) => (Spelling::Wildcard, Dim::Unknown),
                Some(0) if !meaning.operation().flag("allowzero") => {
                    (Spelling::Copy, meaning.shape(0).dim(axis))
                }
                Some(_) => (Spelling::Number, asked),
            };
            Request { spelling, size: Size { old: old.clone(), new } }
        };
        let baked = (0..).zip(self.baked_entries(graph, node, SHAPE));
        (old.len() == asked.len()).then(|| baked.zip(old.iter().zip(asked)).map(request).collect())
    }

    /// Whether the model works the whole shape out, and so knows best where each size goes.
    fn computes_its_shape(&self, requests: &[Request], input: &Shape) -> bool {
        let has = |spelling| requests.iter().any(|request| request.spelling == spelling);
        let count: Dim = requests.iter().map(|request| &request.size.new).product();
        let may_be_baked =
            |it: &Request| it.spelling == Spelling::Number && self.before.replaces(&it.size.old);
        let fits = count.is(&input.element_count())
            || count == Dim::Unknown && !requests.iter().any(may_be_baked);
        has(Spelling::Computed) && !has(Spelling::Wildcard) && fits
    }

    /// Uses 0 and -1 where it can, since they need no nodes.
    fn spell(
        &self,
        wrong: impl Iterator<Item = (usize, Size)>,
        input: &[Size],
        requests: &[Request],
        held: &[Vec<Factor>],
        allows_zero: bool,
    ) -> Result<Vec<(usize, Entry)>> {
        let unchanged = |axis: usize| {
            requests[axis].size.old.fixed().filter(|&size| size > 0 && held[axis].is_empty())
        };
        let wildcard = requests.iter().position(|request| request.spelling == Spelling::Wildcard);
        // A wildcard that stands for a fixed size is free for another axis.
        let mut entries =
            Vec::from_iter(wildcard.and_then(|axis| Some((axis, Entry::Number(unchanged(axis)?)))));
        let mut has_wildcard = wildcard.is_some() && entries.is_empty();
        for (axis, size) in wrong {
            let entry = match unchanged(axis) {
                Some(number) => Entry::Number(number),
                None if !allows_zero && input.get(axis) == Some(&size) => Entry::Number(0),
                None if !allows_zero && !std::mem::replace(&mut has_wildcard, true) => {
                    Entry::Number(-1)
                }
                None => self.scaled_entry(
                    &size.old,
                    held[axis].iter().map(|it| it.size.clone()).collect(),
                )?,
            };
            entries.push((axis, entry));
        }
        Ok(entries)
    }

    /// For a Reshape in whose input no size is seen to change. One that is not known may.
    fn refuse_if_baked(&self, graph: &WorkGraph, node: NodeId, meaning: &Meaning) -> Result<()> {
        let is_vague = meaning
            .value(0)
            .is_some_and(|it| self.is_affected(Some(it)) && self.depends_on_data(it))
            && meaning.shape(0).to_fixed().is_none();
        let baked = self.baked_entries(graph, node, SHAPE);
        let is_rigid =
            !baked.is_empty() && baked.iter().all(|entry| entry.is_some_and(|size| size > 0));
        let has_old_size = baked.iter().flatten().any(|&size| self.before.replaces(&size.into()));
        ensure!(
            !(is_vague && (is_rigid || has_old_size)),
            "its constant shape may hold the old size, but the shape of its input is not known"
        );
        Ok(())
    }
}
