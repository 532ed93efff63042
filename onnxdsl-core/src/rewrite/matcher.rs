//! Lays a pattern over a graph.
//!
//! The operators and the wiring must agree. If only a detail does not, such as an attribute, that is
//! a near miss, and the search goes on for a way to lay it that has none.

use rustc_hash::FxHashMap;

use super::Rule;
use super::alike::{Form, check_type};
use super::placement::Placement;
use crate::Arrange;
use crate::edit::{Argument, Part};
use crate::graph::{NodeId, ROOT, ValueId, WorkGraph};

/// Commutative operators can be laid in very many ways.
const MAX_STEPS: usize = 10_000;
/// The most operands that are tried in every order.
const MAX_SHUFFLED: usize = 5;

pub(super) enum Found {
    Nothing,
    /// With the reason.
    NearMiss(String),
    Match(Match),
}

pub(super) struct Match {
    pub(super) part: Part,
    /// For each input of the replacement. `None` for one that nothing reads.
    pub(super) arguments: Vec<Option<Argument>>,
    pub(super) placement: Placement,
}

/// `anchor` is to make the pattern's first output.
pub(super) fn find(rule: &Rule, graph: &WorkGraph, anchor: NodeId) -> Found {
    let mut search = Search { rule, graph, anchor, steps: 0, best: None };
    match search.lay(Overlay::default()) {
        Some(found) => Found::Match(found),
        None => search.best.map_or(Found::Nothing, |(_, reason)| Found::NearMiss(reason)),
    }
}

/// What the first nodes of the pattern stand for.
#[derive(Clone, Default)]
struct Overlay {
    nodes: Vec<NodeId>,
    values: FxHashMap<ValueId, Argument>,
    objections: Vec<String>,
}

struct Search<'a> {
    rule: &'a Rule,
    graph: &'a WorkGraph,
    anchor: NodeId,
    steps: usize,
    /// The nearest miss, with how many of the pattern's nodes and details it lacks.
    best: Option<((usize, usize), String)>,
}

