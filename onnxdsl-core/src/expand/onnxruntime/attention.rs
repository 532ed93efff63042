//! Attention with masks of integers, and the rotary embedding that goes with it.

use super::grouped_attention::grouped;
use crate::expand::attention::{product_by_head, scaled_products, side_by_side, turned};
use crate::expand::precision::rounded_once;
use crate::expand::sizes::{positions, regroup, scalar_size};
use crate::expand::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Array, DataType, Op, Result, emit, error};

pub(crate) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::MsAttention, |builder, node| rounded_once(builder, node, projecting)),
    (Op::MsGroupQueryAttention, |builder, node| rounded_once(builder, node, grouped)),
    (Op::MsMultiHeadAttention, |builder, node| rounded_once(builder, node, multi_head)),
    (Op::MsRotaryEmbedding, rotary),
];

/// What a masked key adds to its score, unless the node says otherwise.
const USUAL_FILTER: f32 = -10_000.0;

/// From the axes batch, position and feature to batch, head, position and feature.
pub(super) fn by_head(builder: &mut Builder<'_>, x: &Operand, heads: i64) -> Result<Operand> {
    let apart = regroup(builder, x, 2, &[heads, -1])?;
    emit!(builder, Transpose(apart, perm = vec![0, 2, 1, 3]))
}

/// The scaled products of queries and keys. A `scale` of zero is the usual one.
pub(super) fn scores(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    q: &Operand,
    k: &Operand,
) -> Result<Operand> {
    let keys = turned(builder, k)?;
    scaled_products(builder, node.optional_float("scale").filter(|&scale| scale != 0.0), q, &keys)
}

/// The weighted values, with the heads side by side again.
pub(super) fn mixed(builder: &mut Builder<'_>, weights: &Operand, v: &Operand) -> Result<Operand> {
    let y = product_by_head(builder, weights, v)?;
    side_by_side(builder, &y)
}

/// Puts the past keys or values before the new ones.
fn after(builder: &mut Builder<'_>, past: Option<&Operand>, new: Operand) -> Result<Operand> {
    past.map_or(Ok(new.clone()), |past| emit!(builder, Concat(past, new, axis = 2)))
}

/// What hides some keys from the queries.
struct Masks<'a> {
    padding: Option<&'a Operand>,
    bias: Option<&'a Operand>,
    past: Option<&'a Operand>,
}

impl Masks<'_> {
    fn applied(
        &self,
        builder: &mut Builder<'_>,
        node: &Original<'_>,
        scores: &Operand,
    ) -> Result<Operand> {
        let filter = node.optional_float("mask_filter_value").unwrap_or(USUAL_FILTER);
        let mut added = None;
        if let Some(mask) = self.padding {
            let is_hidden = hidden_keys(builder, mask, scores)?;
            let zero = builder.constant_like(Array::scalar(0_f32), scores)?;
            added = Some(emit!(builder, Where(is_hidden, filter, zero))?);
        }
        if node.flag("unidirectional") {
            let (queries, keys) = (positions(builder, scores, 2)?, positions(builder, scores, 3)?);
            let offset = self.past.map(|past| scalar_size(builder, past, 2)).transpose()?;
            let own = builder.plus(&queries, offset.as_ref())?;
            // The last query sees every key, even if there are more keys than queries.
            let is_later = emit!(
                builder,
                And(
                    Greater(keys, Unsqueeze(own, [1])),
                    Unsqueeze(Less(Add(queries, 1_i64), Size(queries)), [1])
                )
            )?;
            let rest =
                added.map_or_else(|| builder.constant_like(Array::scalar(0_f32), scores), Ok)?;
            added = Some(emit!(builder, Where(is_later, f32::MIN, rest))?);
        }
        let scores = builder.plus(scores, added.as_ref())?;
        builder.plus(&scores, self.bias)
    }
}

/// A vector holds the end of each sample's keys, and then perhaps their starts. Any other mask has a
/// number for each key.
fn hidden_keys(builder: &mut Builder<'_>, mask: &Operand, scores: &Operand) -> Result<Operand> {
    match mask.rank()? {
        1 => {
            let (keys, batch) = (positions(builder, scores, 3)?, builder.size(scores, 0)?);
            let bounds = emit!(builder, Cast(mask, to = DataType::I64))?;
            let ends = emit!(builder, Unsqueeze(Slice(bounds, [0], batch), [1, 2, 3]))?;
            let is_after = emit!(builder, Not(Less(keys, ends)))?;
            if mask.fact.shape().dim(0).is(&scores.fact.shape().dim(0)) {
                return Ok(is_after);
            }
            let filled = emit!(builder, Concat(bounds, Mul(bounds, 0_i64), axis = 0))?;
            let starts =
                emit!(builder, Unsqueeze(Slice(filled, batch, Add(batch, batch)), [1, 2, 3]))?;
            emit!(builder, Or(is_after, Less(keys, starts)))
        }
        2 => emit!(builder, Less(Unsqueeze(mask, [1, 2]), 1.0)),
        _ => emit!(builder, Less(Unsqueeze(mask, [1]), 1.0)),
    }
}

