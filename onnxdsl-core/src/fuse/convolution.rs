//! Folds a Pad with zeros into the convolution that reads it.

use super::Fusion;
use super::scene::Scene;
use crate::Op;
use crate::array::resolve_axes;
use crate::edit::Meaning;
use crate::graph::ValueId;

pub(super) fn has_padding(node: &Meaning) -> bool {
    let operation = node.operation();
    is_automatic(node)
        || operation.optional_ints("pads").is_some_and(|pads| pads.iter().any(|&it| it != 0))
}

fn is_automatic(node: &Meaning) -> bool {
    node.operation().optional_string("auto_pad").is_some_and(|mode| mode.starts_with("SAME"))
}

pub(super) fn find_padding(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let node = scene.take(output, &[Op::Conv, Op::ConvTranspose])?;
    (!is_automatic(&node) && node.attributes.get("output_shape").is_none()).then_some(())?;
    let (pad, rank) = (scene.take(node.value(0)?, &[Op::Pad])?, node.shape(1).rank()?);
    let added =
        zeros_added(&pad, rank).filter(|added| added.iter().flatten().all(|&it| it >= 0))?;
    let ([[0, 0], [0, 0]], spatial) = added.split_first_chunk()? else { return None };

    let operation = node.operation();
    let mut pads =
        operation.optional_ints("pads").map_or(vec![0; 2 * spatial.len()], <[i64]>::to_vec);
    for (at, pad) in pads.iter_mut().enumerate() {
        let (side, axis) = (at / spatial.len().max(1), at % spatial.len().max(1));
        let count = *spatial.get(axis)?.get(side)?;
        // A ConvTranspose's pads cut its result, which each added zero would have lengthened.
        let stride = operation.optional_ints("strides").map_or(Some(&1), |it| it.get(axis))?;
        let change = if node.op == Op::Conv { count } else { count.checked_mul(-stride)? };
        *pad = pad.checked_add(change).filter(|&it| it >= 0)?;
    }
    let (op, mut attributes, mut inputs) = (node.op, node.attributes.clone(), node.values()?);
    attributes.remove("auto_pad");
    attributes.set("pads", pads);
    inputs[0] = pad.value(0)?;
    let inputs: Vec<_> = inputs.into_iter().map(|it| scene.operand(it)).collect();
    Some(Fusion::of_one_node(output, op, inputs, attributes))
}

/// How many zeros a Pad puts before and after each axis.
fn zeros_added(pad: &Meaning, rank: usize) -> Option<Vec<[i64; 2]>> {
    let is_zero = pad.input(2).is_none() || pad.constant(2)?.only_number() == Some(0.0);
    (is_zero && pad.operation().optional_string("mode") == Some("constant")).then_some(())?;
    let axes = if pad.input(3).is_some() {
        resolve_axes(&pad.ints(3)?, rank).ok()?
    } else {
        (0..rank).collect()
    };
    let (counts, mut added) =
        (pad.ints(1).filter(|it| it.len() == 2 * axes.len())?, vec![[0; 2]; rank]);
    axes.iter()
        .enumerate()
        .for_each(|(at, &axis)| added[axis] = [counts[at], counts[at + axes.len()]]);
    Some(added)
}
