//! Converts models between opsets of the main domain.
//!
//! Every conversion goes through the newest opset, which is the only one that inference speaks:
//! first up to it, then down. Most nodes only have to fit the target's schema (`fit`). Where an
//! operator's signature or meaning changed, one of the `steps` edits or replaces the node. A node
//! that still does not fit is replaced by its operator's [expansion](crate::expand), if it has one.

mod builder;
mod emitter;
mod fit;
mod ir_version;
mod ml;
mod names;
mod pass;
mod steps;
#[cfg(test)]
mod tests;

pub use builder::{Builder, GraphBody, Operand, Operands};
pub use ir_version::lowest_ir_version;

use crate::infer::Scope;
use crate::ir::{Graph, Model, Node};
use crate::schema::NEWEST_OPSET;
use crate::{Context, Result, ensure, error};
pub(crate) use names::FreshNames;

/// The oldest opset that a model can be converted to.
pub const OLDEST_TARGET: i64 = 13;

/// Rewrites `model` to mean the same at opset `target`, and gives it the lowest IR version that
/// fits. Its nodes should be sorted. After a failure it is partly converted, and of no use.
pub fn to_opset(model: &mut Model, target: i64) -> Result<()> {
    ensure!(
        (OLDEST_TARGET..=NEWEST_OPSET).contains(&target),
        "opset {target} is not supported; choose one from {OLDEST_TARGET} to {NEWEST_OPSET}"
    );
    let mut names = FreshNames::avoiding(model);
    let source = model.opsets.get("");
    convert(&mut model.graph, source, target, &mut names)?;
    model.opsets.set("", target);
    for function in &mut model.functions {
        convert(&mut function.body, function.opsets.get("").or(source), target, &mut names)
            .context(|| format!("function `{}`", function.body.name))?;
        function.opsets.set("", target);
    }
    ml::settle(model)?;
    model.ir_version = lowest_ir_version(model);
    Ok(())
}

/// The nodes of the newest opset that mean what `node` does in `opset`.
pub(crate) fn in_newest_opset(
    node: Node,
    opset: i64,
    outer: &Scope<'_>,
    names: &mut FreshNames,
) -> Result<Vec<Node>> {
    let mut graph = Graph { nodes: vec![node], ..Graph::default() };
    if opset != NEWEST_OPSET {
        let scope = Scope::new(&graph, Some(outer));
        pass::convert_graph(&mut graph, scope, Route { from: opset, to: NEWEST_OPSET }, names)?;
    }
    Ok(graph.nodes)
}

fn convert(
    graph: &mut Graph,
    source: Option<i64>,
    target: i64,
    names: &mut FreshNames,
) -> Result<()> {
    let Some(source) = source else {
        return match graph.nodes.iter().find(|node| node.domain.is_empty()) {
            Some(node) => {
                Err(node.blame(error!("the model imports no opset for {}", node.op_type)))
            }
            None => Ok(()),
        };
    };
    ensure!(
        (1..=NEWEST_OPSET).contains(&source),
        "the model has opset {source}, but the known ones are 1 to {NEWEST_OPSET}"
    );
    if source != target {
        for (from, to) in [(source, NEWEST_OPSET), (NEWEST_OPSET, target)] {
            if from != to {
                pass::convert_graph(graph, Scope::new(graph, None), Route { from, to }, names)?;
            }
        }
    }
    Ok(())
}

/// One leg of a conversion. One of its ends is the newest opset.
#[derive(Clone, Copy)]
struct Route {
    from: i64,
    to: i64,
}

impl Route {
    fn down_to(to: i64) -> Self {
        Self { from: NEWEST_OPSET, to }
    }

    fn is_downward(self) -> bool {
        self.to < self.from
    }

    /// Whether a change made in `opset` lies between the two ends.
    fn crosses(self, opset: i64) -> bool {
        (self.from < opset) != (self.to < opset)
    }
}
