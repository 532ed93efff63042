//! Checks each node against the types and shapes that reach it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::onnxruntime;
use super::problem::Report;
use crate::convert::{self, Belief, Survey};
use crate::graph::{BlockId, Mistake, NodeId, ROOT, WorkGraph, WorkModel};
use crate::ir::Model;
use crate::{Op, Result, passes};

pub(super) fn check_model(model: &Model, report: &mut Report) {
    // What import finds has been reported by now.
    let (mut work, _) = WorkModel::import_anyway(model.clone());
    let WorkModel { graph, rest } = &mut work;
    let surveyed = passes::inline(graph, &rest.functions, &mut rest.opsets)
        .and_then(|()| convert::check_versions(graph))
        .and_then(|()| Survey::new(Belief::Declared).infer(graph))
        .and_then(|found| Ok((certain_mistakes(graph, &found)?, found)));
    match surveyed {
        Ok((certain, found)) => {
            let mut mistakes = FxHashMap::<_, Vec<_>>::default();
            found.into_iter().for_each(|it| mistakes.entry(it.node).or_default().push(it));
            Walk { graph, mistakes, certain, report }.block(ROOT, true);
        }
        // The errors that are known already are the likely cause.
        Err(_) if report.has_errors() => {}
        Err(cause) => report.warn(format!("shapes were not checked: {}", cause.message())),
    }
}

/// The nodes that ONNX's checker would reject too, or that fail whatever is declared. The others
/// only contradict a stale declaration, which runtimes put up with.
fn certain_mistakes(graph: &WorkGraph, found: &[Mistake]) -> Result<FxHashSet<NodeId>> {
    if found.is_empty() {
        return Ok(FxHashSet::default());
    }
    let graph = &mut graph.clone();
    let evident = Survey::new(Belief::Superficial).infer(graph)?;
    let inevitable = Survey::new(Belief::Checked).infer(graph)?;
    Ok(evident.iter().chain(&inevitable).map(|mistake| mistake.node).collect())
}

struct Walk<'a> {
    graph: &'a WorkGraph,
    mistakes: FxHashMap<NodeId, Vec<Mistake>>,
    certain: FxHashSet<NodeId>,
    report: &'a mut Report,
}

impl Walk<'_> {
    fn block(&mut self, block: BlockId, is_reachable: bool) {
        let graph = self.graph;
        for node in graph.nodes(block) {
            self.report.enter_node(&graph.outline(node));
            let mistakes = self.mistakes.remove(&node).unwrap_or_default();
            // A node that breaks its schema breaks its rule too, and once is enough to say so.
            if !self.report.has_error_here() {
                for message in mistakes.iter().map(|mistake| mistake.error.message()) {
                    match (is_reachable, self.certain.contains(&node)) {
                        // Its rule also refuses the forms that only onnxruntime knows.
                        _ if !graph[node].op.is_some_and(Op::is_standard) => {
                            self.report.warn(message)
                        }
                        (true, true) => self.report.error(message),
                        (true, false) => {
                            self.report.warn(format!("{message}; a declared shape is stale"))
                        }
                        (false, _) => self.report.warn(format!("{message}; but it never runs")),
                    }
                }
            }
            if mistakes.iter().all(|it| !it.is_broken) {
                onnxruntime::check_node(graph, node)
                    .into_iter()
                    .for_each(|it| self.report.warn(it));
            }
            if graph[node].is(Op::STFT) && graph.input_fact(node, 0).rank() == Some(2) {
                self.report.warn(
                    "its signal has two axes, which onnxruntime runs but ONNX's checker refuses",
                );
            }
            let is_inferred = graph[node].is_control() && mistakes.iter().all(|it| !it.is_broken);
            for (attribute, inner) in graph.subgraphs(node).filter(|_| is_inferred) {
                self.report.enter_subgraph(&graph[inner].name);
                // Graphs that serve several ranks choose by an If, whose other branch need not fit.
                self.block(inner, is_reachable && graph.untaken_branch(node) != Some(attribute));
                self.report.leave();
            }
            self.report.leave();
        }
    }
}