fn projecting(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (heads, all) =
        (node.int("num_heads")?, emit!(builder, MatMul(node.input(0)?, node.input(1)?))?);
    let all = builder.plus(&all, node.optional_input(2))?;
    let sizes = node.optional_ints("qkv_hidden_sizes").filter(|sizes| !sizes.is_empty());
    let sizes = sizes.map(|sizes| builder.ints(sizes)).transpose()?;
    let [q, k, v] = builder.split(&all, sizes.as_ref())?.map(|part| by_head(builder, &part, heads));
    let mut past = |half: i64| {
        node.optional_input(4).map(|past| emit!(builder, Gather(past, half))).transpose()
    };
    let (past_keys, past_values) = (past(0)?, past(1)?);
    let (k, v) =
        (after(builder, past_keys.as_ref(), k?)?, after(builder, past_values.as_ref(), v?)?);

    let masks = Masks {
        padding: node.optional_input(3),
        bias: node.optional_input(5),
        past: past_keys.as_ref(),
    };
    let scores = scores(builder, node, &q?, &k)?;
    let scores = masks.applied(builder, node, &scores)?;
    let weights = emit!(builder, Softmax(scores))?;
    let mut outputs = vec![mixed(builder, &weights, &v)?];
    if node.output_count > 1 {
        outputs.push(emit!(builder, Concat(Unsqueeze(k, [0]), Unsqueeze(v, [0]), axis = 0))?);
    }
    Ok(outputs)
}

fn multi_head(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (heads, width) = (node.int("num_heads")?, builder.size(node.input(0)?, 2)?);
    let mut part = |position: usize| {
        let mut x = node.input(position)?.clone();
        // Keys and values that are split into heads have their bias already.
        if position > 0 && x.rank()? == 4 {
            return Ok(x);
        }
        if let Some(bias) = node.optional_input(3) {
            let (start, length) =
                (emit!(builder, Mul(width, position as i64))?, builder.size(&x, 2)?);
            x = emit!(builder, Add(x, Slice(bias, start, Add(start, length))))?;
        }
        by_head(builder, &x, heads)
    };
    let (q, k, v) = (part(0)?, part(1)?, part(2)?);
    let (k, v) =
        (after(builder, node.optional_input(6), k)?, after(builder, node.optional_input(7), v)?);

    let [padding, bias, past] = [4, 5, 6].map(|position| node.optional_input(position));
    let scores = scores(builder, node, &q, &k)?;
    let scores = Masks { padding, bias, past }.applied(builder, node, &scores)?;
    let weights = emit!(builder, Softmax(scores))?;
    Ok(vec![mixed(builder, &weights, &v)?, k, v, scores])
}

/// The number of elements of each head that a table of cosines turns.
pub(super) fn rotated_count(cosines: &Operand) -> Result<i64> {
    let count = (cosines.fact.shape().dim(1) * 2).fixed();
    count.ok_or_else(|| error!("the width of `cos_cache` is unknown; declare it"))
}

fn rotary(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let [x, ids, cos, sin] = [node.input(0)?, node.input(1)?, node.input(2)?, node.input(3)?];
    let (is_packed, rotated) =
        (x.rank()? == 3, node.optional_int("rotary_embedding_dim").unwrap_or(0));
    let heads = match (is_packed, rotated) {
        (false, _) => x.clone(),
        (true, 1..) => by_head(builder, x, node.int("num_heads")?.max(1))?,
        (true, _) => {
            let apart = regroup(builder, x, 2, &[-1, rotated_count(cos)?])?;
            emit!(builder, Transpose(apart, perm = vec![0, 2, 1, 3]))?
        }
    };
    // One number is the position of the first token.
    let ids = match ids.rank()? {
        2 => ids.clone(),
        _ => {
            let steps = positions(builder, &heads, 2)?;
            emit!(builder, Expand(Add(steps, ids), Gather(Shape(heads), [0, 2])))?
        }
    };
    let is_interleaved = node.flag("interleaved");
    let y = emit!(
        builder,
        RotaryEmbedding(
            heads,
            cos,
            sin,
            ids,
            interleaved = is_interleaved,
            rotary_embedding_dim = rotated
        )
    )?;
    Ok(vec![if is_packed { side_by_side(builder, &y)? } else { y }])
}
