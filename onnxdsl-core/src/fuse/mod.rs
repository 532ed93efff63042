//! Fuses groups of nodes into single standard operators.
//!
//! A fusion is a rule whose pattern is written in code, so that it takes every spelling of its sums
//! and products. It reads the graph through a `Scene`, and is applied as a user's rule is: only if
//! nothing else reads its inner values, and only if it gives the same results on seeded inputs.

mod activation;
mod affine;
mod attention;
mod convolution;
mod gemm;
mod normalization;
mod phases;
mod rotary;
mod scene;
mod transposes;

use std::mem::take;

use crate::convert::Belief;
use crate::edit::{Body, Edit, Effort, Run, Trials, Verdict};
use crate::graph::{Builder, Evaluate, NodeId, Operand, ROOT, ValueId, WorkGraph, WorkModel};
use crate::ir::{Attributes, Model};
use crate::rewrite::settle;
use crate::{Op, Result, passes};
use phases::leading_to_phases;
use scene::Scene;
use transposes::Canceller;

/// Looks for its pattern from the result of one node upwards.
type Finder = fn(&mut Scene<'_>, ValueId) -> Option<Fusion>;

const FINDERS: &[Finder] = &[
    // One per line.
    activation::find,
    normalization::find,
    attention::find,
    attention::find_packed_heads,
    rotary::find,
    gemm::find_product,
    gemm::find_transposed_operand,
    affine::find_after,
    affine::find_before,
    convolution::find_padding,
];

/// Adds the new nodes, and gives their result.
type Writer = Box<dyn FnOnce(&mut Builder<'_>) -> Result<Operand>>;

/// What is to take the place of a value.
struct Fusion {
    output: ValueId,
    write: Writer,
    /// Whether it relies on how its inputs were made, so that seeded ones cannot check it.
    needs_real_inputs: bool,
}

impl Fusion {
    fn new(
        output: ValueId,
        write: impl FnOnce(&mut Builder<'_>) -> Result<Operand> + 'static,
    ) -> Self {
        Self { output, write: Box::new(write), needs_real_inputs: false }
    }

    fn of_one_node(output: ValueId, op: Op, inputs: Vec<Operand>, attributes: Attributes) -> Self {
        Self::new(output, move |builder| {
            builder.apply_with(op, &Vec::from_iter(&inputs), &attributes)
        })
    }
}

/// Optimises the model before and after. Gives the warnings. After a failure it is of no use.
pub fn fuse(model: &mut Model, evaluate: Evaluate, run: Run<'_>) -> Result<Vec<String>> {
    let mut warnings = passes::optimize(model, evaluate)?;
    let (mut edit, mut fragile_count) = (Edit::open(model, evaluate)?, 0);
    edit.for_each_body(Belief::Unknowable, &mut Trials::new(model, run), |body| {
        let (mut transposes, fragile) = (Canceller::default(), leading_to_phases(body.graph));
        fragile_count += fragile.len();
        let step = |body: &mut Body<'_, '_>, node, round| {
            Ok(!fragile.contains(&node) && fuse_at(body, node)?
                || transposes.cancel_at(body, node, round)?)
        };
        settle(body, step).map(drop)
    })?;
    warnings.extend((fragile_count > 0).then(|| {
        format!("{fragile_count} nodes were not fused, since they lead to the sine of a running sum, which would magnify a change in their rounding")
    }));
    let edited = edit.finish()?;
    *model = edited.model;
    warnings.extend(edited.warnings);
    warnings.extend(passes::optimize(model, evaluate)?);
    let mut work = WorkModel::import(take(model))?;
    sink_weights(&mut work.graph);
    *model = work.export();
    Ok(warnings)
}

/// Moves each weight to the innermost graph that holds all its uses. onnxruntime prepares only
/// those of a node's own graph.
fn sink_weights(graph: &mut WorkGraph) {
    for weight in graph.stored(ROOT).into_iter().filter(|_| !graph.is_flat()).collect::<Vec<_>>() {
        let mut blocks = graph[weight].uses().iter().map(|&site| graph.block_at(site));
        let Some(first) = blocks.next().filter(|_| graph[weight].stored_constant().is_some())
        else {
            continue;
        };
        let mut common: Vec<_> = graph.outwards(first).collect();
        blocks
            .for_each(|block| common.retain(|&outer| graph.outwards(block).any(|it| it == outer)));
        if common[0] != ROOT && !graph.is_opaque(common[0]) {
            graph.move_weight(weight, common[0]);
        }
    }
}

fn fuse_at(body: &mut Body<'_, '_>, node: NodeId) -> Result<bool> {
    let graph = &*body.graph;
    let is_float = |value: &ValueId| {
        graph[*value].fact.dtype().is_some_and(|it| it.is_float() && it.bits() >= Some(16))
    };
    let Some(result) = graph[node].results().first().copied().filter(is_float) else {
        return Ok(false);
    };
    for find in FINDERS {
        let mut scene = Scene::new(body.graph, node, body.opset);
        let Some(fusion) = find(&mut scene, result) else { continue };
        let Some(part) = scene.into_part(fusion.output) else { continue };
        let place =
            body.graph.before(body.graph[fusion.output].producer().expect("it is in the part"));
        // An opset may lack what the new nodes need.
        let Ok(new) = body.draft(part, place, |builder| Ok(vec![(fusion.write)(builder)?])) else {
            continue;
        };
        let graph = &*body.graph;
        let is_loadable =
            new.nodes(graph).into_iter().all(|it| graph.missing_kernel(it, body.opset).is_none());
        if is_loadable
            && (fusion.needs_real_inputs
                || !matches!(body.try_out(&new, Effort::Quick), Verdict::Differs(_)))
        {
            return body.commit(new).map(|()| true);
        }
        body.withdraw(new);
    }
    Ok(false)
}
