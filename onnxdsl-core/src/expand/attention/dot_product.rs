//! Scaled dot-product attention, in as few nodes as one would write by hand.

use super::mask::Mask;
use crate::expand::Original;
use crate::expand::sizes::{Size, is_filled, regroup, reshaped, scalar_size, size_list};
use crate::graph::{Builder, Operand};
use crate::{DataType, Dim, Result, emit, ensure};

pub(super) fn attention(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let is_packed = match node.optional_int("q_num_heads") {
        Some(_) => node.input(0)?.rank()? == 3,
        None => false,
    };
    // Unless the keys are cached, one Transpose both takes out their heads and turns them.
    let turns_keys_once = is_packed && node.output_count == 1 && node.optional_input(4).is_none();
    let mut heads = |position: usize, count: &str, order: [i64; 4]| -> Result<Operand> {
        let mut x = node.input(position)?.clone();
        if is_packed {
            x = regroup(builder, &x, 2, &[node.int(count)?, -1])?;
            x = emit!(builder, Transpose(x, perm = &order[..]))?;
        }
        match node.optional_input(position + 3).filter(|_| position > 0) {
            Some(past) => emit!(builder, Concat(past, x, axis = 2)),
            None => Ok(x),
        }
    };
    let q = heads(0, "q_num_heads", [0, 2, 1, 3])?;
    let k = heads(1, "kv_num_heads", if turns_keys_once { [0, 2, 3, 1] } else { [0, 2, 1, 3] })?;
    let v = heads(2, "kv_num_heads", [0, 2, 1, 3])?;
    let turned = if turns_keys_once { k.clone() } else { turned(builder, &k)? };

    let products = scaled_products(builder, node.optional_float("scale"), &q, &turned)?;
    let capped = soft_capped(builder, node, &products)?;
    let mask = Mask::of(builder, node, &products)?;
    let biased = mask.added_to(builder, &capped)?;
    let mut weights = match node.optional_dtype("softmax_precision")? {
        Some(dtype) => {
            let biased = builder.cast(&biased, dtype)?;
            let weights = emit!(builder, Softmax(biased))?;
            builder.cast_like(&weights, &q)?
        }
        None => emit!(builder, Softmax(biased))?,
    };

    // Rows with no key are cleared in the result, which is smaller, unless the weights are wanted.
    let stage = node.int("qk_matmul_output_mode")? as usize;
    let gives_weights = node.output_count > 3 && stage == 3;
    if gives_weights {
        weights = mask.without_empty_rows(builder, weights)?;
    }
    let values = builder.cast_like(&v, &q)?;
    let mut y = product_by_head(builder, &weights, &values)?;
    if !gives_weights {
        y = mask.without_empty_rows(builder, y)?;
    }
    if is_packed {
        y = side_by_side(builder, &y)?;
    }
    Ok(vec![y, k, v, [products, capped, biased, weights][stage].clone()])
}

