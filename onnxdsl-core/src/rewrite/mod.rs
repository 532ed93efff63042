//! Rewrites by example: finds the parts of a model that mean what a pattern means, and replaces them.

mod alike;
mod matcher;
mod placement;
mod report;
mod rule;

use std::collections::BTreeMap;

pub use report::{NearMiss, Report, RuleReport};
pub use rule::Rule;

use crate::convert::Belief;
use crate::edit::{Body, Edit, Edited, Effort, Run, Trials, Verdict, needs_newer_opset};
use crate::graph::{NodeId, ROOT};
use crate::schema::NEWEST_OPSET;
use crate::{Result, bail, ensure, error, expand};
use matcher::{Found, Match};

/// A graph of `n` nodes that still changes after this many replacements times `n` never settles.
const REPLACEMENTS_PER_NODE: usize = 16;
const SPARE_REPLACEMENTS: usize = 256;

/// Applies the first rule that matches at each node, until none does.
pub fn rewrite<'a>(mut edit: Edit<'a>, rules: &[&Rule], run: Run<'a>) -> Result<(Edited, Report)> {
    let mut report = Report::of(rules);
    edit.for_each_body(Belief::Unknowable, &mut Trials::new(edit.original(), run), |body| {
        let (mut misses, mut latest) = (BTreeMap::new(), 0);
        let has_settled = settle(body, |body, node, _| {
            for (position, rule) in rules.iter().enumerate() {
                misses.remove(&(position, node));
                let label = |body: &Body<'_, '_>| {
                    format!("the rule `{}` at {}", rule.name, body.label(node))
                };
                match matcher::find(rule, body.graph, node) {
                    Found::Nothing => {}
                    Found::NearMiss(reason) => _ = misses.insert((position, node), reason),
                    Found::Match(found) => {
                        apply(body, rule, found).map_err(|error| error.within(label(body)))?;
                        report.rules[position].replaced += 1;
                        latest = position;
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        })?;
        ensure!(
            has_settled,
            "the rules never settle: `{}` keeps matching what it or another rule has written",
            rules[latest].name
        );
        for ((position, node), reason) in
            misses.into_iter().filter(|((_, it), _)| !body.graph[*it].is_erased())
        {
            report.rules[position].near_misses.push(NearMiss { node: body.label(node), reason });
        }
        Ok(())
    })?;
    Ok((edit.finish()?, report))
}

/// Offers each node to `step`, which says whether it has changed the graph, until it changes nothing.
/// New nodes come next, so a change travels down a graph in one round. Says whether it got there.
/// `step` also gets the graph's mark at the start of the round.
pub(crate) fn settle(
    body: &mut Body<'_, '_>,
    mut step: impl FnMut(&mut Body<'_, '_>, NodeId, NodeId) -> Result<bool>,
) -> Result<bool> {
    let (limit, mut count) = (body.nodes().len() * REPLACEMENTS_PER_NODE + SPARE_REPLACEMENTS, 0);
    loop {
        let (mut pending, before, round) = (body.nodes(), count, body.graph.mark());
        pending.reverse();
        while let Some(node) = pending.pop() {
            let mark = body.graph.mark();
            if !body.graph[node].is_erased() && step(body, node, round)? {
                pending.extend(body.graph.nodes_since(mark).into_iter().rev());
                count += 1;
            }
            if count > limit {
                return Ok(false);
            }
        }
        if count == before {
            return Ok(true);
        }
    }
}

fn apply(body: &mut Body<'_, '_>, rule: &Rule, found: Match) -> Result<()> {
    check_operators_exist(rule, body.opset)?;
    let Match { part, arguments, placement } = found;
    let place = placement.make_room(body.graph);
    let graph = &mut *body.graph;
    let arguments = arguments.into_iter().map(|argument| {
        let argument = argument?;
        argument.value.or_else(|| Some(graph.add_constant(argument.fact.constant()?.clone(), None)))
    });
    let arguments: Vec<_> = arguments.collect();
    let new = body.draft_copy(part, place, &rule.replacement, &arguments)?;
    if !rule.changes_results {
        const REMEDY: &str =
            "say so with `changing_results` (`--changing-results` for the command)";
        match body.try_out(&new, Effort::Thorough) {
            Verdict::Same => {}
            Verdict::Differs(how) => bail!("it changes results: {how}; if that is meant, {REMEDY}"),
            Verdict::Untried(cause) => bail!(
                "it cannot be checked, since what it replaces does not run: {}; if you accept that \
                 it may change results, {REMEDY}",
                cause.message()
            ),
        }
    }
    body.commit(new)?;
    body.graph.release(arguments.into_iter().flatten().collect());
    Ok(())
}

/// An operator that the opset lacks could be written out in others, but then the rule would put
/// back what it is meant to remove.
fn check_operators_exist(rule: &Rule, opset: i64) -> Result<()> {
    let graph = &rule.replacement.graph;
    for node in graph.nodes_within(ROOT).into_iter().map(|node| &graph[node]) {
        let Some(op) = node.op.filter(|op| op.domain().is_empty() && expand::find(*op).is_some())
        else {
            continue;
        };
        let first =
            (1..=NEWEST_OPSET).find(|&it| op.at(it).is_some_and(|schema| schema.is_standard));
        if let Some(first) = first.filter(|&first| first > opset) {
            let cause = error!(
                Unsupported,
                "{op} exists from opset {first} on, but the model has opset {opset}"
            );
            return Err(needs_newer_opset(cause.at(node.origin)));
        }
    }
    Ok(())
}
