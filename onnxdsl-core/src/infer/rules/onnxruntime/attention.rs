//! Attention in onnxruntime's three forms, and its rotary embedding.

use super::{ANY, expect_count, refuse_attributes, refuse_inputs};
use crate::infer::rules::arithmetic::same_shape;
use crate::infer::rules::expected::{
    expect_broadcast, expect_rank, expect_shape, expect_together, name, positive, share,
};
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, bail, ensure};

pub(crate) const RULES: &[(Op, Rule)] = &[
    (Op::MsAttention, projecting),
    (Op::MsGroupQueryAttention, grouped),
    (Op::MsMultiHeadAttention, multi_head),
    (Op::MsRotaryEmbedding, rotary),
];

/// `scores` has the axes batch, head, query and key.
fn check_masks(site: &Site<'_>, [mask, bias]: [usize; 2], scores: [&Dim; 4]) -> Result<()> {
    let [batch, _, queries, keys] = scores;
    match site.shape(mask).dims() {
        None => {}
        Some([count]) => ensure!(
            count.unify(batch).is_ok() || count.unify(&(batch * 2)).is_ok(),
            "`{}` must hold an end for each of {batch} samples, and perhaps a start",
            name(site, mask)
        ),
        Some([_, _]) => expect_broadcast(site, mask, &[batch.clone(), keys.clone()].into())?,
        Some([_, _, _]) => _ = expect_shape(site, mask, [batch, queries, keys])?,
        Some(_) => bail!(Unsupported, "`{}` is supported with one to three axes", name(site, mask)),
    }
    expect_shape(site, bias, [ANY, ANY, queries, keys])?;
    expect_broadcast(site, bias, &scores.map(Dim::clone).into())
}

fn projecting(site: &mut Site<'_>) -> Result<()> {
    refuse_attributes(site, &["do_rotary", "past_present_share_buffer"])?;
    refuse_inputs(site, &[6])?;
    let heads = positive(site, "num_heads")?;
    let [batch, length, features] = expect_rank(site, 0)?;
    let [_, all] = expect_shape(site, 1, [&features, ANY])?;
    let [key_width, value_width] = match site.optional_ints("qkv_hidden_sizes") {
        None | Some([]) => [share(&all, 3, "projections")?, share(&all, 3, "projections")?],
        Some(&[query, key, value]) if query == key && key > 0 && value > 0 => {
            [key.into(), value.into()]
        }
        Some(_) => {
            bail!("`qkv_hidden_sizes` must hold three sizes, of which the first two are equal")
        }
    };
    let total_width = &key_width * 2 + &value_width;
    ensure!(
        key_width.fixed().is_none() || total_width != Dim::Unknown,
        "`qkv_hidden_sizes` is too large"
    );
    let [_, all] = expect_shape(site, 1, [&features, &total_width])?;
    expect_shape(site, 2, [&all])?;
    let (key_size, value_size) =
        (share(&key_width, heads, "heads")?, share(&value_width, heads, "heads")?);
    let (heads, has_past) = (Dim::Fixed(heads), site.optional_input(4).is_some());
    let is_cached = has_past || site.output_count > 1;
    ensure!(
        !is_cached || key_size.unify(&value_size).is_ok(),
        "cached keys and values must have one size"
    );
    let [two, .., past, _] = expect_shape(site, 4, [&2.into(), &batch, &heads, ANY, &key_size])?;
    let total = if has_past { past + &length } else { length.clone() };
    check_masks(site, [3, 5], [&batch, &heads, &length, &total])?;
    site.set_shape(0, [batch.clone(), length, value_width]);
    site.set_shape(1, [two, batch, heads, total, key_size]);
    Ok(())
}

fn multi_head(site: &mut Site<'_>) -> Result<()> {
    refuse_inputs(site, &[8, 9])?;
    let is_given = |position| site.optional_input(position).is_some();
    ensure!(
        is_given(1) && is_given(2),
        Unsupported,
        "`key` and `value` packed into one input are not supported"
    );
    let has_past = expect_together(site, [6, 7])?;
    let count = positive(site, "num_heads")?;
    let (heads, [batch, length, width]) = (Dim::Fixed(count), expect_rank(site, 0)?);
    let key_size = share(&width, count, "heads")?;
    let (keys, value_size) = match site.shape(1).rank().or(site.shape(2).rank()) {
        None => Default::default(),
        Some(4) => {
            let [.., keys, _] = expect_shape(site, 1, [&batch, &heads, ANY, &key_size])?;
            let [.., value_size] = expect_shape(site, 2, [&batch, &heads, &keys, ANY])?;
            (keys, value_size)
        }
        Some(_) => {
            let [_, keys, _] = expect_shape(site, 1, [&batch, ANY, &width])?;
            let [.., value_width] = expect_shape(site, 2, [&batch, &keys, ANY])?;
            (keys, share(&value_width, count, "heads")?)
        }
    };
    let value_width = &value_size * count;
    expect_shape(site, 3, [&(&width * 2 + &value_width)])?;
    let [.., past, _] = expect_shape(site, 6, [&batch, &heads, ANY, &key_size])?;
    expect_shape(site, 7, [&batch, &heads, &past, &value_size])?;
    let total = if has_past { past + keys } else { keys };
    check_masks(site, [4, 5], [&batch, &heads, &length, &total])?;
    site.set_shape(0, [batch.clone(), length.clone(), value_width]);
    site.set_shape(1, [&batch, &heads, &total, &key_size].map(Dim::clone));
    site.set_shape(2, [&batch, &heads, &total, &value_size].map(Dim::clone));
    if let Some(dtype) = site.input(0).dtype() {
        site.set_tensor(3, dtype, [batch, heads, length, total]);
    }
    Ok(())
}

