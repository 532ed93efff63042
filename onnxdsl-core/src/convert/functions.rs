//! Rewrites each function with the types that its callers give it.
//!
//! One body usually serves all calls. Where they need different nodes, as for `uint8` and `float`,
//! the model gets a copy of the function for each.

use rustc_hash::FxHashSet;
use smol_str::format_smolstr;

use super::pass::convert_file_graph;
use super::{Goal, Survey};
use crate::graph::{Call, NodeId, ROOT, WorkGraph};
use crate::ir::{Function, Graph};
use crate::{Context, Name, Result, bail};

/// The converted functions. `graph` has been surveyed, and its calls get their new names.
pub(super) fn convert_all(
    graph: &mut WorkGraph,
    goal: Goal,
    survey: &mut Survey<'_>,
) -> Result<Vec<Function>> {
    let mut convert =
        |position, call: &Call, survey: &mut Survey<'_>| converted(position, call, goal, survey);
    let mut functions = rewrite_functions(graph, survey, &mut convert)?;
    functions.iter_mut().for_each(|function| goal.update_imports(&mut function.opsets));
    Ok(functions)
}

/// Uses the call's sizes, constants and attributes only if nothing else will do.
fn converted(
    position: usize,
    call: &Call,
    goal: Goal,
    survey: &mut Survey<'_>,
) -> Result<WorkGraph> {
    let convert = |survey: &mut Survey<'_>, mut body: WorkGraph| {
        convert_file_graph(&mut body, goal, survey).map(|()| body)
    };
    survey.in_body(position, call.without_sizes(), convert).or_else(|_| {
        survey.in_body(position, call.clone(), |survey, mut body| {
            body.nodes_within(ROOT).into_iter().for_each(|it| call.bind(&mut body[it].attributes));
            convert(survey, body)
        })
    })
}

/// Gives the new body that a call needs of the function at a position.
type Rewriter<'r, 'a> = &'r mut dyn FnMut(usize, &Call, &mut Survey<'a>) -> Result<WorkGraph>;

/// The functions with their new bodies. `graph` has been surveyed, and its calls get their new names.
pub(crate) fn rewrite_functions<'a>(
    graph: &mut WorkGraph,
    survey: &mut Survey<'a>,
    rewrite: Rewriter<'_, 'a>,
) -> Result<Vec<Function>> {
    let all = survey.functions.all;
    let names = all.iter().map(|function| function.body.name.clone()).collect();
    let mut variants = Variants { rewrite, bodies: vec![Vec::new(); all.len()], names };
    for (node, name) in variants.of_calls(graph, survey)? {
        graph[node].op_type = name;
    }
    for position in 0..all.len() {
        if variants.bodies[position].is_empty() {
            variants.of_call(position, Call::default(), survey)?;
        }
    }
    let rewritten = |(function, bodies): (&Function, Vec<(Name, Graph)>)| {
        let signature = Function { body: Graph::default(), ..function.clone() };
        bodies
            .into_iter()
            .map(move |(name, body)| Function { body: Graph { name, ..body }, ..signature.clone() })
    };
    Ok(all.iter().zip(variants.bodies).flat_map(rewritten).collect())
}

/// Fails on what would send a survey round in circles or take it too long, or leave a call ambiguous.
pub(crate) fn check_definitions(survey: &Survey<'_>) -> Result<()> {
    if let Some(function) = survey.functions.repeated.first() {
        bail!(InvalidModel, "function `{}` is defined twice", function.body.name);
    }
    if let Some(function) = survey.functions.recursive() {
        bail!(InvalidModel, "function `{}` is recursive", function.body.name);
    }
    survey
        .functions
        .node_counts()
        .into_iter()
        .try_for_each(|count| survey.nodes_left_after(count).map(drop))
}

struct Variants<'r, 'a> {
    rewrite: Rewriter<'r, 'a>,
    /// The different bodies of each function, with their new names. The first keeps the old one.
    bodies: Vec<Vec<(Name, Graph)>>,
    names: FxHashSet<Name>,
}

impl<'a> Variants<'_, 'a> {
    /// The calls of a surveyed graph that need another name.
    fn of_calls(
        &mut self,
        graph: &WorkGraph,
        survey: &mut Survey<'a>,
    ) -> Result<Vec<(NodeId, Name)>> {
        let mut renamed = Vec::new();
        for node in graph.nodes_within(ROOT) {
            if let Some((position, call)) = survey.call_at(graph, node) {
                let name = self.of_call(position, call, survey)?;
                renamed.extend((name != graph[node].op_type).then_some((node, name)));
            }
        }
        Ok(renamed)
    }

    /// The name of the variant that serves a call.
    fn of_call(&mut self, position: usize, call: Call, survey: &mut Survey<'a>) -> Result<Name> {
        let stem = &survey.functions.all[position].body.name;
        let body = self.body(position, call, survey).context(|| format!("function `{stem}`"))?;
        let known = &mut self.bodies[position];
        if let Some((name, _)) = known.iter().find(|(_, other)| *other == body) {
            return Ok(name.clone());
        }
        let mut free = (known.len()..).map(|suffix| format_smolstr!("{stem}_{suffix}"));
        let name = match known.is_empty() {
            true => stem.clone(),
            false => free.find(|name| self.names.insert(name.clone())).expect("numbers never end"),
        };
        known.push((name.clone(), body));
        Ok(name)
    }

    fn body(&mut self, position: usize, call: Call, survey: &mut Survey<'a>) -> Result<Graph> {
        let (renamed, mut before) =
            survey.in_body(position, call.clone(), |survey, mut body| {
                survey.infer(&mut body)?;
                Ok((self.of_calls(&body, survey)?, body))
            })?;
        let mut body = (self.rewrite)(position, &call, survey)?;
        // A body that needs no change serves the calls that omit arguments too.
        if body.clone().export() == before.export() {
            body = survey.body(position)?;
        }
        renamed.into_iter().for_each(|(node, name)| body[node].op_type = name);
        body.weights_to_nodes(ROOT, |_| true);
        Ok(body.export())
    }
}
