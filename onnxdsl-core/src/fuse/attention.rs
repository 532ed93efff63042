//! Attention: first on separate heads, and then with the Reshapes and Transposes that separate them.

use super::Fusion;
use super::scene::{Scene, may_be_equal};
use crate::expand::sizes::{Size, size_list};
use crate::graph::{Builder, Operand, ValueId};
use crate::{Array, DataType, Dim, Dims, Op, Result, emit};

/// A score that is replaced by this or less is as good as one to which it is added.
const HIDING: f64 = -1e30;

/// From the axes batch, position, head and feature to batch, head, position and feature, and back.
const BY_HEAD: [usize; 4] = [0, 2, 1, 3];

/// One of the terms that are added to the scores.
enum Mask {
    Added(Operand),
    /// A condition, and what is added where it holds and where it does not.
    Chosen(Operand, [f64; 2]),
}

pub(super) fn find(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let [weights, values] =
        scene.take(output, &[Op::MatMul]).filter(|_| scene.has(Op::Attention))?.pair()?;
    let weights = scene.maybe(|scene| without_nan_guard(scene, weights)).unwrap_or(weights);
    let softmax = scene.take(weights, &[Op::Softmax])?;
    let rank = softmax
        .shape(0)
        .rank()
        .filter(|&rank| matches!(rank, 3 | 4) && softmax.axis() == Some(rank - 1))?;
    let (product, masks) = masked(scene, softmax.value(0)?)?;
    let (product, outer) = scene.scaled(product);
    let [queries, turned_keys] = scene.take(product, &[Op::MatMul])?.pair()?;
    let ((queries, first), (turned_keys, second)) =
        (scene.scaled(queries), scene.scaled(turned_keys));
    let (keys, order) = unturned(scene, turned_keys, rank)?;
    let (keys, third) = if order.is_sorted() { scene.scaled(keys) } else { (keys, 1.0) };
    let scale =
        Some((outer * first * second * third) as f32).filter(|it| it.is_normal() && *it > 0.0)?;

    let [q, k, v] = [queries, turned_keys, values]
        .map(|it| scene.shape(it).dims().filter(|dims| dims.len() == rank));
    let (q, k, v) = (q?, k?, v?);
    let shares_heads = |axis: usize| axis == 1 && k[1] == Dim::Fixed(1);
    let agree = |axis: usize| {
        may_be_equal(&k[axis], &v[axis]) && (may_be_equal(&q[axis], &k[axis]) || shares_heads(axis))
    };
    (0..rank - 2).all(agree).then_some(())?;
    (rank == 4 || is_packable(scene, values)).then_some(())?;
    let scores = [&q[..rank - 1], &k[rank - 1..]].concat();
    masks.iter().all(|mask| mask.fits(&scores)).then_some(())?;

    let grouped = scene.maybe(|scene| {
        unrepeated(scene, keys).zip(unrepeated(scene, values)).filter(|(k, v)| {
            order.is_sorted() && scene.shape(*k).dim(1).is(&scene.shape(*v).dim(1))
        })
    });
    let (keys, values) = grouped.unwrap_or((keys, values));
    let [queries, keys, values] = [queries, keys, values].map(|it| scene.operand(it));
    Some(Fusion::new(output, move |builder| {
        let order: Vec<_> = order.iter().map(|&axis| axis as i64).collect();
        let keys =
            if order.is_sorted() { keys } else { emit!(builder, Transpose(keys, perm = order))? };
        let mask = write_mask(builder, &masks, &queries, &keys)?;
        match rank {
            3 => emit!(
                builder,
                Attention(
                    queries,
                    keys,
                    values,
                    mask,
                    scale = scale,
                    q_num_heads = 1_i64,
                    kv_num_heads = 1_i64
                )
            ),
            _ => emit!(builder, Attention(queries, keys, values, mask, scale = scale)),
        }
    }))
}

/// ONNX infers a size of 0 for the result of an Attention on three axes if the last is not fixed.
fn is_packable(scene: &Scene<'_>, value: ValueId) -> bool {
    scene.shape(value).dim(-1).fixed().is_some()
}