impl Search<'_> {
    fn lay(&mut self, overlay: Overlay) -> Option<Match> {
        self.steps += 1;
        (self.steps <= MAX_STEPS).then_some(())?;
        let Some(&wanted) = self.rule.nodes.get(overlay.nodes.len()) else {
            return self
                .complete(&overlay)
                .map_err(|reason| self.note((0, overlay.objections.len()), reason))
                .ok();
        };
        let (pattern, graph) = (&self.rule.pattern, self.graph);
        let bound = |value: &ValueId| overlay.values.get(value);
        let candidates: Vec<_> = match pattern[wanted].results().iter().find_map(bound) {
            _ if overlay.nodes.is_empty() => vec![self.anchor],
            Some(result) => result.value.and_then(|it| graph[it].producer()).into_iter().collect(),
            None => {
                let shared =
                    pattern[wanted].inputs().iter().flatten().find_map(|it| bound(it)?.value)?;
                let mut readers: Vec<_> = graph.readers(shared).collect();
                readers.arrange();
                readers.dedup();
                readers
            }
        };
        let block = graph[self.anchor].parent();
        let mut candidates = candidates.into_iter().filter(|&node| graph[node].parent() == block);
        candidates.find_map(|node| self.lay_on(&overlay, wanted, node))
    }

    fn lay_on(&mut self, overlay: &Overlay, wanted: NodeId, node: NodeId) -> Option<Match> {
        let (pattern, graph) = (&self.rule.pattern, self.graph);
        let Some([own, theirs]) = Form::of_both((pattern, wanted), (graph, node)) else {
            let missing = self.rule.nodes.len() - overlay.nodes.len();
            if overlay.nodes.len() >= missing.max(2) {
                let (label, found, expected) =
                    (graph.outline(node).label(), &graph[node].op_type, &pattern[wanted].op_type);
                self.note(
                    (missing, 0),
                    format!("{label} is {found}, but the pattern has {expected} there"),
                );
            }
            return None;
        };
        let mut overlay = overlay.clone();
        overlay.nodes.push(node);
        for (position, &result) in pattern[wanted].results().iter().enumerate() {
            let made = graph[node].results().get(position).filter(|&&it| !graph[it].is_omitted());
            match made {
                Some(&value) => overlay.bind(result, Argument::of(graph, value))?,
                None => pattern[result].uses().is_empty().then_some(())?,
            }
        }
        let at_node = |reason: String| format!("{}: {reason}", graph.outline(node).label());
        overlay.objections.extend(own.compare_attributes(&theirs).map(at_node));
        let count = own.inputs.len().max(theirs.inputs.len());
        orders(count, own.is_commutative() && count <= MAX_SHUFFLED).into_iter().find_map(|order| {
            let mut overlay = overlay.clone();
            for (position, their_position) in order.into_iter().enumerate() {
                match (own.variable(position), theirs.input(their_position)) {
                    (Some(variable), Some(argument)) => overlay.bind(variable, argument.clone())?,
                    (Some(_), None) => {
                        overlay.objections.push(at_node(format!("it lacks its input {position}")))
                    }
                    (None, _) => overlay.objections.extend(
                        own.compare_constants(position, &theirs, their_position).map(at_node),
                    ),
                }
            }
            self.lay(overlay)
        })
    }

    /// Fails with the reason for a near miss.
    fn complete(&self, overlay: &Overlay) -> Result<Match, String> {
        let (pattern, graph) = (&self.rule.pattern, self.graph);
        let mut sizes = FxHashMap::default();
        for &input in pattern[ROOT].parameters() {
            if let Some(argument) = overlay.values.get(&input) {
                let own = &pattern[input];
                let name = argument.value.map_or(own.name(), |value| graph[value].name());
                check_type(&own.declared, &argument.fact.ty, &mut sizes)
                    .map_err(|it| format!("`{name}` {it}"))?;
            }
        }
        overlay.objections.first().cloned().map_or(Ok(()), Err)?;

        let mut part = Part::default();
        overlay
            .nodes
            .iter()
            .for_each(|node| part.nodes.extend((!part.nodes.contains(node)).then_some(node)));
        for output in pattern[ROOT].output_values().filter_map(|it| overlay.values.get(&it)?.value)
        {
            if part.outputs.contains(&output) {
                return Err(format!(
                    "`{}` would be two outputs of the pattern",
                    graph[output].name()
                ));
            }
            part.outputs.push(output);
        }
        let arguments: Vec<_> =
            self.rule.variables.iter().map(|it| overlay.values.get(it).cloned()).collect();
        let values: Vec<_> =
            arguments.iter().flatten().filter_map(|argument| argument.value).collect();
        let is_inner =
            |value: &ValueId| graph[*value].producer().is_some_and(|it| part.nodes.contains(&it));
        if let Some(inner) = part.leak(graph).or(values.iter().copied().find(is_inner)) {
            let reader = graph.readers(inner).find(|node| !part.nodes.contains(node));
            let usage = reader.map_or("needed outside it".into(), |it| {
                format!("read by {}", graph.outline(it).label())
            });
            return Err(format!(
                "`{}` lies inside the match, but is also {usage}",
                graph[inner].name()
            ));
        }
        let placement = Placement::find(graph, &part, &values)
            .ok_or("one of its inputs depends on one of its outputs")?;
        Ok(Match { part, arguments, placement })
    }

    fn note(&mut self, distance: (usize, usize), reason: String) {
        if self.best.as_ref().is_none_or(|(nearest, _)| distance < *nearest) {
            self.best = Some((distance, reason));
        }
    }
}

impl Overlay {
    /// Fails if the pattern's value stands for another already.
    fn bind(&mut self, own: ValueId, argument: Argument) -> Option<()> {
        let known = self.values.entry(own).or_insert_with(|| argument.clone());
        let is_twin =
            || known.fact.constant().is_some_and(|it| Some(it) == argument.fact.constant());
        (known.value.is_some() && known.value == argument.value || is_twin()).then_some(())
    }
}

/// The positions of `count` operands as they are, or in every order.
fn orders(count: usize, is_shuffled: bool) -> Vec<Vec<usize>> {
    if !is_shuffled || count == 0 {
        return vec![(0..count).collect()];
    }
    let with_last = |order: Vec<usize>| {
        (0..count).rev().map(move |at| [&order[..at], &[count - 1], &order[at..]].concat())
    };
    orders(count - 1, true).into_iter().flat_map(with_last).collect()
}
