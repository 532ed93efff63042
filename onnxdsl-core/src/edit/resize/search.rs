//! Chooses where a constant can follow a size in more than one way.

use rustc_hash::FxHashSet;

use super::Size;
use super::follower::{Before, Follower};
use crate::convert::Survey;
use crate::graph::{NodeId, ValueId, WorkGraph};
use crate::{Error, Result, Shape};

/// Each attempt infers the whole graph.
const MAX_ATTEMPTS: usize = 64;

/// A graph whose constants follow the new sizes.
pub(super) struct Solution {
    pub(super) graph: WorkGraph,
    pub(super) mended: Vec<NodeId>,
    /// What the mended nodes used to read.
    pub(super) released: Vec<ValueId>,
    /// The axes whose declared sizes no longer hold.
    pub(super) moved: FxHashSet<(ValueId, i64)>,
    /// What the user should know.
    pub(super) notes: Vec<String>,
}

/// The layers of a model are alike, so nodes that see the same sizes share their choice.
#[derive(Clone, PartialEq)]
pub(super) struct Question {
    pub(super) input: Vec<Size>,
    pub(super) old_result: Shape,
    pub(super) about: usize,
}

#[derive(Clone)]
struct Choice {
    question: Question,
    /// The first that asked it.
    node: NodeId,
    count: usize,
    taken: usize,
}

#[derive(Clone, Default)]
pub(super) struct Choices(Vec<Choice>);

impl Choices {
    /// One of `count` ways, of which the first is the likeliest.
    pub(super) fn pick(&mut self, node: NodeId, question: Question, count: usize) -> usize {
        if count < 2 {
            return 0;
        }
        let known =
            self.0.iter().find(|choice| choice.question == question && choice.count == count);
        known.map(|choice| choice.taken).unwrap_or_else(|| {
            self.0.push(Choice { question, node, count, taken: 0 });
            0
        })
    }

    /// Takes the next way at the latest choice that has one left.
    fn advance(&mut self) -> bool {
        while self.0.pop_if(|last| last.taken + 1 == last.count).is_some() {}
        self.0.last_mut().map(|last| last.taken += 1).is_some()
    }
}

/// `probe` is the old graph with the inputs' sizes of the probe.
pub(super) fn search<'a>(
    before: &Before<'_>,
    probe: &WorkGraph,
    survey: impl Fn() -> Survey<'a>,
) -> Result<Solution> {
    let attempt =
        |choices: &mut Choices| Follower::go(before, probe.clone(), &mut survey(), choices);
    let (mut choices, mut furthest) = (Choices::default(), None::<(usize, Error)>);
    let mut attempts = 0..MAX_ATTEMPTS;
    let mut best = loop {
        match attempt(&mut choices) {
            Ok(solution) => break solution,
            Err(failure) => {
                furthest = furthest.filter(|known| known.0 >= failure.0).or(Some(failure))
            }
        }
        if !choices.advance() || attempts.next().is_none() {
            return Err(furthest.expect("it has failed").1);
        }
    };
    // Of two ways that both fit, the one with less to warn of is taken.
    let mut guesses = Vec::new();
    for (position, Choice { node, count, taken, .. }) in choices.0.clone().into_iter().enumerate() {
        for (other, _) in (taken + 1..count).zip(&mut attempts) {
            let mut varied = choices.clone();
            varied.0[position].taken = other;
            match attempt(&mut varied) {
                Ok(rival) if rival.notes.len() < best.notes.len() => {
                    (best, choices) = (rival, varied)
                }
                Ok(rival) if rival.notes.len() == best.notes.len() => guesses.push(node),
                _ => {}
            }
        }
    }
    guesses.dedup();
    best.notes.extend(guesses.into_iter().map(|node| {
        let label = before.graph.outline(node).label();
        format!("{label} can follow the new size in more than one way, and the likeliest was taken; check a result")
    }));
    Ok(best)
}