/// PyTorch clears the rows that see no key, as Attention does.
fn without_nan_guard(scene: &mut Scene<'_>, value: ValueId) -> Option<ValueId> {
    let [is_nan, zero, weights] = scene.take(value, &[Op::Where])?.values()?[..] else {
        return None;
    };
    (scene.take(is_nan, &[Op::IsNaN])?.value(0)? == weights && scene.number(zero, weights)? == 0.0)
        .then_some(weights)
}

/// Goes up to the scaled product of queries and keys.
fn masked(scene: &mut Scene<'_>, scores: ValueId) -> Option<(ValueId, Vec<Mask>)> {
    let is_product = |scene: &mut Scene<'_>| {
        let (product, _) = scene.scaled(scores);
        scene.take(product, &[Op::MatMul])
    };
    if scene.maybe(is_product).is_some() {
        return Some((scores, Vec::new()));
    }
    let node = scene.take(scores, &[Op::Add, Op::Where])?;
    if node.op == Op::Add {
        return scene.either(node.pair()?, |scene, inner, mask| {
            let (product, mut masks) = masked(scene, inner)?;
            masks.push(Mask::Added(scene.operand(mask)));
            Some((product, masks))
        });
    }
    let [condition, then, otherwise] = node.values()?[..] else { return None };
    scene.either([then, otherwise], |scene, inner, filling| {
        let filling = scene.number(filling, inner).filter(|&it| it <= HIDING)?;
        let (product, _) = masked(scene, inner).filter(|(_, masks)| masks.is_empty())?;
        let added = if inner == then { [0.0, filling] } else { [filling, 0.0] };
        Some((product, vec![Mask::Chosen(scene.operand(condition), added)]))
    })
}

/// A value, and the order of its axes that gives the keys before their last two are swapped.
fn unturned(scene: &mut Scene<'_>, turned: ValueId, rank: usize) -> Option<(ValueId, Dims)> {
    let plain = scene.maybe(|scene| {
        scene.pass(turned, &[Op::Transpose]).and_then(|it| it.value(0).zip(it.order()))
    });
    let (keys, mut order) = plain
        .or_else(|| Some((scene.maybe(|it| turned_as_a_stack(it, turned))?, [0, 1, 3, 2].into())))
        .unwrap_or((turned, (0..rank).collect()));
    (order.len() == rank).then(|| order.swap(rank - 2, rank - 1))?;
    Some((keys, order))
}

/// PyTorch merges the batch and the heads before it swaps the last two axes, and parts them after.
fn turned_as_a_stack(scene: &mut Scene<'_>, turned: ValueId) -> Option<ValueId> {
    let swapped = scene.pass(turned, &[Op::Reshape])?.value(0)?;
    let stack = scene
        .pass(swapped, &[Op::Transpose])
        .filter(|it| it.order().is_some_and(|it| it[..] == [0, 2, 1]))?
        .value(0)?;
    let keys = scene.pass(stack, &[Op::Reshape])?.value(0)?;
    let ([batch, heads, length, width], [_, rows, columns]) =
        (scene.shape(keys).dims()?, scene.shape(stack).dims()?)
    else {
        return None;
    };
    let expected = [batch, heads, width, length].map(Dim::clone).into();
    (rows.is(length) && columns.is(width) && scene.shape(turned).is(&expected)).then_some(keys)
}

/// The heads that Unsqueeze, Expand and Reshape repeat for a group of query heads.
fn unrepeated(scene: &mut Scene<'_>, value: ValueId) -> Option<ValueId> {
    let repeated = scene.pass(value, &[Op::Reshape])?.value(0)?;
    let lifted = scene.pass(repeated, &[Op::Expand])?.value(0)?;
    let heads = scene
        .pass(lifted, &[Op::Unsqueeze])
        .filter(|it| matches!(it.ints(1).as_deref(), Some([2 | -3])))?
        .value(0)?;
    let ([batch, count, length, width], group) =
        (scene.shape(heads).dims()?, scene.shape(repeated).dim(2))
    else {
        return None;
    };
    let apart = [batch, count, &group, length, width].map(Dim::clone).into();
    let together = [batch, &(count * &group), length, width].map(Dim::clone).into();
    (scene.shape(repeated).is(&apart) && scene.shape(value).is(&together)).then_some(heads)
}

