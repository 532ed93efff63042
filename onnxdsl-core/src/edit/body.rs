//! Takes a job through the main graph and the functions that it calls.

use super::reading::Symbolic;
use super::{Edit, Trials};
use crate::convert::{Belief, Survey, opsets_of, rewrite_functions};
use crate::graph::{Call, ConstantPool, NodeId, ROOT, WorkGraph};
use crate::ir::Opsets;
use crate::{Name, Result};

/// The main graph, or a function's body as one call sees it. Its values have their facts.
pub(crate) struct Body<'s, 'a> {
    pub(crate) graph: &'s mut WorkGraph,
    /// The version of the main domain.
    pub(crate) opset: i64,
    /// The function's name.
    pub(crate) function: Option<&'s Name>,
    pub(crate) trials: &'s mut Trials<'a>,
    pub(super) reading: Symbolic<'s, 'a>,
    pub(super) domains: &'s mut Opsets,
    pub(super) constants: ConstantPool,
}

impl Body<'_, '_> {
    /// In the order in which they run. The subgraphs of unknown operators are left alone.
    pub(crate) fn nodes(&self) -> Vec<NodeId> {
        let graph = &*self.graph;
        let blocks = graph.blocks_within(ROOT).into_iter().filter(|&block| !graph.is_opaque(block));
        blocks.flat_map(|block| graph.nodes(block)).collect()
    }

    /// How messages refer to a node.
    pub(crate) fn label(&self, node: NodeId) -> String {
        let label = self.graph.outline(node).label();
        self.function
            .map_or(label.clone(), |function| format!("{label} in the function `{function}`"))
    }
}

impl<'a> Edit<'a> {
    /// A function whose calls end up with different bodies gets a copy for each.
    pub(crate) fn for_each_body(
        &mut self,
        belief: Belief,
        trials: &mut Trials<'a>,
        mut job: impl FnMut(&mut Body<'_, 'a>) -> Result<()>,
    ) -> Result<()> {
        let (mut survey, model_opset, functions) =
            (self.survey(belief), self.opset(), self.functions);
        let domains = &mut self.domains;
        let mut visit = |graph: &mut WorkGraph, survey: &mut Survey<'a>, function, opset| {
            let (mut reading, constants) = (Symbolic::new(survey), ConstantPool::default());
            reading.infer(graph)?;
            job(&mut Body { graph, opset, function, trials, reading, domains, constants })
        };
        visit(&mut self.graph, &mut survey, None, model_opset)?;

        let mut rewrite = |position: usize, call: &Call, survey: &mut Survey<'a>| {
            let function = &functions[position];
            let opset = opsets_of(function, Some(model_opset)).get("").unwrap_or(model_opset);
            survey.in_body(position, call.clone(), |survey, mut body| {
                if call.has_caller() {
                    with_bound_attributes(&mut body, call, |body| {
                        visit(body, survey, Some(&function.body.name), opset)
                    })?;
                }
                Ok(body)
            })
        };
        self.rest.functions = rewrite_functions(&mut self.graph, &mut survey, &mut rewrite)?;
        Ok(())
    }
}

/// The nodes that `work` leaves get their references to the caller's attributes back.
fn with_bound_attributes(
    body: &mut WorkGraph,
    call: &Call,
    work: impl FnOnce(&mut WorkGraph) -> Result<()>,
) -> Result<()> {
    let nodes =
        body.nodes_within(ROOT).into_iter().filter(|&it| body[it].attributes.has_references());
    let written: Vec<_> = nodes.map(|node| (node, body[node].attributes.clone())).collect();
    written.iter().for_each(|(node, _)| call.bind(&mut body[*node].attributes));
    work(body)?;
    written.into_iter().for_each(|(node, attributes)| body[node].attributes = attributes);
    Ok(())
}
