//! Reshaping whose sizes are constants where they are fixed, and computed where they are not.

use crate::graph::{Builder, Operand};
use crate::{Array, Dim, Op, Result, attributes, emit, error};

#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Is(i64),
    /// The size of one axis.
    Of(&'a Operand, i64),
    /// A list of one element.
    Listed(&'a Operand),
}

impl Size<'_> {
    fn fixed(self) -> Option<i64> {
        match self {
            Self::Is(size) => Some(size),
            Self::Of(operand, axis) => operand.fact.shape().dim(axis).fixed(),
            Self::Listed(_) => None,
        }
    }
}

/// The sizes as an `int64` list.
pub(crate) fn size_list(builder: &mut Builder<'_>, sizes: &[Size<'_>]) -> Result<Operand> {
    if let Some(fixed) = sizes.iter().map(|size| size.fixed()).collect::<Option<Vec<_>>>() {
        return builder.ints(&fixed);
    }
    let part = |size: &Size<'_>| match *size {
        Size::Is(size) => builder.ints(&[size]),
        Size::Of(operand, axis) => builder.size(operand, axis),
        Size::Listed(list) => Ok(list.clone()),
    };
    let parts = sizes.iter().map(part).collect::<Result<Vec<_>>>()?;
    let parts: Vec<_> = parts.iter().collect();
    builder.apply_with(Op::Concat, &parts, &attributes!(axis = 0))
}

/// The size of one axis as a scalar.
pub(crate) fn scalar_size(builder: &mut Builder<'_>, x: &Operand, axis: i64) -> Result<Operand> {
    match x.fact.shape().dim(axis).fixed() {
        Some(size) => builder.constant(Array::scalar(size)),
        None => emit!(builder, Gather(Shape(x), axis)),
    }
}

/// The indices of one axis.
pub(crate) fn positions(builder: &mut Builder<'_>, x: &Operand, axis: i64) -> Result<Operand> {
    emit!(builder, Range(0_i64, Gather(Shape(x), axis), 1_i64))
}

/// Keeps the first `kept` axes, and gives the rest the sizes `tail`, of which one may be -1.
pub(crate) fn regroup(
    builder: &mut Builder<'_>,
    x: &Operand,
    kept: usize,
    tail: &[i64],
) -> Result<Operand> {
    let dims = x.fact.shape().dims().and_then(|dims| dims.split_at_checked(kept));
    let rest: Dim = dims.map_or(Dim::Unknown, |(_, rest)| rest.iter().product());
    let given = tail.iter().fold(Dim::Fixed(1), |product, &size| product * size.max(1));
    let head = dims.and_then(|(head, _)| head.iter().map(Dim::fixed).collect::<Option<Vec<_>>>());
    let with = |mut sizes: Vec<i64>, missing| {
        sizes.extend(tail.iter().map(|&size| if size == -1 { missing } else { size }));
        sizes
    };
    // Reshape cannot work out a -1 beside a size of zero, so it is then worked out here.
    match (head, rest.exact_div(&given).fixed()) {
        (_, Some(missing @ 1..)) => emit!(builder, Reshape(x, (with(vec![0; kept], missing)))),
        (Some(head), Some(_)) => emit!(builder, Reshape(x, (with(head, 0)), allowzero = true)),
        _ if !tail.contains(&-1) || (0..kept as i64).all(|axis| is_filled(x, axis)) => {
            emit!(builder, Reshape(x, (with(vec![0; kept], -1))))
        }
        _ => {
            let given = given.fixed().ok_or_else(|| error!("a size is too large"))?;
            let mut missing = emit!(builder, Shape(x, start = kept as i64))?;
            if x.fact.rank() != Some(kept + 1) {
                missing = emit!(builder, ReduceProd(missing))?;
            }
            if given > 1 {
                missing = emit!(builder, Div(missing, given))?;
            }
            let mut parts = vec![emit!(builder, Shape(x, end = kept as i64))?];
            for &size in tail {
                parts.push(if size == -1 { missing.clone() } else { builder.ints(&[size])? });
            }
            let sizes =
                builder.apply_with(Op::Concat, &Vec::from_iter(&parts), &attributes!(axis = 0))?;
            emit!(builder, Reshape(x, sizes, allowzero = true))
        }
    }
}

/// Whether an axis has elements in every run.
pub(crate) fn is_filled(x: &Operand, axis: i64) -> bool {
    x.fact.shape().dim(axis).is_at_least(1)
}

/// A Reshape in which a size of zero is one, or else a copy of the input's.
pub(crate) fn reshaped(
    builder: &mut Builder<'_>,
    x: &Operand,
    sizes: &Operand,
    allows_zero: bool,
) -> Result<Operand> {
    match allows_zero {
        true => emit!(builder, Reshape(x, sizes, allowzero = true)),
        false => emit!(builder, Reshape(x, sizes)),
    }
}

/// Undoes [`regroup`].
pub(crate) fn reshape_like(
    builder: &mut Builder<'_>,
    x: &Operand,
    like: &Operand,
) -> Result<Operand> {
    // Without `allowzero`, a size of zero would be copied from `x`.
    let is_safe =
        |axis| is_filled(like, axis) || like.fact.shape().dim(axis).is(&x.fact.shape().dim(axis));
    let is_empty = like.fact.shape().element_count() == Dim::Fixed(0);
    let is_plain = !is_empty && like.fact.rank().is_some_and(|rank| (0..rank as i64).all(is_safe));
    let sizes = emit!(builder, Shape(like))?;
    reshaped(builder, x, &sizes, !is_plain)
}