impl Mask {
    /// Whether it adds no axis to the scores, and lengthens none that is known to be 1.
    fn fits(&self, scores: &[Dim]) -> bool {
        let (Self::Added(operand) | Self::Chosen(operand, _)) = self;
        operand.fact.shape().dims().is_some_and(|dims| {
            let fits = |(own, size): (&Dim, &Dim)| *own == Dim::Fixed(1) || may_be_equal(own, size);
            dims.len() <= scores.len() && dims.iter().rev().zip(scores.iter().rev()).all(fits)
        })
    }
}

fn write_mask(
    builder: &mut Builder<'_>,
    masks: &[Mask],
    queries: &Operand,
    keys: &Operand,
) -> Result<Option<Operand>> {
    let mut sum = None;
    for mask in masks {
        let term = match mask {
            Mask::Added(term) => term.clone(),
            Mask::Chosen(condition, added) => {
                let [then, otherwise] =
                    added.map(|it| builder.constant_like(Array::scalar(it), queries));
                emit!(builder, Where(condition, then?, otherwise?))?
            }
        };
        sum = Some(builder.plus(&term, sum.as_ref())?);
    }
    let Some(mut mask) = sum else { return Ok(None) };
    // onnxruntime clears a row that has only the lowest finite number, where Softmax averages it.
    if queries.dtype()? == DataType::F32 {
        mask = emit!(builder, Where(Equal(mask, f32::MIN), f32::MIN.next_up(), mask))?;
    }
    // It also wants the last two axes in full.
    let is_full = |own: i64, of: &Operand| mask.fact.shape().dim(own).is(&of.fact.shape().dim(-2));
    if !(is_full(-2, queries) && is_full(-1, keys)) {
        let sizes = size_list(builder, &[Size::Of(queries, -2), Size::Of(keys, -2)])?;
        mask = emit!(builder, Expand(mask, sizes))?;
    }
    if queries.rank()? == 3 && mask.rank()? == 3 {
        mask = emit!(builder, Unsqueeze(mask, [1]))?;
    }
    Ok(Some(mask))
}

pub(super) fn find_packed_heads(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    let by_position = scene.take(output, &[Op::Reshape])?.value(0)?;
    let by_head = take_swap(scene, by_position)?;
    let node = scene.take(by_head, &[Op::Attention])?;
    let is_alone = scene.graph[scene.graph[by_head].producer()?].results().len() == 1;
    (is_alone && node.inputs.len() <= 4).then_some(())?;
    let packed_input = |scene: &mut Scene<'_>, position: usize| {
        let apart = take_swap(scene, node.value(position)?)?;
        let packed = scene.pass(apart, &[Op::Reshape])?.value(0)?;
        is_packable(scene, packed).then_some(())?;
        Some((scene.operand(packed), head_count(scene, apart, packed)?))
    };
    let [(q, query_heads), (k, key_heads), (v, _)] =
        [packed_input(scene, 0)?, packed_input(scene, 1)?, packed_input(scene, 2)?];
    head_count(scene, by_position, output)?;
    let (mask, mut attributes) =
        (node.value(3).map(|it| scene.operand(it)), node.attributes.clone());
    attributes.set("q_num_heads", query_heads);
    attributes.set("kv_num_heads", key_heads);
    let inputs = [q, k, v].into_iter().chain(mask).collect();
    Some(Fusion::of_one_node(output, Op::Attention, inputs, attributes))
}

fn take_swap(scene: &mut Scene<'_>, value: ValueId) -> Option<ValueId> {
    scene
        .pass(value, &[Op::Transpose])
        .filter(|it| it.order().is_some_and(|order| order[..] == BY_HEAD))?
        .value(0)
}

/// For the two sides of a Reshape that only parts or joins the heads on the last axis.
fn head_count(scene: &Scene<'_>, apart: ValueId, packed: ValueId) -> Option<i64> {
    let ([batch, length, heads, width], [same_batch, same_length, all]) =
        (scene.shape(apart).dims()?, scene.shape(packed).dims()?)
    else {
        return None;
    };
    // Both have the same number of elements, so two sizes settle the third.
    let agreeing = [batch.is(same_batch), length.is(same_length), all.is(&(heads * width))];
    heads.fixed().filter(|_| agreeing.into_iter().filter(|&it| it).count() >= 2)
}
