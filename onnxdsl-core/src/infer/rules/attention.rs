//! Attention, and the layers that go with it or stand in for it.

use super::arithmetic::same_shape;
use super::expected::{
    expect_broadcast, expect_rank, expect_shape, expect_together, positive, share,
};
use super::normalization::precision;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, Shape, Type, bail, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Attention, attention),
    (Op::CausalConvWithState, causal_convolution),
    (Op::FlexAttention, flex_attention),
    (Op::GroupedMatMul, grouped_matmul),
    (Op::LinearAttention, linear_attention),
    (Op::RotaryEmbedding, rotary_embedding),
];

const ANY: &Dim = &Dim::Unknown;

/// The sizes on which queries, keys and values must agree.
struct Heads {
    batch: Dim,
    query_heads: Dim,
    key_heads: Dim,
    queries: Dim,
    keys: Dim,
    key_size: Dim,
    value_size: Dim,
}

impl Heads {
    /// Of inputs with the axes batch, head, position and feature.
    fn apart(site: &Site<'_>) -> Result<Self> {
        let count = |name| site.optional_int(name).map_or(Dim::Unknown, Dim::Fixed);
        let [batch, query_heads, queries, key_size] =
            expect_shape(site, 0, [ANY, &count("q_num_heads"), ANY, ANY])?;
        let [_, key_heads, keys, key_size] =
            expect_shape(site, 1, [&batch, &count("kv_num_heads"), ANY, &key_size])?;
        let [.., value_size] = expect_shape(site, 2, [&batch, &key_heads, &keys, ANY])?;
        Self { batch, query_heads, key_heads, queries, keys, key_size, value_size }.checked()
    }

    /// Of inputs that hold all heads in the last of three axes.
    fn packed(site: &Site<'_>, value_heads: Option<i64>) -> Result<Self> {
        let (query_heads, key_heads) =
            (positive(site, "q_num_heads")?, positive(site, "kv_num_heads")?);
        let [batch, queries, query_width] = expect_rank(site, 0)?;
        let key_size = share(&query_width, query_heads, "heads")?;
        let [_, keys, key_width] = expect_shape(site, 1, [&batch, ANY, &(&key_size * key_heads)])?;
        let key_size = key_size.unify(&share(&key_width, key_heads, "heads")?)?;
        let [.., value_width] = expect_shape(site, 2, [&batch, &keys, ANY])?;
        let value_size = share(&value_width, value_heads.unwrap_or(key_heads), "heads")?;
        let (query_heads, key_heads) = (query_heads.into(), key_heads.into());
        Self { batch, query_heads, key_heads, queries, keys, key_size, value_size }.checked()
    }

    fn checked(self) -> Result<Self> {
        if let (Some(query), Some(key)) = (self.query_heads.fixed(), self.key_heads.fixed()) {
            ensure!(
                query == key || query.checked_rem(key) == Some(0),
                "the {query} query heads are not a multiple of the {key} key heads"
            );
        }
        Ok(self)
    }

    /// The width of a packed result, which has one head for each query head.
    fn packed_width(&self, values: &Shape) -> Dim {
        values.dim(2) * self.query_heads.exact_div(&self.key_heads)
    }
}

fn shape<const N: usize>(dims: [&Dim; N]) -> Shape {
    dims.map(Dim::clone).into()
}

fn attention(site: &mut Site<'_>) -> Result<()> {
    let has_past = check_attention_options(site)?;
    let Some(rank) = (0..3).find_map(|position| site.shape(position).rank()) else {
        (1..4).for_each(|output| site.set_shape(output, Shape::of_rank(4)));
        return Ok(());
    };
    let heads = if rank == 3 { Heads::packed(site, None)? } else { Heads::apart(site)? };
    let Heads { batch, query_heads, key_heads, queries, keys, key_size, value_size } = &heads;
    let [_, _, past, _] = expect_shape(site, 4, [batch, key_heads, ANY, key_size])?;
    expect_shape(site, 5, [batch, key_heads, &past, value_size])?;
    expect_shape(site, 6, [batch])?;
    let total = if has_past { past + keys } else { keys.clone() };

    let mask = site.shape(3);
    expect_broadcast(site, 3, &shape([batch, query_heads, queries, ANY]))?;
    ensure!(
        mask.rank() != Some(0) && !(mask.dim(-1) - &total).is_at_least(1),
        "the last axis of `attn_mask` must span at most the {total} keys, but it has the shape {mask}"
    );

    let result = match rank {
        3 => shape([batch, queries, &heads.packed_width(site.shape(2))]),
        _ => shape([batch, query_heads, queries, value_size]),
    };
    site.set_shape(0, result);
    site.set_shape(1, shape([batch, key_heads, &total, key_size]));
    site.set_shape(2, shape([batch, key_heads, &total, value_size]));
    site.set_shape(3, shape([batch, query_heads, queries, &total]));
    Ok(())
}

/// Gives whether there are past keys and values.
fn check_attention_options(site: &Site<'_>) -> Result<bool> {
    precision(site, "softmax_precision")?;
    let mode = site.int("qk_matmul_output_mode")?;
    ensure!((0..=3).contains(&mode), "attribute `qk_matmul_output_mode` is {mode}, not 0 to 3");
    for name in ["left_window_size", "right_window_size"] {
        ensure!(site.int(name)? >= -1, "attribute `{name}` must be a size, or -1 for no limit");
    }
    let (past_key, lengths) = (expect_together(site, [4, 5])?, site.optional_input(6).is_some());
    ensure!(!(past_key && lengths), "`nonpad_kv_seqlen` cannot be given with `past_key`");
    Ok(past_key)
}

