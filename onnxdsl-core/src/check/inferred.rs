//! Checks each node against the types and shapes that reach it.

use rustc_hash::FxHashMap;

use super::onnxruntime;
use super::problem::Report;
use crate::convert::{self, Belief, Survey};
use crate::graph::{BlockId, Mistake, NodeId, ROOT, WorkGraph, WorkModel};
use crate::ir::Model;
use crate::{Op, passes};

pub(super) fn check_model(model: &Model, report: &mut Report) {
    // What import finds has been reported by now.
    let (mut work, _) = WorkModel::import_anyway(model.clone());
    let WorkModel { graph, rest } = &mut work;
    let survey = passes::inline(graph, &rest.functions, &mut rest.opsets)
        .and_then(|()| convert::check_versions(graph))
        .and_then(|()| Survey::new(Belief::Declared).infer(graph));
    match survey {
        Ok(found) => {
            let mut mistakes = FxHashMap::<_, Vec<_>>::default();
            found.into_iter().for_each(|it| mistakes.entry(it.node).or_default().push(it));
            Walk { graph, mistakes, report }.block(ROOT, true);
        }
        // The errors that are known already are the likely cause.
        Err(_) if report.has_errors() => {}
        Err(cause) => report.warn(format!("shapes were not checked: {}", cause.message())),
    }
}

struct Walk<'a> {
    graph: &'a WorkGraph,
    mistakes: FxHashMap<NodeId, Vec<Mistake>>,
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
                    match is_reachable {
                        true => self.report.error(message),
                        false => self.report.warn(format!("{message}; but it never runs")),
                    }
                }
            }
            onnxruntime::check_kernel(graph, node, graph[node].opset.unwrap_or(0))
                .into_iter()
                .for_each(|it| self.report.warn(it));
            let is_inferred = graph[node].is_control() && mistakes.iter().all(|it| !it.is_broken);
            for (attribute, inner) in graph.subgraphs(node).filter(|_| is_inferred) {
                self.report.enter_subgraph(&graph[inner].name);
                self.block(inner, is_reachable && self.untaken_branch(node) != Some(attribute));
                self.report.leave();
            }
            self.report.leave();
        }
    }

    /// Graphs that serve several ranks choose by an If, whose other branch need not fit.
    fn untaken_branch(&self, node: NodeId) -> Option<&'static str> {
        let condition = self.graph[node].is(Op::If).then(|| self.graph.input_fact(node, 0))?;
        Some(if condition.constant()?.item().ok()? { "else_branch" } else { "then_branch" })
    }
}