pub(super) fn flex_attention(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Vec<Operand>> {
    let (q, v) = (node.input(0)?, node.input(2)?);
    let usual = if q.dtype()? == DataType::F64 { DataType::F64 } else { DataType::F32 };
    let precision = node.optional_dtype("softmax_precision")?.unwrap_or(usual);
    let keys = turned(builder, node.input(1)?)?;
    let scores = scaled_products(builder, node.optional_float("scale"), q, &keys)?;
    let scores = builder.cast(&scores, precision)?;
    let scores = modified(builder, node, "score_mod", scores)?;
    let weights = emit!(builder, Softmax(scores))?;
    let weights = modified(builder, node, "prob_mod", weights)?;
    let values = builder.cast(v, precision)?;
    let y = product_by_head(builder, &weights, &values)?;
    Ok(vec![builder.cast_like(&y, v)?])
}

fn modified(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    name: &str,
    x: Operand,
) -> Result<Operand> {
    let Some(graph) = node.optional_graph(name) else { return Ok(x) };
    let y = builder.inline(graph, std::slice::from_ref(&x))?.remove(0);
    let (given, taken) = (&y.fact.ty, &x.fact.ty);
    ensure!(given.unify(taken).is_ok(), "`{name}` takes {taken}, but gives {given}");
    Ok(y)
}

pub(crate) fn turned(builder: &mut Builder<'_>, keys: &Operand) -> Result<Operand> {
    emit!(builder, Transpose(keys, perm = vec![0, 1, 3, 2]))
}

/// From the axes batch, head, position and feature to batch, position and feature.
pub(crate) fn side_by_side(builder: &mut Builder<'_>, heads: &Operand) -> Result<Operand> {
    let by_position = emit!(builder, Transpose(heads, perm = vec![0, 2, 1, 3]))?;
    regroup(builder, &by_position, 2, &[-1])
}

pub(crate) fn soft_capped(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    scores: &Operand,
) -> Result<Operand> {
    match node.optional_float("softcap") {
        Some(cap) if cap > 0.0 => emit!(builder, Mul(Tanh(Div(scores, cap)), cap)),
        _ => Ok(scores.clone()),
    }
}

/// The scaled products of queries and turned keys.
pub(crate) fn scaled_products(
    builder: &mut Builder<'_>,
    scale: Option<f32>,
    q: &Operand,
    k: &Operand,
) -> Result<Operand> {
    let usual = q.fact.shape().dim(3).fixed().map(|size| (size as f64).sqrt().recip());
    let is_half = matches!(q.fact.dtype(), Some(DataType::F16 | DataType::BF16));
    let (q, k) = match scale.map(f64::from).or(usual) {
        // The standard shares the scale between the two, which only narrow types can tell.
        Some(scale) if is_half && scale > 0.0 => {
            (emit!(builder, Mul(q, scale.sqrt()))?, emit!(builder, Mul(k, scale.sqrt()))?)
        }
        Some(scale) => (emit!(builder, Mul(q, scale))?, k.clone()),
        None => {
            let size = scalar_size(builder, q, 3)?;
            let size = builder.cast_like(&size, q)?;
            (emit!(builder, Div(q, Sqrt(size)))?, k.clone())
        }
    };
    product_by_head(builder, &q, &k)
}

/// Multiplies each head of `a` by the head of `shared` that serves it. Heads that share one are
/// stacked into a taller matrix, so that nothing is repeated in memory.
pub(crate) fn product_by_head(
    builder: &mut Builder<'_>,
    a: &Operand,
    shared: &Operand,
) -> Result<Operand> {
    let (heads, shared_heads) = (a.fact.shape().dim(1), shared.fact.shape().dim(1));
    if heads.is(&shared_heads) || shared_heads == Dim::Fixed(1) {
        return emit!(builder, MatMul(a, shared));
    }
    let (rows, group) = (a.fact.shape().dim(2), heads.exact_div(&shared_heads));
    // Reshape cannot work out a -1 beside a size of zero.
    let is_evident = is_filled(a, 0) && is_filled(a, 1) && is_filled(a, 3) && is_filled(shared, 3);
    let computed = match (&rows * &group).fixed() {
        None if !is_evident => Some(row_counts(builder, a, shared, &group)?),
        _ => None,
    };
    let [all_rows, rows] = match &computed {
        Some(lists) => lists.each_ref().map(Size::Listed),
        None => [&rows * &group, rows].map(|rows| Size::Is(rows.fixed().unwrap_or(-1))),
    };
    // With no heads, a size of zero must not be taken for a copy.
    let may_lack_heads = !is_filled(a, 1);
    let kept = |x, axis| if may_lack_heads { Size::Of(x, axis) } else { Size::Is(0) };
    let stacked = size_list(builder, &[kept(a, 0), Size::Of(shared, 1), all_rows, kept(a, 3)])?;
    let apart = size_list(builder, &[kept(a, 0), Size::Of(a, 1), rows, kept(shared, 3)])?;
    let stack = reshaped(builder, a, &stacked, may_lack_heads)?;
    let product = emit!(builder, MatMul(stack, shared))?;
    reshaped(builder, &product, &apart, may_lack_heads)
}

/// The rows of the heads of `a` that share a head, and those of one head, each as a list.
fn row_counts(
    builder: &mut Builder<'_>,
    a: &Operand,
    shared: &Operand,
    group: &Dim,
) -> Result<[Operand; 2]> {
    let own = builder.size(a, 2)?;
    let all = match group.fixed() {
        Some(group) => emit!(builder, Mul(own, group))?,
        None => {
            let (heads, shared_heads) = (builder.size(a, 1)?, builder.size(shared, 1)?);
            emit!(builder, Mul(own, Div(heads, Max(shared_heads, 1_i64))))?
        }
    };
    Ok([all, own])
}