fn flex_attention(site: &mut Site<'_>) -> Result<()> {
    precision(site, "softmax_precision")?;
    for name in ["score_mod", "prob_mod"] {
        let is_unary = site.arity(name).is_none_or(|arity| arity == (1, 1));
        ensure!(is_unary, "`{name}` must have one input and one output");
    }
    let Heads { batch, query_heads, queries, value_size, .. } = Heads::apart(site)?;
    site.set_shape(0, [batch, query_heads, queries, value_size]);
    Ok(())
}

fn linear_attention(site: &mut Site<'_>) -> Result<()> {
    let rules = [
        ("linear", [false, false]),
        ("gated", [true, false]),
        ("delta", [false, true]),
        ("gated_delta", [true, true]),
    ];
    let (rule, needs) = (site.string("update_rule")?, site.choice("update_rule", &rules)?);
    for ((position, name), needed) in [(4, "decay"), (5, "beta")].into_iter().zip(needs) {
        let verb = if needed { "needs" } else { "takes no" };
        let is_given = site.optional_input(position).is_some();
        ensure!(is_given == needed, "the update rule {rule:?} {verb} `{name}`");
    }
    let value_heads =
        site.flag("v_num_heads").then(|| positive(site, "v_num_heads")).transpose()?;
    let heads = Heads::packed(site, value_heads)?;
    let Heads { batch, query_heads, key_heads, queries: length, key_size, value_size, .. } = &heads;
    let state_heads = value_heads.map_or(key_heads.clone(), Dim::Fixed);
    ensure!(
        value_heads.is_none()
            || query_heads == key_heads && state_heads.exact_div(key_heads) != Dim::Unknown,
        "`v_num_heads` must be a multiple of `kv_num_heads`, which `q_num_heads` must then equal"
    );
    expect_shape(site, 1, [batch, length, ANY])?;
    let state = expect_shape(site, 3, [batch, &state_heads, key_size, value_size])?;
    for (position, name, other) in [(4, "decay", &state_heads * key_size), (5, "beta", 1.into())] {
        let [.., width] = expect_shape(site, position, [batch, length, ANY])?;
        ensure!(
            width.unify(&state_heads).is_ok() || width.unify(&other).is_ok(),
            "the last size of `{name}` must be {state_heads} or {other}, but is {width}"
        );
    }

    site.set_shape(0, shape([batch, length, &heads.packed_width(site.shape(2))]));
    if let Some(dtype) = site.optional_input(3).unwrap_or(site.input(0)).dtype() {
        let states = shape([batch, length, &state[1], &state[2], &state[3]]);
        site.set(1, Type::tensor(dtype, state));
        site.set(2, Type::tensor(dtype, states));
    }
    Ok(())
}

fn rotary_embedding(site: &mut Site<'_>) -> Result<()> {
    let (batch, length, head_size) = match site.shape(0).rank() {
        None => Default::default(),
        Some(3) => {
            let [batch, length, width] = expect_rank(site, 0)?;
            (batch, length, share(&width, positive(site, "num_heads")?, "heads")?)
        }
        Some(_) => {
            let [batch, _, length, head_size] = expect_rank(site, 0)?;
            (batch, length, head_size)
        }
    };
    let rotated = match site.flag("rotary_embedding_dim") {
        true => Dim::Fixed(positive(site, "rotary_embedding_dim")?),
        false => head_size.clone(),
    };
    ensure!(
        !(&rotated - &head_size).is_at_least(1),
        "`rotary_embedding_dim` is {rotated}, but a head has only {head_size} elements"
    );
    let pairs = share(&rotated, 2, "halves")?;
    if site.optional_input(3).is_some() {
        let [positions, _] = expect_shape(site, 1, [ANY, &pairs])?;
        expect_shape(site, 2, [&positions, &pairs])?;
        expect_rank::<2>(site, 3)?;
        expect_broadcast(site, 3, &shape([&batch, &length]))?;
    } else {
        for cache in [1, 2] {
            expect_shape(site, cache, [ANY, ANY, &pairs])?;
            expect_broadcast(site, cache, &shape([&batch, &length, &pairs]))?;
        }
    }
    same_shape(site)
}

fn causal_convolution(site: &mut Site<'_>) -> Result<()> {
    site.choice("activation", &[("none", ()), ("silu", ()), ("swish", ())])?;
    let [batch, channels, length] = expect_rank(site, 0)?;
    let [channels, _, taps] = expect_shape(site, 1, [&channels, &Dim::Fixed(1), ANY])?;
    ensure!(taps != Dim::Fixed(0), "`weight` is empty");
    let history = (&taps - 1) * positive(site, "dilation")?;
    ensure!(taps.fixed().is_none() || history != Dim::Unknown, "`dilation` is too large");
    expect_shape(site, 2, [&channels])?;
    site.set_shape(1, expect_shape(site, 3, [&batch, &channels, &history])?);
    site.set_shape(0, [batch, channels, length]);
    Ok(())
}

fn grouped_matmul(site: &mut Site<'_>) -> Result<()> {
    let [rows, inner] = expect_rank(site, 0)?;
    let (groups, columns) = if site.flag("transB") {
        let [groups, columns, _] = expect_shape(site, 1, [ANY, ANY, &inner])?;
        (groups, columns)
    } else {
        let [groups, _, columns] = expect_shape(site, 1, [ANY, &inner, ANY])?;
        (groups, columns)
    };
    let [rows, selections] = expect_shape(site, 2, [&rows, ANY])?;
    let [_, columns] = expect_shape(site, 3, [&groups, &columns])?;
    if let (Some(indices), Some(groups)) = (site.input(2).ints(), groups.fixed())
        && let Some(index) = indices.iter().find(|index| !(0..groups).contains(index))
    {
        bail!("there is no group {index} among {groups}");
    }
    site.set_shape(0, [rows, selections, columns]);
    Ok(())
}
