//! GroupQueryAttention, whose samples each fill a cache of keys and values to a length of their own.

use super::attention::{by_head, mixed, rotated_count, scores};
use crate::DataType::I64;
use crate::expand::Original;
use crate::expand::attention::soft_capped;
use crate::expand::sizes::{positions, scalar_size};
use crate::graph::{Builder, Operand};
use crate::{Array, Result, emit};

const HIDDEN: f64 = f64::NEG_INFINITY;

/// Where each sample's tokens lie in the cache.
struct Layout {
    /// Whether the cache starts empty. Shorter samples then end in padding.
    is_prompt: Operand,
    /// `[batch, 1]`: how many tokens were there before, and how many are afterwards.
    before: Operand,
    after: Operand,
    /// `[batch, new tokens]`
    places: Operand,
    /// The positions of the whole cache.
    slots: Operand,
}

pub(super) fn grouped(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let layout = Layout::of(builder, node)?;
    let [q, k, v] = heads(builder, node)?;
    let (q, k) = (prepared(builder, node, &layout, q, 0)?, prepared(builder, node, &layout, k, 1)?);
    let k = layout.cached(builder, node.optional_input(3), &k)?;
    let v = layout.cached(builder, node.optional_input(4), &v)?;

    let products = scores(builder, node, &q, &k)?;
    let mut scores = soft_capped(builder, node, &products)?;
    if let Some(bias) = node.optional_input(10) {
        let pads = emit!(
            builder,
            Concat([0; 7], Sub(Shape(layout.slots), Shape(bias, start = 3)), axis = 0)
        )?;
        scores = emit!(builder, Add(scores, Pad(bias, pads)))?;
    }
    let is_visible = layout.visible(builder, node)?;
    let scores = emit!(builder, Where(is_visible, scores, HIDDEN))?;
    let weights = weights(builder, node, &scores)?;
    Ok(vec![mixed(builder, &weights, &v)?, k, v])
}

fn heads(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<[Operand; 3]> {
    let (own, shared, first) = (node.int("num_heads")?, node.int("kv_num_heads")?, node.input(0)?);
    if let Some((k, v)) = node.optional_input(1).zip(node.optional_input(2)) {
        return Ok([
            by_head(builder, first, own)?,
            by_head(builder, k, shared)?,
            by_head(builder, v, shared)?,
        ]);
    }
    let all = by_head(builder, first, own + 2 * shared)?;
    let mut part =
        |start: i64, count: i64| emit!(builder, Slice(all, [start], [start + count], [1]));
    Ok([part(0, own)?, part(own, shared)?, part(own + shared, shared)?])
}

/// Normalises and turns the queries, which are `side` 0, or the keys.
fn prepared(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    layout: &Layout,
    mut x: Operand,
    side: usize,
) -> Result<Operand> {
    if let Some(scale) = node.optional_input(14 + side) {
        let own = node.optional_float(["q_norm_epsilon", "k_norm_epsilon"][side]);
        x = emit!(
            builder,
            RMSNormalization(x, scale, epsilon = own.unwrap_or(node.float("qk_norm_epsilon")?))
        )?;
    }
    if !node.flag("do_rotary") {
        return Ok(x);
    }
    let ids = match node.optional_input(9) {
        // A prompt counts on from the first of them.
        Some(ids) => emit!(
            builder,
            Where(layout.is_prompt, Add(layout.places, Slice(ids, [0, 0], [1, 1])), ids)
        )?,
        None => layout.places.clone(),
    };
    let (cos, sin, is_interleaved) =
        (node.input(7)?, node.input(8)?, node.flag("rotary_interleaved"));
    emit!(
        builder,
        RotaryEmbedding(
            x,
            cos,
            sin,
            ids,
            interleaved = is_interleaved,
            rotary_embedding_dim = rotated_count(cos)?
        )
    )
}

/// A sink is one more score for each head, whose weight goes to no key.
fn weights(builder: &mut Builder<'_>, node: &Original<'_>, scores: &Operand) -> Result<Operand> {
    let sinks = match node.optional_input(11) {
        Some(sinks) => emit!(builder, Unsqueeze(sinks, [1, 2]))?,
        None if node.int("smooth_softmax")? == 1 => {
            builder.constant_like(Array::scalar(0_f32), scores)?
        }
        None => return emit!(builder, Softmax(scores)),
    };
    let column = emit!(builder, Expand(sinks, Concat(Shape(scores, end = 3), [1], axis = 0)))?;
    emit!(builder, Slice(Softmax(Concat(scores, column, axis = 3)), [0], [-1], [3]))
}

impl Layout {
    fn of(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Self> {
        let (count, steps) =
            (scalar_size(builder, node.input(0)?, 1)?, positions(builder, node.input(0)?, 1)?);
        let total = emit!(builder, Cast(Reshape(node.input(6)?, [0; 0]), to = I64))?;
        let is_prompt = emit!(builder, Equal(count, total))?;
        let after = emit!(builder, Add(Cast(Reshape(node.input(5)?, [-1, 1]), to = I64), 1_i64))?;
        let before = emit!(builder, Where(is_prompt, 0_i64, Sub(after, count)))?;
        let held = node.optional_input(3).map(|past| scalar_size(builder, past, 2)).transpose()?;
        let capacity = held.map_or(Ok(total.clone()), |held| emit!(builder, Max(held, total)))?;
        let (places, slots) =
            (emit!(builder, Add(before, steps))?, emit!(builder, Range(0_i64, capacity, 1_i64))?);
        Ok(Self { is_prompt, before, after, places, slots })
    }

    /// The cache with the new keys or values in it, and zeros after them.
    fn cached(
        &self,
        builder: &mut Builder<'_>,
        past: Option<&Operand>,
        new: &Operand,
    ) -> Result<Operand> {
        let old = past.unwrap_or(new);
        let room = emit!(builder, Sub(Shape(self.slots), Shape(old, start = 2, end = 3)))?;
        let padded = emit!(builder, Pad(old, Concat([0; 6], room, [0], axis = 0)))?;
        let kept =
            emit!(builder, Where(Unsqueeze(Less(self.slots, self.before), [1, 3]), padded, 0.0))?;
        let places = emit!(builder, Expand(Unsqueeze(self.places, [1, 3]), Shape(new)))?;
        emit!(builder, ScatterElements(kept, places, new, axis = 2))
    }

    fn visible(&self, builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Operand> {
        if !node.flag("causal") {
            return emit!(builder, Unsqueeze(Less(self.slots, self.after), [1, 2]));
        }
        let behind = emit!(builder, Sub(Unsqueeze(self.places, [1, 3]), self.slots))?;
        let is_earlier = emit!(builder, Greater(behind, -1_i64))?;
        match node.int("local_window_size")? {
            -1 => Ok(is_earlier),
            size => emit!(builder, And(is_earlier, Less(behind, size))),
        }
    }
}
