//! Checks each node against the types and shapes that reach it.

use super::onnxruntime;
use super::problem::Report;
use crate::infer::{Fact, Inferred, Scope, normalized};
use crate::ir::{AttributeValue, Graph, Model, Node};
use crate::{Error, Op, Type};

pub(super) fn check_model(model: &Model, report: &mut Report) {
    match normalized(model) {
        Ok(Model { graph, .. }) => {
            let inferred = Scope::new(&graph, None).infer_graph(&graph);
            let opset = model.opsets.get("").unwrap_or_default();
            Walk { report, opset, scopes: Vec::new() }.graph(&graph, &inferred, true);
        }
        // The errors that are known already are the likely cause.
        Err(_) if report.has_errors() => {}
        Err(cause) => report.warn(format!("shapes were not checked: {}", cause.message())),
    }
}

struct Walk<'a> {
    report: &'a mut Report,
    opset: i64,
    /// Outermost first.
    scopes: Vec<&'a Inferred>,
}

impl<'a> Walk<'a> {
    fn graph(&mut self, graph: &Graph, inferred: &'a Inferred, is_reachable: bool) {
        self.scopes.push(inferred);
        let mut mistakes = [&inferred.broken_nodes[..], &inferred.wrong_declarations[..]];
        for node in &graph.nodes {
            self.report.enter_node(node);
            // A node that breaks its schema breaks its rule too, and once is enough to say so.
            let is_reported = self.report.has_error_here();
            for message in mistakes.iter_mut().flat_map(|list| take_leading(list, node)) {
                match (is_reported, is_reachable) {
                    (true, _) => {}
                    (false, true) => self.report.error(message),
                    (false, false) => self.report.warn(format!("{message}; but it never runs")),
                }
            }
            onnxruntime::check_kernel(node, self.opset, |name| self.fact(name)?.dtype())
                .into_iter()
                .for_each(|message| self.report.warn(message));
            self.subgraphs(node, inferred, is_reachable);
            self.report.leave();
        }
        self.scopes.pop();
    }

    fn subgraphs(&mut self, node: &Node, inferred: &'a Inferred, is_reachable: bool) {
        let untaken = self.untaken_branch(node);
        for attribute in node.attributes.iter() {
            if let AttributeValue::Graph(graph) = &attribute.value
                && let Some(inner) = inferred.subgraph(node, &attribute.name)
            {
                self.report.enter_subgraph(graph);
                self.graph(graph, inner, is_reachable && untaken != Some(attribute.name.as_str()));
                self.report.leave();
            }
        }
    }

    /// Graphs that serve several ranks choose by an If, whose other branch need not fit.
    fn untaken_branch(&self, node: &Node) -> Option<&'static str> {
        let condition = node.inputs.first().filter(|_| node.op() == Some(Op::If))?;
        let is_true = self.fact(condition)?.constant()?.item::<bool>().ok()?;
        Some(if is_true { "else_branch" } else { "then_branch" })
    }

    fn fact(&self, name: &str) -> Option<&'a Fact> {
        self.scopes.iter().rev().map(|scope| scope.fact(name)).find(|it| it.ty != Type::Unknown)
    }
}

/// Takes the mistakes of `node` off the front of a list that is in the order of the nodes.
fn take_leading<'a>(mistakes: &mut &'a [Error], node: &Node) -> Vec<&'a str> {
    let label = node.label() + ": ";
    let own: Vec<_> =
        mistakes.iter().map_while(|mistake| mistake.message().strip_prefix(&label)).collect();
    *mistakes = &mistakes[own.len()..];
    own
}
