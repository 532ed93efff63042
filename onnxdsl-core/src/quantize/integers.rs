//! Writes the precisions whose weights are integers.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use super::calibrated::Pairs;
use super::layout::{Choice, Layout};
use super::products::{self, DynamicOperands};
use super::weight::{Parts, Storage, Weight};
use super::{Precision, builder_for};
use crate::graph::{Evaluate, Place, ROOT, ValueId, WorkGraph};
use crate::{Array, Result};

/// With `evaluate`, a weight that would be widened by nodes is a constant with their result.
pub(super) fn write(
    graph: &mut WorkGraph,
    layout: &Layout,
    choice: &Choice,
    evaluate: Option<Evaluate>,
) -> Result<()> {
    let narrowed = layout.weights.iter().zip(&choice.storages);
    let narrowed = narrowed.filter(|&(_, &storage)| storage != Storage::Original);
    let stored = narrowed.map(|(weight, &storage)| Stored::add(graph, weight, storage));
    let stored = stored.collect::<Result<Vec<_>>>()?;
    // Widened, a weight in blocks gives the same product.
    if layout.precision != Precision::Int4 || evaluate.is_none() {
        write_nodes(graph, layout, choice, &stored)?;
    }
    widen(graph, layout, &stored, evaluate)?;
    let parts = stored.iter().map(|it| &it.parts);
    let parts = parts.flat_map(|it| [Some(&it.steps), it.scales.as_ref(), it.zeros.as_ref()]);
    graph.release(parts.filter_map(|part| part?.value).collect());
    Ok(())
}

/// A weight whose narrow tensors are in the graph.
pub(super) struct Stored<'a> {
    pub(super) weight: &'a Weight,
    pub(super) storage: Storage,
    pub(super) parts: Parts,
}

impl<'a> Stored<'a> {
    fn add(graph: &mut WorkGraph, weight: &'a Weight, storage: Storage) -> Result<Self> {
        let name = graph[weight.value].name().clone();
        let add = |array: &Array, role: &str| {
            let value = graph.add_constant(array.clone(), Some(format_smolstr!("{name}_{role}")));
            graph.move_weight(value, weight.home);
            graph.operand(value)
        };
        Ok(Self { weight, storage, parts: weight.parts(storage, add)? })
    }
}

fn write_nodes(
    graph: &mut WorkGraph,
    layout: &Layout,
    choice: &Choice,
    stored: &[Stored<'_>],
) -> Result<()> {
    let mut weights = FxHashMap::default();
    for stored in stored {
        let uses = stored.weight.uses.iter().filter(|at| at.position == 1);
        weights.extend(uses.map(|at| (at.node, (stored, at.is_transposed))));
    }
    let target = layout.source.target();
    let (mut dynamic, mut pairs) = (DynamicOperands::default(), Pairs::new(layout, choice));
    for node in graph.nodes_within(ROOT).into_iter().filter(|node| choice.narrow.contains(node)) {
        match (layout.precision, weights.get(&node).copied()) {
            _ if graph[node].is_erased() => {}
            (Precision::Int8Static, weight) => pairs.surround(graph, node, weight)?,
            (_, None) => {}
            (_, Some((Stored { weight, storage, parts }, _))) => {
                let (place, result) = (graph.before(node), graph[node].results()[0]);
                let mut builder = builder_for(graph, place, result, Some(node)).converting(&target);
                products::replace(&mut builder, node, |builder, left| match storage {
                    Storage::Int4 => products::multiply_blocks(builder, left, weight, parts),
                    _ => dynamic.multiply(builder, left, weight, parts),
                })?;
            }
        }
    }
    Ok(())
}

/// Serves the readers that a weight still has. It is widened as late as can be, so that a runtime
/// which folds nothing holds few wide weights at a time.
fn widen(
    graph: &mut WorkGraph,
    layout: &Layout,
    stored: &[Stored<'_>],
    evaluate: Option<Evaluate>,
) -> Result<()> {
    let mut first_readers = FxHashMap::<ValueId, _>::default();
    for node in graph.node_list(ROOT).into_iter().rev() {
        let inner = graph[node].blocks().iter().flat_map(|&block| graph.values_within(block));
        let used = graph.reads(node).into_iter().flatten().chain(inner);
        first_readers.extend(used.map(|value| (value, node)));
    }
    let target = layout.source.target();
    let is_read = |it: &&Stored<'_>| !graph[it.weight.value].uses().is_empty();
    let mut replaced = Vec::new();
    for &Stored { weight, storage, ref parts } in Vec::from_iter(stored.iter().filter(is_read)) {
        let wide = match evaluate {
            Some(evaluate) => Some(graph.add_constant(weight.restored(storage, evaluate)?, None)),
            None => {
                let place = match weight.home {
                    ROOT => {
                        Place { block: ROOT, before: first_readers.get(&weight.value).copied() }
                    }
                    inner => graph.start_of(inner),
                };
                let mut builder = builder_for(graph, place, weight.value, None).converting(&target);
                weight.widen(&mut builder, parts)?.value
            }
        };
        wide.into_iter().for_each(|wide| graph.replace_uses(weight.value, wide));
        replaced.push(weight.value);
    }
    graph.release(replaced);
    Ok(())
}
