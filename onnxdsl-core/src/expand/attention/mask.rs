//! Which keys each query of Attention may see.

use crate::expand::Original;
use crate::expand::sizes::{is_filled, scalar_size};
use crate::graph::{Builder, Operand};
use crate::{Array, DataType, Dim, Result, emit};

const HIDDEN: f64 = f64::NEG_INFINITY;

pub(super) struct Mask {
    /// What is added to the scores.
    bias: Option<Operand>,
    /// What tells the rows that see no key, if there can be any: booleans, or else the bias.
    witness: Option<Operand>,
}

/// How far before and after its own position a query sees.
#[derive(Clone, Copy)]
struct Window {
    left: Option<i64>,
    right: Option<i64>,
}

impl Mask {
    pub(super) fn of(
        builder: &mut Builder<'_>,
        node: &Original<'_>,
        scores: &Operand,
    ) -> Result<Self> {
        // No tensor is this long, and adding a position to it cannot overflow.
        let bound = |name| node.optional_int(name).filter(|size| (0..1 << 60).contains(size));
        let right = if node.flag("is_causal") { Some(0) } else { bound("right_window_size") };
        let window = Window { left: bound("left_window_size"), right };

        let mut parts = Vec::from_iter(padded_mask(builder, node)?);
        let may_hide_all =
            !parts.is_empty() || window.left.is_some() || node.optional_input(6).is_some();
        match node.optional_input(6) {
            Some(lengths) => parts.push(window.within_lengths(builder, lengths, scores)?),
            None => parts.extend(window.triangles(builder, node.optional_input(4), scores)?),
        }
        let mut bias = None;
        for part in &parts {
            let part = if part.dtype()? == DataType::Bool {
                let zero = builder.constant_like(Array::scalar(0.0), scores)?;
                emit!(builder, Where(part, zero, HIDDEN))?
            } else {
                builder.cast_like(part, scores)?
            };
            bias = Some(if bias.is_some() { emit!(builder, Add(bias, part))? } else { part });
        }
        let witness = match &parts[..] {
            // onnxruntime cannot take the maximum of no booleans.
            [only] if only.dtype()? == DataType::Bool && is_filled(only, -1) => Some(only.clone()),
            _ => bias.clone().filter(|_| may_hide_all),
        };
        Ok(Self { bias, witness })
    }

    pub(super) fn added_to(&self, builder: &mut Builder<'_>, scores: &Operand) -> Result<Operand> {
        self.bias.as_ref().map_or(Ok(scores.clone()), |bias| emit!(builder, Add(scores, bias)))
    }

    /// A query that sees no key gives zeros, where Softmax gives NaN.
    pub(super) fn without_empty_rows(
        &self,
        builder: &mut Builder<'_>,
        x: Operand,
    ) -> Result<Operand> {
        match &self.witness {
            Some(visible) if visible.dtype()? == DataType::Bool => {
                emit!(builder, Where(ReduceMax(visible, [-1]), x, 0.0))
            }
            Some(bias) => emit!(builder, Where(Equal(ReduceMax(bias, [-1]), HIDDEN), 0.0, x)),
            None => Ok(x),
        }
    }
}

impl Window {
    /// Biases that hide what lies outside the window, for queries that follow the `past` keys.
    fn triangles(
        self,
        builder: &mut Builder<'_>,
        past: Option<&Operand>,
        scores: &Operand,
    ) -> Result<Vec<Operand>> {
        let edges =
            [self.left.map(|size| (-size - 1, false)), self.right.map(|size| (size + 1, true))];
        if edges == [None, None] {
            return Ok(Vec::new());
        }
        let hidden = builder.constant_like(Array::scalar(HIDDEN), scores)?;
        let hidden = emit!(builder, Expand(hidden, Shape(scores, start = 2)))?;
        let past = past.map(|past| scalar_size(builder, past, 2)).transpose()?;
        let triangle = |(diagonal, upper): (i64, bool)| match &past {
            Some(past) => emit!(builder, Trilu(hidden, Add(past, diagonal), upper = upper)),
            None => emit!(builder, Trilu(hidden, diagonal, upper = upper)),
        };
        edges.into_iter().flatten().map(triangle).collect()
    }

    /// What is visible when each sample has `lengths` keys, and the queries are the last of those.
    fn within_lengths(
        self,
        builder: &mut Builder<'_>,
        lengths: &Operand,
        scores: &Operand,
    ) -> Result<Operand> {
        let lengths = emit!(builder, Unsqueeze(lengths, [1, 2, 3]))?;
        let count = scalar_size(builder, scores, 3)?;
        let keys = emit!(builder, Range(0, count, 1))?;
        let mut visible = emit!(builder, Less(keys, lengths))?;
        if self.left.or(self.right).is_none() {
            return Ok(visible);
        }
        let count = scalar_size(builder, scores, 2)?;
        let ahead =
            emit!(builder, Sub(keys, Add(lengths, Unsqueeze(Range(Neg(count), 0, 1), [1]))))?;
        if let Some(left) = self.left {
            visible = emit!(builder, And(visible, Greater(ahead, -left - 1)))?;
        }
        if let Some(right) = self.right {
            visible = emit!(builder, And(visible, Less(ahead, right + 1)))?;
        }
        Ok(visible)
    }
}

/// The number of past and new keys as a list of one element, unless the mask is proven that long.
pub(crate) fn key_count(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Option<Operand>> {
    let (keys, past) = (node.input(1)?, node.optional_input(4));
    let length = |keys: &Operand| keys.fact.shape().dim(-2);
    let total = past.map_or(Dim::Fixed(0), length) + length(keys);
    if node.optional_input(3).is_none_or(|mask| mask.fact.shape().dim(-1).is(&total)) {
        return Ok(None);
    }
    let new = builder.size(keys, -2)?;
    let Some(past) = past else { return Ok(Some(new)) };
    let past = builder.size(past, -2)?;
    emit!(builder, Add(past, new)).map(Some)
}

/// The mask, which may be short, with the keys past its end hidden.
pub(crate) fn padded_mask(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Option<Operand>> {
    let Some(total) = key_count(builder, node)? else {
        return Ok(node.optional_input(3).cloned());
    };
    let mask = node.input(3)?;
    let length = builder.size(mask, -1)?;
    let pads = emit!(builder, Concat([0], Sub(total, length), axis = 0))?;
    if mask.dtype()? == DataType::Bool {
        return emit!(builder, Pad(mask, pads, _, [-1])).map(Some);
    }
    let mask = builder.cast_like(mask, node.input(0)?)?;
    let hidden = builder.constant_like(Array::scalar(HIDDEN), &mask)?;
    emit!(builder, Pad(mask, pads, hidden, [-1])).map(Some)
}