fn grouped(site: &mut Site<'_>) -> Result<()> {
    const UNSUPPORTED: &[&str] = &[
        "k_quant_type",
        "kv_cache_bit_width",
        "qk_output",
        "sliding_window_cache",
        "v_quant_type",
    ];
    refuse_attributes(site, UNSUPPORTED)?;
    refuse_inputs(site, &[12, 13, 16])?;
    ensure!(site.output_count < 4, Unsupported, "output `output_qk` is not supported");
    let is_given = |position| site.optional_input(position).is_some();
    for pair in [[1, 2], [3, 4], [14, 15]] {
        expect_together(site, pair)?;
    }
    let (heads, shared) = (positive(site, "num_heads")?, positive(site, "kv_num_heads")?);
    ensure!(
        heads % shared == 0 && heads < 1 << 31,
        "the {heads} query heads are not a multiple of the {shared} key heads"
    );
    let window = site.int("local_window_size")?;
    ensure!(
        window == -1 || window > 0 && site.flag("causal"),
        "`local_window_size` must be -1, or a size with `causal`"
    );

    let [batch, length, width] = expect_rank(site, 0)?;
    let size = share(&width, if is_given(1) { heads } else { heads + 2 * shared }, "heads")?;
    for position in [1, 2] {
        expect_shape(site, position, [&batch, &length, &(&size * shared)])?;
    }
    let cache = expect_shape(site, 3, [&batch, &shared.into(), ANY, &size])?;
    expect_shape(site, 4, cache.each_ref())?;
    expect_count(site, 5, &batch)?;
    expect_count(site, 6, &Dim::Fixed(1))?;
    if site.flag("do_rotary") {
        ensure!(is_given(7) && is_given(8), "`do_rotary` needs `cos_cache` and `sin_cache`");
        expect_shape(site, 8, expect_rank::<2>(site, 7)?.each_ref())?;
        expect_rank::<2>(site, 9)?;
    }
    expect_shape(site, 10, [ANY, ANY, &length, ANY])?;
    expect_shape(site, 11, [&heads.into()])?;
    for position in [14, 15] {
        expect_shape(site, position, [&size])?;
    }

    let held = if is_given(3) { cache[2].fixed() } else { Some(0) };
    let capacity = held.zip(site.input(6).only_size().fixed()).map(|(held, total)| held.max(total));
    let [batch, shared, _, size] = cache;
    site.set_shape(0, [batch.clone(), length, &size * heads]);
    if let Some(dtype) = site.input(0).dtype() {
        ensure!(
            site.input(3).dtype().is_none_or(|it| it == dtype),
            Unsupported,
            "a quantised `past_key` is not supported"
        );
        let present = Shape::from([batch, shared, capacity.map_or(Dim::Unknown, Dim::Fixed), size]);
        (1..3).for_each(|output| site.set_tensor(output, dtype, &present));
    }
    Ok(())
}

fn rotary(site: &mut Site<'_>) -> Result<()> {
    refuse_attributes(site, &["is_packed_batching"])?;
    let [_, pairs] = expect_shape(site, 3, expect_rank::<2>(site, 2)?.each_ref())?;
    let rotated = match site.flag("rotary_embedding_dim") {
        true => Dim::Fixed(positive(site, "rotary_embedding_dim")?),
        false => &pairs * 2,
    };
    expect_shape(site, 2, [ANY, &share(&rotated, 2, "halves")?])?;
    ensure!(rotated != Dim::Fixed(0), "`cos_cache` is empty");
    let shape = site.shape(0);
    let length = match shape.rank() {
        Some(3) => shape.dim(1),
        Some(_) => expect_rank::<4>(site, 0)?[2].clone(),
        None => Dim::Unknown,
    };
    if site.shape(1).rank().is_some_and(|rank| rank > 1) {
        expect_shape(site, 1, [&shape.dim(0), &length])?;
    } else {
        expect_count(
            site,
            1,
            &if site.shape(1).rank().is_some() { 1.into() } else { Dim::Unknown },
        )?;
    }
    same_shape(site)
}
