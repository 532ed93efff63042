//! A rule, prepared from its two models.

use rustc_hash::FxHashSet;

use crate::convert::{Belief, Survey};
use crate::graph::{Evaluate, Folder, NodeId, ROOT, ValueId, WorkGraph, WorkModel};
use crate::ir::Model;
use crate::{Context, Name, Op, Result, Type, bail, ensure, passes};

/// The matcher recurses once for each node.
const MAX_PATTERN_NODES: usize = 256;

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: Name,
    pub changes_results: bool,
    /// Its nodes are in their own opset. Its constants are known by their facts.
    pub(super) pattern: WorkGraph,
    /// Those that make no constant. Each after the first is joined by a value to an earlier one.
    pub(super) nodes: Vec<NodeId>,
    /// For each input of the replacement, that of the pattern.
    pub(super) variables: Vec<ValueId>,
    /// [Normalized](passes::normalize).
    pub(super) replacement: WorkModel,
}

impl Rule {
    /// Inputs are paired by name if both models have the same names, and else by position.
    pub fn new(find: &Model, replace: &Model, evaluate: Evaluate) -> Result<Self> {
        let mut pattern = read_pattern(find, evaluate).context(|| "the pattern")?;
        let mut replacement = passes::normalized(replace).context(|| "the replacement")?;
        replacement.graph.freeze_defaults(|_| true);
        replacement.graph.infer_or_fail().context(|| "the replacement")?;
        let nodes = matching_order(&pattern).context(|| "the pattern")?;
        let variables = pair_inputs(&mut pattern, &nodes, &replacement.graph)?;
        let [wanted, given] = [&pattern, &replacement.graph].map(|it| it[ROOT].outputs().len());
        ensure!(wanted == given, "the pattern has {wanted} outputs, but the replacement {given}");
        let is_lone_copy = matches!(nodes[..], [only] if pattern[only].is(Op::Identity));
        ensure!(
            !is_lone_copy,
            "the pattern computes nothing; `optimize` removes the Identity nodes that can go"
        );
        let name = find.graph.name.clone();
        Ok(Self { name, changes_results: false, pattern, nodes, variables, replacement })
    }
}

fn read_pattern(model: &Model, evaluate: Evaluate) -> Result<WorkGraph> {
    let mut work = WorkModel::import(model.clone())?;
    let WorkModel { graph, rest } = &mut work;
    passes::inline(graph, &rest.functions, &mut rest.opsets)?;
    graph.freeze_defaults(|_| true);
    passes::remove_dead_code(graph);
    let mistakes = Survey::new(Belief::Checked).folding(Some(Folder(evaluate))).infer(graph)?;
    if let Some(mistake) = mistakes.into_iter().find(|mistake| mistake.is_broken) {
        return Err(graph.blame(mistake.node, mistake.error));
    }
    if let Some(owner) = graph.nodes(ROOT).find(|&node| !graph[node].blocks().is_empty()) {
        bail!("{} has a subgraph, which only a replacement may have", graph[owner].op_type);
    }
    Ok(work.graph)
}

/// Starts at the maker of the first output, and goes up where it can.
fn matching_order(pattern: &WorkGraph) -> Result<Vec<NodeId>> {
    let maker = |value: ValueId| {
        pattern[value].producer().filter(|_| pattern[value].fact.constant().is_none())
    };
    let mut seen = FxHashSet::default();
    for output in pattern[ROOT].output_values() {
        let name = pattern[output].name();
        ensure!(maker(output).is_some(), "no node computes its output `{name}` from an input");
        ensure!(seen.insert(output), "it has the output `{name}` twice");
    }
    let upwards = |order: &mut Vec<NodeId>, from: NodeId| {
        let mut pending = vec![from];
        while let Some(node) = pending.pop() {
            if !order.contains(&node) {
                order.push(node);
                pending.extend(
                    pattern[node].inputs().iter().rev().flatten().filter_map(|&it| maker(it)),
                );
            }
            ensure!(
                order.len() <= MAX_PATTERN_NODES,
                LimitExceeded,
                "it has more than {MAX_PATTERN_NODES} nodes"
            );
        }
        Ok(())
    };
    let (mut all, mut order) = (Vec::new(), Vec::new());
    pattern[ROOT].output_values().filter_map(maker).try_for_each(|node| upwards(&mut all, node))?;
    let Some(mut next) = all.first().copied() else { bail!("it has no output") };
    loop {
        upwards(&mut order, next)?;
        let variables = |node: NodeId| {
            let ports = pattern[node].inputs().iter().flatten().chain(pattern[node].results());
            ports.filter(|&&it| pattern[it].fact.constant().is_none())
        };
        let bound: FxHashSet<_> = order.iter().flat_map(|&node| variables(node)).collect();
        match all
            .iter()
            .find(|&&node| !order.contains(&node) && variables(node).any(|it| bound.contains(it)))
        {
            Some(&joined) => next = joined,
            None if order.len() == all.len() => return Ok(order),
            None => bail!("it falls into parts that share no value"),
        }
    }
}

/// The pattern's inputs also get what the replacement declares of its own.
fn pair_inputs(
    pattern: &mut WorkGraph,
    nodes: &[NodeId],
    replacement: &WorkGraph,
) -> Result<Vec<ValueId>> {
    let (own, theirs) = (pattern.parameters_of(ROOT), replacement[ROOT].parameters());
    let namesake = |&input: &ValueId| {
        own.iter().copied().find(|&it| pattern[it].name() == replacement[input].name())
    };
    let by_name: Option<Vec<_>> = theirs.iter().map(namesake).collect();
    let (wanted, given) = (own.len(), theirs.len());
    ensure!(
        by_name.is_some() || wanted == given,
        "the pattern has {wanted} inputs, but the replacement {given}"
    );
    let variables = by_name.unwrap_or(own);
    for (&variable, &input) in variables.iter().zip(theirs) {
        let (name, ty) = (pattern[variable].name(), &replacement[input].declared);
        let is_idle = !nodes.iter().any(|&node| pattern[node].inputs().contains(&Some(variable)));
        ensure!(
            !is_idle || replacement[input].uses().is_empty(),
            "the replacement reads `{name}`, but the pattern does not need it, so nothing says what it is"
        );
        let both: Result<Type> = pattern[variable].declared.unify(ty);
        pattern[variable].declared =
            both.context(|| format!("the two sides disagree on the input `{name}`"))?;
    }
    Ok(variables)
}
