//! Linear attention, as a scan over the tokens.
//!
//! Each token's tensors are `[batch, key head, state, rows, columns]`, where `state` counts the
//! states that share a key head. Broadcasting then pairs queries, keys and values with no copy.

use crate::expand::Original;
use crate::expand::sizes::{Size, is_filled, regroup, reshaped, scalar_size, size_list};
use crate::graph::{Builder, Operand};
use crate::{DataType, Result, emit};

pub(super) fn linear_attention(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
) -> Result<Vec<Operand>> {
    let heads = node.int("kv_num_heads")?;
    let state_heads = node.int("v_num_heads")?.max(heads);
    let (readers, states) = (node.int("q_num_heads")? / heads, state_heads / heads);
    let by_head = |builder: &mut Builder<'_>, x: &Operand, tail: [i64; 3]| {
        let x = builder.cast(x, DataType::F32)?;
        regroup(builder, &x, 2, &[heads, tail[0], tail[1], tail[2]])
    };
    let q = by_head(builder, node.input(0)?, [1, readers, -1])?;
    let k = by_head(builder, node.input(1)?, [1, -1, 1])?;
    let v = by_head(builder, node.input(2)?, [states, 1, -1])?;
    let mut tokens = vec![q, k.clone(), v.clone()];
    let (decay, beta) = (node.optional_input(4), node.optional_input(5));
    if let Some(decay) = decay {
        let decay = by_head(builder, decay, [states, -1, 1])?;
        tokens.push(emit!(builder, Exp(decay))?);
    }
    if let Some(beta) = beta {
        let beta = emit!(builder, Expand(beta, [state_heads]))?;
        tokens.push(by_head(builder, &beta, [states, 1, 1])?);
        tokens.push(by_head(builder, node.input(1)?, [1, 1, -1])?);
    }

    let (batch, rows, columns) = (Size::Of(&k, 0), Size::Of(&k, 4), Size::Of(&v, 5));
    let shape = size_list(builder, &[batch, Size::Is(heads), Size::Is(states), rows, columns])?;
    let may_be_empty = !(is_filled(&k, 4) && is_filled(&v, 5));
    let initial = match node.optional_input(3) {
        Some(past) => {
            let past = builder.cast(past, DataType::F32)?;
            reshaped(builder, &past, &shape, may_be_empty)?
        }
        None => emit!(builder, ConstantOfShape(shape))?,
    };
    let gives_states = node.output_count > 2;
    let (last, stacked) = builder.scan(&initial, &tokens, 1, &mut |builder, state, token| {
        let (q, k, mut update, mut state) = (&token[0], &token[1], token[2].clone(), state.clone());
        if decay.is_some() {
            state = emit!(builder, Mul(state, token[3]))?;
        }
        if let (Some(_), [.., beta, key_row]) = (beta, token) {
            update = emit!(builder, Mul(beta, Sub(update, MatMul(key_row, state))))?;
        }
        let state = emit!(builder, Add(state, Mul(k, update)))?;
        let mut outputs = vec![emit!(builder, MatMul(q, state))?];
        outputs.extend(gives_states.then(|| state.clone()));
        Ok((state, outputs))
    })?;

    let y = regroup(builder, &stacked[0], 2, &[-1])?;
    let y = if node.float("scale")? == 0.0 {
        let size = scalar_size(builder, &k, 4)?;
        emit!(builder, Div(y, Sqrt(Cast(size, to = DataType::F32))))?
    } else {
        emit!(builder, Mul(y, node.float("scale")?))?
    };
    let mut outputs = vec![builder.cast_like(&y, node.input(0)?)?];
    let like = node.optional_input(3).unwrap_or(node.input(0)?);
    for (kept, state) in (1..).zip([&last].into_iter().chain(stacked.get(1))) {
        let head =
            (0..kept).map(|axis| if may_be_empty { Size::Of(state, axis) } else { Size::Is(0) });
        let sizes = Vec::from_iter(head.chain([Size::Is(state_heads), rows, columns]));
        let shape = size_list(builder, &sizes)?;
        let state = reshaped(builder, state, &shape, may_be_empty)?;
        outputs.push(builder.cast_like(&state, like)?);
    }
    Ok(outputs)
}
